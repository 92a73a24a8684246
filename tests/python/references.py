"""Each operator, as plainly as NumPy allows."""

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


# For each name: the value of a segment from its values and their positions, the value of an empty
# one, and the result's dtype. None stands for NaN, or 0 for integers, and for the data's dtype.
REDUCTIONS = {
    "sum": (lambda values, _: _sum_in_order(values), 0, None),
    "prod": (lambda values, _: values.astype(np.float64).prod(), 1, None),
    "mean": (lambda values, _: values.astype(np.float64).mean(), None, None),
    "max": (lambda values, _: values.max(), None, None),
    "min": (lambda values, _: values.min(), None, None),
    "count": (lambda values, _: len(values), 0, np.int64),
    "argmax": (lambda values, positions: positions[values.argmax()], -1, np.int64),
    "argmin": (lambda values, positions: positions[values.argmin()], -1, np.int64),
}


def segment_reduce(data, ids, num_segments, reduce, axis=0, fill=None):
    value_of, empty, dtype = REDUCTIONS[reduce]
    dtype = np.dtype(
        dtype or (np.float64 if reduce == "mean" and data.dtype.kind == "i" else data.dtype)
    )
    if fill is None:
        fill = (0 if dtype.kind == "i" else np.nan) if empty is None else empty
    shape, members = segment_members(data, ids, num_segments, axis)
    result = np.full(shape, fill, dtype)
    for index, values, positions in members:
        if len(values) > 0:
            result[index] = value_of(values, positions)
    return result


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
