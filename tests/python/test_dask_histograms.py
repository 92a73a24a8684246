"""Histograms of Dask arrays agree with those of one call."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segbin
import segbin.dask
from dask_arrays import chunked, examples
from dask_arrays import one_task_at_a_time as one_task_at_a_time
from support import assert_same_bits, generators, quarters

pytestmark = pytest.mark.usefixtures("one_task_at_a_time")


@examples
@given(generators, st.sampled_from([None, 0, -1]), st.sampled_from([None, np.float32, np.int16]))
def test_a_histogram_does_not_depend_on_the_chunks(rng, axis, dtype):
    a = rng.standard_normal((rng.integers(0, 9), 20), np.float32).round(1)
    weights = quarters(rng, a.shape, dtype)
    for bins in (8, (-2, 2), False), ([-1, 0, 0.3, 2], None, True):
        with np.errstate(all="ignore"):
            expected, edges = segbin.histogram(a, *bins, weights, axis=axis)
            lazy = segbin.dask.histogram(chunked(rng, a), *bins, chunked(rng, weights), axis=axis)
            assert (lazy[0].shape, lazy[0].dtype) == (expected.shape, expected.dtype)
            np.testing.assert_array_equal(lazy[0].compute(), expected, strict=True)
        assert_same_bits(lazy[1], edges)


@examples
@given(generators, st.booleans())
def test_a_histogram_of_points_is_numpys(rng, as_columns):
    points, weights = rng.standard_normal((30, 2)).round(1), quarters(rng, 30, np.float64)
    sample = [chunked(rng, c) for c in points.T] if as_columns else chunked(rng, points)
    bins = (4, [-1, 0, 2]), [(-2, 2), None], False
    lazy, _ = segbin.dask.histogramdd(sample, *bins, chunked(rng, weights))
    assert_same_bits(lazy.compute(), np.histogramdd(points, *bins, weights)[0])


def test_a_histogram_takes_chunks_of_unknown_size_but_never_computes_a_range():
    values = da.arange(10, chunks=3)
    assert segbin.dask.histogram(values[values > 3], 2, (0, 10))[0].compute().tolist() == [1, 5]
    counts, edges = segbin.dask.histogram(values, 2, (values.min(), values.max()))
    assert (counts.compute().tolist(), type(edges)) == ([5, 5], np.ndarray)
    for function in segbin.dask.histogram, segbin.dask.histogramdd:
        with pytest.raises(ValueError, match="range must be given"):
            function(values)
