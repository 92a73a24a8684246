import math

import numpy as np

from bench.key_problems import BinIds, ByKey, Histogram
from bench.libraries import Ways, count_by_zeroing
from bench.problems import Array, Bincount, ByteHistogram, ExpSegsum, SegmentSum
from bench.statistic_problems import Statistics
from bench.task_problems import UFUNCS, ChannelCounts, OffsetSum, Reduction

VERSION = np.__version__


def _widened(array: Array) -> Array:
    return array.astype(np.float32) if array.itemsize == 2 else array


def segment_sum(problem: SegmentSum, data: Array, ids: Array) -> Ways:
    shape, segments, dtype = problem.result_shape, problem.segments, data.dtype
    width = math.prod(shape[1:])

    def add_at(values: Array = data) -> Array:
        sums = np.zeros(shape, values.dtype)
        np.add.at(sums, ids, values)
        return sums

    def flat_add_at() -> Array:  # `add.at` has a fast path for 1-D arrays only.
        values = _widened(data).reshape(-1)
        sums = np.zeros(segments * width, values.dtype)
        np.add.at(sums, (ids[:, None] * np.intp(width) + np.arange(width)).reshape(-1), values)
        return sums.astype(dtype, copy=False).reshape(shape)

    def reduceat() -> Array:
        bounds = np.searchsorted(ids, np.arange(segments + 1))
        filled = np.flatnonzero(np.diff(bounds))
        sums = np.zeros(shape, dtype)
        sums[filled] = np.add.reduceat(_widened(data), bounds[filled])
        return sums

    if problem.is_16_bit:
        yield "add.at in float32", lambda: add_at(_widened(data)).astype(dtype)
    else:
        yield "zeros + add.at", add_at
    if data.ndim > 1:
        yield "flat add.at", flat_add_at
    else:
        yield "bincount", lambda: np.bincount(ids, data, segments).astype(dtype)
    if problem.skew == "sorted":
        yield "reduceat", reduceat


def bincount(problem: Bincount, ids: Array, weights: Array | None = None) -> Ways:
    shape, size = problem.result_shape, math.prod(problem.result_shape)
    addends = None if weights is None else weights.reshape(-1)

    def cells() -> Array:
        if ids.ndim == 1:
            return ids
        return (ids + np.arange(0, size, problem.bins)[:, None]).reshape(-1)

    def assign() -> Array:
        seen = np.zeros(size, np.float32)
        seen[cells()] = 1
        return seen.reshape(shape)

    def add_at() -> Array:
        counts = np.zeros(size, np.int32 if addends is None else addends.dtype)
        np.add.at(counts, cells(), np.int32(1) if addends is None else addends)
        return counts.reshape(shape)

    if problem.binary:
        yield "assignment", assign
    else:
        yield "bincount", lambda: np.bincount(cells(), addends, size).reshape(shape)
        yield "add.at", add_at


def exp_segsum(problem: ExpSegsum, x: Array) -> Ways:
    def masked_cumsum() -> Array:
        n = x.shape[-1]
        sums = np.where(np.tri(n, k=-1, dtype=bool), _widened(x)[..., None], 0)
        np.exp(np.cumsum(sums, axis=-2, out=sums), out=sums)
        sums *= np.tri(n, dtype=sums.dtype)
        return sums.astype(x.dtype, copy=False)

    yield "masked cumsum", masked_cumsum


def _count_in_pieces(values: Array) -> Array:
    """`bincount` widens its input, so keep that in cache."""
    starts = range(0, values.size, 1 << 16)
    return sum(np.bincount(values[i : i + starts.step], minlength=256) for i in starts)


def byte_histogram(problem: ByteHistogram, data: Array, mask: Array | None = None) -> Ways:
    yield "bincount", lambda: np.bincount(data, mask, 256)
    if mask is None:
        yield "bincount in pieces", lambda: _count_in_pieces(data)
    else:
        yield "bincount after zeroing", lambda: count_by_zeroing(_count_in_pieces, data, mask)


def reduction(problem: Reduction, data: Array, ids: Array) -> Ways:
    shape, segments, is_mean = problem.value_shape, problem.segments, problem.reduce == "mean"
    if problem.reduce == "count" and data.ndim == 1:
        yield "bincount", lambda: np.bincount(ids, minlength=segments)
    if problem.reduce not in UFUNCS:
        return
    data, (ufunc, start) = problem.laid_out(data), UFUNCS[problem.reduce]

    def flat_at() -> Array:
        cells, result = problem.cells(ids), np.full(math.prod(shape), start, data.dtype)
        ufunc.at(result, cells, data.reshape(-1))
        if is_mean:
            result /= np.bincount(cells, minlength=result.size)
        return result.reshape(shape)

    def by_columns() -> Array:
        labels = ids.reshape(-1).astype(np.intp, copy=False)
        sums = np.stack([np.bincount(labels, c, segments) for c in data.reshape(ids.size, -1).T], 1)
        if is_mean:
            sums /= np.bincount(labels, minlength=segments)[:, None]
        return sums.astype(data.dtype).reshape(shape)

    if not problem.with_index:
        yield f"{ufunc.__name__}.at", flat_at
    if ufunc is np.add and not problem.outer and not problem.id_shape:
        yield "bincount of each column", by_columns


def offset_sum(problem: OffsetSum, data: Array, offsets: Array) -> Ways:
    yield "add.reduceat", lambda: np.add.reduceat(data, offsets[:-1])


def channel_counts(problem: ChannelCounts, image: Array) -> Ways:
    channels = image.reshape(-1, image.shape[-1]).T
    yield "bincount", lambda: np.stack([np.bincount(c, minlength=problem.bins) for c in channels])


def statistics(problem: Statistics, data: Array, ids: Array) -> Ways:
    def by_bincount() -> tuple[Array, Array]:
        labels, values = ids.reshape(-1).astype(np.intp), data.reshape(-1).astype(np.float64)
        counts = np.bincount(labels)
        means = np.bincount(labels, values) / counts
        np.square(values, out=values)
        return means, np.sqrt(np.bincount(labels, values) / counts - means**2)

    def by_sorting(years: Array) -> Array:
        ordered = np.sort(years, axis=0)
        return (ordered[(len(years) - 1) // 2] + ordered[len(years) // 2]) / 2

    if problem.names == ("mean", "std") and data.shape == ids.shape:
        yield "bincount", by_bincount
    if problem.names == ("median",) and problem.grouping == "months":
        years = data.reshape(-1, *problem.result_shape)
        yield "sort", lambda: by_sorting(years)
        yield "median", lambda: np.median(years, axis=0)


def histogram(problem: Histogram, x: Array, addends: Array) -> Ways:
    function, sample = (np.histogram, x[0]) if len(x) == 1 else (np.histogramdd, list(x))

    def count(weights: Array | None) -> Array:
        return function(sample, *problem.arguments(), weights=weights)[0]

    if problem.total == "mean":
        yield "two histograms", lambda: count(addends) / count(None)
    else:
        yield function.__name__, lambda: count(addends if problem.total == "weight" else None)


def bin_ids(problem: BinIds, x: Array, _: Array) -> Ways:
    edges = problem.edges()
    ids = np.array([-1, *range(problem.bins), -1])
    edges[-1] = np.nextafter(edges[-1], np.inf)
    yield "searchsorted", lambda: ids[np.searchsorted(edges, x[0], "right")]


def by_key(problem: ByKey, keys: Array, values: Array) -> Ways:
    if not problem.is_cloud:
        yield "unique", lambda: np.bincount(np.unique(keys, return_inverse=True)[1], values)
