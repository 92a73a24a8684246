"""The signatures. Each passes ``locals()``, which at its start are just its arguments."""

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
    """``segbin.segment_reduce``, with floats combined in float64 whatever ``precise`` says.

    A result has one chunk along its axis of segments, whose size is unknown without
    ``num_segments``, and is chunked like ``data`` along the others. A tuple of names gives a tuple
    of arrays, for which ``dask.compute`` reads each chunk once.

    A median or a quantile needs the reduced axes in one chunk. Without ``num_segments``, it reads
    the ids at once.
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
    """``segbin.segment_sum``, computed and chunked as by ``segment_reduce``."""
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
    """``segbin.bincount``. Without ``length``, the result's last axis has an unknown size."""
    return lazy_results("bincount", **locals())[0]


def dense_bincount(
    input: ArrayLike,
    size: SupportsIndex | ArrayLike,
    weights: ArrayLike | None = None,
    *,
    binary_output: bool = False,
) -> da.Array:
    """``segbin.dense_bincount``. Negative values count in the row above, also across chunks."""
    return lazy_results("dense_bincount", **locals())[0]


def byte_histogram(data: ArrayLike, mask: ArrayLike | None = None) -> da.Array:
    """``segbin.byte_histogram``: 256 int64 counts."""
    return lazy_results("byte_histogram", **locals())[0]


def confusion_matrix(
    target: ArrayLike,
    prediction: ArrayLike,
    num_classes: SupportsIndex,
    *,
    ignore: SupportsIndex | None = None,
    out_of_range: OutOfRange = "raise",
) -> da.Array:
    """``segbin.confusion_matrix``: int64 counts, indexed ``[target, prediction]``."""
    return lazy_results("confusion_matrix", **locals())[0]


def exp_segsum(x: ArrayLike) -> da.Array:
    """``segbin.exp_segsum``. Each chunk of the result holds whole matrices, so nothing merges."""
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
