"""New results, `out` and `accumulate`."""

import array
import gc

import numpy as np
import pytest

import segbin
from calls import every_accumulating_call, every_call_with_out
from support import LAYOUTS, assert_same_bits


@every_call_with_out
@pytest.mark.parametrize("layout", LAYOUTS)
def test_out_is_overwritten_and_returned(call, layout):
    expected = call()
    out = LAYOUTS[layout](np.full_like(expected, 7))
    assert call(out=out) is out
    assert_same_bits(out.astype(expected.dtype), expected)


@every_accumulating_call
@pytest.mark.parametrize("layout", LAYOUTS)
def test_accumulate_continues_from_out(call, layout):
    expected = call()
    out = LAYOUTS[layout](np.full_like(expected, 7))
    call(out=out, accumulate=True)
    np.testing.assert_allclose(out, expected + 7, rtol=1e-5)


@every_accumulating_call
def test_accumulate_needs_out(call):
    with pytest.raises(ValueError, match=rf"^{call.name}: accumulate .*out"):
        call(accumulate=True)


@every_call_with_out
@pytest.mark.parametrize(
    ("error", "spoil"),
    [
        pytest.param(ValueError, lambda out: out[None], id="shape"),
        pytest.param(TypeError, lambda out: out.astype(np.uint8), id="dtype"),
        pytest.param(ValueError, lambda out: np.broadcast_to(out, out.shape), id="read-only"),
        pytest.param(
            ValueError,
            lambda out: np.lib.stride_tricks.as_strided(out, strides=[0] * out.ndim),
            id="overlaps itself",
        ),
        pytest.param(TypeError, np.ndarray.tolist, id="list"),
    ],
)
def test_a_bad_out_is_refused_and_left_as_it_was(call, error, spoil):
    out = spoil(np.full_like(call(), 7))
    with pytest.raises(error, match=rf"^{call.name}: .*(out|dtype)"):
        call(out=out)
    assert np.all(np.equal(out, 7))


@every_call_with_out
def test_out_may_not_overlap_an_input(call):
    expected = call()
    for name, values in call.arrays.items():
        if name == "edges":  # They are copied before anything is written.
            continue
        memory = np.zeros(values.nbytes + expected.nbytes, np.uint8)
        shared = np.ndarray(values.shape, values.dtype, memory)
        with pytest.raises(ValueError, match=rf"^{call.name}: out .*overlap"):
            call(**{name: shared}, out=np.ndarray(expected.shape, expected.dtype, memory))


@pytest.mark.parametrize(
    "count",
    [
        lambda ids, out: segbin.segment_sum(np.ones_like(ids), ids, 2, out=out[0]),
        lambda ids, out: segbin.bincount(ids, out=out[0]),
        lambda ids, out: segbin.confusion_matrix(ids, ids, 2, out=out),
    ],
)
def test_a_bad_last_id_leaves_out_as_it_was(count):
    ids, out = np.zeros(300_000, np.int64), np.full((2, 2), 7)
    ids[-1] = 2
    with pytest.raises(ValueError, match="299999"):
        count(ids, out)
    assert np.all(out == 7)


def test_out_may_be_a_buffer_or_a_mapped_file(tmp_path):
    for out in array.array("q", [7, 7]), np.memmap(tmp_path / "out", np.int64, "w+", shape=2):
        assert segbin.bincount([1, 1], out=out) is out
        assert out.tolist() == [0, 2]


@pytest.mark.parametrize("length", [4096, 4097, 2**20])
def test_a_large_result_starts_on_a_cache_line_and_keeps_its_memory(length):
    results = [segbin.bincount([length - 1] * count) for count in range(1, 5)]
    gc.collect()
    for count, result in enumerate(results, 1):
        assert result.ctypes.data % 64 == 0
        assert result.flags.carray
        assert result.sum() == result[-1] == count
