"""Each operator, as plainly as NumPy allows."""

import numpy as np


def segment_sum(data, ids, num_segments, dtype=None):
    dtype = np.dtype(dtype or data.dtype)
    ids = ids.astype(np.int64)
    kept = (ids >= 0) & (ids < num_segments)
    sums = np.zeros((num_segments, *data.shape[1:]), np.float32 if dtype.itemsize == 2 else dtype)
    np.add.at(sums, ids[kept], data[kept].astype(sums.dtype))
    return sums.astype(dtype)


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
