"""Each operator, as plainly as NumPy allows."""

import ml_dtypes
import numpy as np


def segment_sum(data, ids, num_segments, dtype=None):
    dtype = np.dtype(dtype or data.dtype)
    ids = ids.astype(np.int64)
    kept = (ids >= 0) & (ids < num_segments)
    sums = np.zeros((num_segments, *data.shape[1:]), np.float32 if dtype.itemsize == 2 else dtype)
    np.add.at(sums, ids[kept], data[kept].astype(sums.dtype))
    return sums.astype(dtype)


def segment_members(data, ids, num_segments, axis):
    """Gives a result's shape, and for each of its elements the index, values and positions."""
    axes = sorted(np.arange(data.ndim)[... if axis is None else np.atleast_1d(axis)])
    if ids.shape == tuple(data.shape[i] for i in axes):
        ids = np.expand_dims(ids, [i for i in range(data.ndim) if i not in axes])
    last = range(-len(axes), 0)
    values, ids = (np.moveaxis(a, axes, last) for a in (data, np.broadcast_to(ids, data.shape)))
    kept = values.shape[: data.ndim - len(axes)]
    members = []
    for lane in np.ndindex(kept):
        for segment in range(num_segments):
            positions = np.flatnonzero(ids[lane] == segment)
            index = (*lane[: axes[0]], segment, *lane[axes[0] :])
            members.append((index, values[lane].ravel()[positions], positions))
    return (*kept[: axes[0]], num_segments, *kept[axes[0] :]), members


def _sum_in_order(values):
    wide = np.float32 if values.itemsize == 2 else values.dtype
    return np.cumsum(np.append(np.zeros(1, wide), values.astype(wide)), dtype=wide)[-1]


def _in_float64(function):
    return lambda values, _, **options: function(values.astype(np.float64), **options)


def _variance(values, ddof=0):
    return np.var(values, ddof=ddof) if len(values) > ddof else np.nan


def _same(dtype):
    return dtype


def _of_sum(dtype):
    return dtype if dtype.kind not in "biu" or dtype.name in ("int32", "uint64") else np.int64


def _of_mean(dtype):
    return np.float64 if dtype.kind in "biu" else dtype


# For each name: the value of a segment from its values and their positions, the value of an empty
# one, and the result's dtype for the data's. None stands for NaN, or 0 for integers.
REDUCTIONS = {
    "sum": (lambda v, _: _sum_in_order(v.astype(_of_sum(v.dtype))), 0, _of_sum),
    "prod": (
        lambda v, _: v.astype(_of_sum(v.dtype) if v.dtype.kind in "biu" else float).prod(),
        1,
        _of_sum,
    ),
    "mean": (_in_float64(np.mean), None, _of_mean),
    "max": (lambda values, _: values.max(), None, _same),
    "min": (lambda values, _: values.min(), None, _same),
    "count": (lambda values, _: len(values), 0, lambda _: np.int64),
    "argmax": (lambda values, positions: positions[values.argmax()], -1, lambda _: np.int64),
    "argmin": (lambda values, positions: positions[values.argmin()], -1, lambda _: np.int64),
    "first": (lambda values, _: values[0], None, _same),
    "last": (lambda values, _: values[-1], None, _same),
    "any": (_in_float64(np.any), False, lambda _: np.bool_),
    "all": (_in_float64(np.all), True, lambda _: np.bool_),
    "var": (_in_float64(_variance), None, _of_mean),
    "std": (_in_float64(lambda values, **o: np.sqrt(_variance(values, **o))), None, _of_mean),
    "logsumexp": (_in_float64(np.logaddexp.reduce), -np.inf, _of_mean),
    "median": (_in_float64(np.median), None, _of_mean),
    "quantile": (_in_float64(np.quantile), None, _of_mean),
}
# Those whose last float64 bits depend on the method, even for small whole numbers.
INEXACT = ("var", "std", "logsumexp", "quantile")


def segment_reduce(
    data, ids, num_segments, reduce, axis=0, fill=None, skip_nan=False, mask=True, **options
):
    """`options` are `ddof` and one `q`, which only the reductions that take them may be given."""
    value_of, empty, dtype_for = REDUCTIONS[reduce]
    dtype = np.dtype(dtype_for(data.dtype))
    if fill is None:
        fill = (0 if dtype.kind in "biu" else np.nan) if empty is None else empty
    shape, members = segment_members(data, ids, num_segments, axis)
    masks = segment_members(np.broadcast_to(mask, data.shape), ids, num_segments, axis)[1]
    result = np.full(shape, fill, dtype)
    with np.errstate(all="ignore"):
        for (index, values, positions), (_, flags, _) in zip(members, masks, strict=True):
            kept = (flags != 0) & ((values == values) | (not skip_nan))
            if kept.any():
                result[index] = value_of(values[kept], positions[kept], **options)
    return result


def assert_reduction(actual, expected, reduce=None):
    """The same dtype and values, in which any NaN matches any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wide = expected.dtype if expected.dtype.kind in "biu" else np.float64
    if reduce not in INEXACT:
        return np.testing.assert_array_equal(actual.astype(wide), expected.astype(wide))
    unit = max(float(ml_dtypes.finfo(expected.dtype).eps), 1e-13)
    return np.testing.assert_allclose(actual.astype(wide), expected.astype(wide), unit, 1e-14)


def bincount(x, length, weights=None, mask=None):
    """Gives float64 or int64 sums, and drops values that name no bin."""
    weights = np.ones(x.shape, np.int64) if weights is None else weights
    weights = weights.astype(np.int64 if weights.dtype.kind in "biu" else np.float64)
    ids = x.astype(np.int64) if mask is None else np.where(mask, x.astype(np.int64), -1)
    sums = np.zeros((*x.shape[:-1], length), weights.dtype)
    for row in np.ndindex(x.shape[:-1]):
        sums[row] = segment_sum(weights[row], ids[row], length)
    return sums


def dense_bincount(values, size, weights=None, binary_output=False):
    rows = np.atleast_2d(values)
    weights = np.ones(rows.shape) if weights is None else weights.reshape(rows.shape)
    sums = np.zeros((len(rows), size))
    for (row, column), value in np.ndenumerate(rows):
        to_row, to_bin = (row, value) if value >= 0 else (row - 1, value + size)
        if to_row >= 0 and 0 <= to_bin < size:
            sums[to_row, to_bin] = (
                1 if binary_output else sums[to_row, to_bin] + weights[row, column]
            )
    return sums.reshape(*values.shape[:-1], size).astype(np.float32)


def confusion_matrix(target, prediction, num_classes, ignore=None):
    counts = np.zeros((num_classes, num_classes), np.int64)
    for true, predicted in zip(target.ravel().tolist(), prediction.ravel().tolist(), strict=True):
        if true != ignore:
            counts[int(true), int(predicted)] += 1
    return counts


def exp_segsum(x):
    """Gives float64."""
    n = x.shape[-1]
    y = np.zeros((*x.shape, n))
    with np.errstate(over="ignore", invalid="ignore"):
        for j in range(n):
            y[..., j, j] = 1
            y[..., j + 1 :, j] = np.exp(np.cumsum(x[..., j + 1 :].astype(np.float64), axis=-1))
    return y


def exp_segsum_backward(grad, y):
    """Gives float64."""
    products = grad.astype(np.float64) * y.astype(np.float64)
    dx = np.zeros(y.shape[:-1])
    for k in range(y.shape[-1]):
        dx[..., k] = products[..., k:, :k].sum(axis=(-2, -1))
    return dx
