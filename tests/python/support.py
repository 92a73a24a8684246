"""Dtypes, memory layouts, assertions and subprocesses that the tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

ROOT = Path(__file__).parents[2]

IS_NUMPY_1 = np.__version__.startswith("1.")

bfloat16 = ml_dtypes.bfloat16
FLOATS = [np.float16, bfloat16, np.float32, np.float64]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
ID_DTYPES = [*INTEGERS, np.bool_]


def _sliced(array):
    wide = np.zeros([2 * size for size in array.shape], array.dtype)
    view = wide[(*[slice(1, None, 2)] * array.ndim, ...)]
    view[...] = array
    return view


def _unaligned(array):
    """A field of packed records, so that neither its start nor its strides are aligned."""
    records = np.zeros(array.shape, [("pad", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def _byte_swapped(array):
    # ml_dtypes does not honour byte order.
    return array.copy() if array.dtype == bfloat16 else array.astype(array.dtype.newbyteorder())


LAYOUTS = {
    "dense": lambda array: array.copy(order="C"),
    "transposed": lambda array: array.copy(order="F"),
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "sliced": _sliced,
    "unaligned": _unaligned,
    "byte-swapped": _byte_swapped,
}
"""Each gives a writable copy of an array, with the same values at other places in memory."""

layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
lengths = st.integers(0, 70) | st.sampled_from([255, 256, 257, 1023, 1025, 5000])
leading_shapes = st.lists(st.integers(0, 3), max_size=2).map(tuple)
id_distributions = st.sampled_from(["uniform", "sorted", "skewed", "constant"])


def random_values(rng, shape, dtype):
    """Floats of mixed magnitude, so that order matters, or integers over their whole range."""
    if dtype == np.bool_:
        return rng.random(shape) < 0.5
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return (rng.standard_normal(shape) * 4.0 ** rng.integers(-3, 3, shape)).astype(dtype)


def quarters(rng, shape, dtype):
    """Values whose float sums do not depend on the order; or None if `dtype` is."""
    return None if dtype is None else (rng.integers(-400, 400, shape) / 4).astype(dtype)


def random_ids(rng, shape, count, dtype, distribution="uniform"):
    """Ids below `count` that fit `dtype`."""
    count = min(count, 2 if dtype == np.bool_ else int(np.iinfo(dtype).max) + 1)
    ids = rng.integers(0, count, shape)
    if distribution == "sorted":
        ids = np.sort(ids)
    elif distribution == "skewed":
        ids = np.minimum(rng.zipf(1.5, shape), count) - 1
    elif distribution == "constant":
        ids[...] = count - 1
    return ids.astype(dtype)


def assert_same_bits(actual, expected):
    assert type(actual) is np.ndarray
    assert actual.dtype == expected.dtype
    assert actual.shape == expected.shape
    bits = f"u{expected.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), expected.view(bits))


def run_python(code, **environment):
    """Runs `code` in a new interpreter that can import these helpers, and returns its output."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,  # Only so that a hang is reported.
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()
