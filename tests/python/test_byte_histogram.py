import array
import ctypes
import mmap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segbin
import support
from support import assert_same_bits, random_ids


@given(
    shape=st.tuples(support.leading_shapes, support.lengths).map(lambda s: (*s[0], s[1])),
    distribution=support.id_distributions,
    mask_dtype=st.sampled_from([None, np.bool_, np.uint8]),
    rng=support.generators,
    data_layout=support.layouts,
    mask_layout=support.layouts,
)
def test_counts_the_bytes_that_the_mask_keeps(
    shape, distribution, mask_dtype, rng, data_layout, mask_layout
):
    data = random_ids(rng, shape, 256, np.uint8, distribution)
    mask = mask_dtype and mask_layout(rng.choice([0, 1, 128, 255], shape).astype(mask_dtype))
    kept = data.ravel() if mask is None else data[mask != 0]
    assert_same_bits(
        segbin.byte_histogram(data_layout(data), mask), np.bincount(kept, minlength=256)
    )


def test_a_uint8_mask_does_not_narrow_the_counts():
    mask = (np.arange(1000) < 700).astype(np.uint8)
    assert segbin.byte_histogram(np.full(1000, 7, np.uint8), mask)[7] == 700


def mapped(content):
    memory = mmap.mmap(-1, len(content))
    memory.write(content)
    return memory


@pytest.mark.parametrize(
    "form",
    [
        bytes,
        bytearray,
        memoryview,
        list,
        mapped,
        np.bytes_,
        lambda content: array.array("B", content),
        lambda content: ctypes.create_string_buffer(content, len(content)),
        lambda content: memoryview(content)[::-1],
    ],
)
def test_takes_bytes_like_objects(form):
    content = b"\x00\xffhello\x00"
    assert segbin.byte_histogram(form(content)).tolist() == [content.count(b) for b in range(256)]


@pytest.mark.parametrize(("data", "total"), [(b"", 0), ([], 0), (np.uint8(7), 1)])
def test_takes_no_bytes_or_a_scalar(data, total):
    assert segbin.byte_histogram(data).sum() == total


@pytest.mark.parametrize(
    ("error", "argument", "value"),
    [
        (TypeError, "data", "text"),
        (TypeError, "data", np.int8([1, 2])),
        (TypeError, "data", array.array("i", [1, 2])),
        (TypeError, "data", [1.5, 2]),
        (ValueError, "data", [1, 256]),
        (ValueError, "data", [1, -1]),
        (TypeError, "mask", [0.5, 1.0]),
        (ValueError, "mask", [[True, True]]),
    ],
)
def test_a_bad_argument_is_named(error, argument, value):
    with pytest.raises(error, match=rf"^byte_histogram: .*{argument}"):
        segbin.byte_histogram(**{"data": b"ab", argument: value})
