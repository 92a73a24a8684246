"""The public functions.

Most pass ``locals()`` on, which holds only their arguments as long as nothing is assigned first.
"""

from typing import Any, SupportsIndex

import dask.array as da

import segbin
from segbin._errors import restated
from segbin._groupings import SegmentIds
from segbin._segment_reduce import Reduce
from segbin._stand_ins import stand_in
from segbin._types import ArrayLike, Axis, DTypeLike, OutOfRange
from segbin.dask import _chunks
from segbin.dask._graph import lazy_results


def segment_reduce(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    reduce: Reduce | tuple[Reduce, ...] = "sum",
    *,
    axis: Axis = 0,
    skip_nan: bool = False,
    mask: ArrayLike | None = None,
    fill: float | None = None,
    ddof: float = 0,
    q: float | ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    out_of_range: OutOfRange = "raise",
    exact: bool = False,
) -> Any:
    """Compute a statistic of each segment of a Dask array.

    The parameters are those of ``segbin.segment_reduce``. Floats are always combined in float64,
    whatever ``precise`` says.

    A median or a quantile cannot be merged from chunks, so it needs the reduced axes in one chunk.
    Without ``num_segments``, it also computes the ids at once.

    Returns:
        A Dask array with one chunk along its axis of segments, and the chunks of ``data`` along the
        others. Without ``num_segments``, the length of that axis is unknown until it is computed. A
        tuple of names gives a tuple of arrays. Pass them to ``dask.compute`` together, so that each
        chunk is read only once.

    Raises:
        ValueError: A median or a quantile has several chunks along a reduced axis, or a reduction
            that tracks positions has chunks of unknown size there.
    """
    results = lazy_results("segment_reduce", **locals())
    return results[0] if isinstance(reduce, str) else results


def segment_sum(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    exact: bool = False,
    skip_nan: bool = False,
    out_of_range: OutOfRange = "raise",
) -> da.Array:
    """Sum the rows of a Dask array that share an id.

    The parameters are those of ``segbin.segment_sum``. Floats are always added in float64.

    Returns:
        A Dask array, chunked as the result of ``segbin.dask.segment_reduce`` is.
    """
    if skip_nan:  # Masked integers need a mask, which only segment_reduce takes.
        with restated("segment_sum", {}):
            result: da.Array = segment_reduce(**locals())
        return result
    return lazy_results("segment_sum", **locals())[0]


def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: SupportsIndex = 0,
    *,
    axis: Axis = -1,
    length: SupportsIndex | None = None,
    mask: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    exact: bool = False,
    out_of_range: OutOfRange = "raise",
) -> da.Array:
    """Count how often each integer occurs in a Dask array, or sum its weights.

    The parameters are those of ``segbin.bincount``.

    Returns:
        A Dask array with the bins last. Without ``length``, the number of bins is unknown until it
        is computed.
    """
    return lazy_results("bincount", **locals())[0]


def dense_bincount(
    input: ArrayLike,
    size: SupportsIndex | ArrayLike,
    weights: ArrayLike | None = None,
    *,
    binary_output: bool = False,
) -> da.Array:
    """Count the integers of a Dask array by the rules of CANN's DenseBincount.

    The parameters are those of ``segbin.dense_bincount``. A negative value is counted in the row
    above it, even if that row is in another chunk.

    Returns:
        A float32 Dask array of shape ``(*input.shape[:-1], size)``.
    """
    return lazy_results("dense_bincount", **locals())[0]


def byte_histogram(data: ArrayLike, mask: ArrayLike | None = None) -> da.Array:
    """Count how often each byte value occurs in a Dask array.

    The parameters are those of ``segbin.byte_histogram``.

    Returns:
        An int64 Dask array of 256 counts.
    """
    return lazy_results("byte_histogram", **locals())[0]


def confusion_matrix(
    target: ArrayLike,
    prediction: ArrayLike,
    num_classes: SupportsIndex,
    *,
    ignore: SupportsIndex | None = None,
    out_of_range: OutOfRange = "raise",
) -> da.Array:
    """Count how often each true class was predicted as each class, for Dask arrays.

    The parameters are those of ``segbin.confusion_matrix``.

    Returns:
        An int64 Dask array, indexed ``[target, prediction]``.
    """
    return lazy_results("confusion_matrix", **locals())[0]


def exp_segsum(x: ArrayLike) -> da.Array:
    """Compute Mamba-2's decay matrix for a Dask array, as ``segbin.exp_segsum`` does.

    Args:
        x: Floats of shape ``(..., n)``.

    Returns:
        A Dask array of shape ``(..., n, n)``. Each of its chunks holds whole matrices.

    Raises:
        ValueError: The chunks along the last axis have unknown sizes.
    """
    x = _chunks.as_array("exp_segsum", "x", x, "float")
    dtype = segbin.exp_segsum(stand_in((0,) * x.ndim, x.dtype)).dtype
    _chunks.require_known("exp_segsum", "x", x, [-1])
    length = x.shape[-1]
    chunks = [*_chunks.bounded(_chunks.chunks_of(x)[:-1], length**2 * dtype.itemsize), (length,)]
    result: da.Array = _chunks.map_chunks(
        segbin.exp_segsum,
        _chunks.cut(x, chunks),
        dtype=dtype,
        chunks=[*chunks, (length,)],
        new_axis=x.ndim,
    )
    return result
