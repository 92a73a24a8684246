"""Each operator as a kernel for one chunk, and the graph around it."""

import math
from functools import partial
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from numpy.typing import NDArray

import segbin
from segbin import _pieces
from segbin._groupings import SegmentIds, Segments
from segbin._types import ArrayLike, DTypeLike, OutOfRange
from segbin.dask._chunks import as_array, bounded, chunks_of, cut, described, require_known
from segbin.dask._tree import map_chunks, sum_over_chunks, widened

_INT64 = np.dtype(np.int64)


def _rounded(totals: Any, dtype: np.dtype[Any]) -> da.Array:
    result: da.Array = totals
    if totals.dtype != dtype:
        result = map_chunks(_pieces.round_once, totals, dtype, dtype=dtype, chunks=totals.chunks)
    return result


def _sum_rows(data: NDArray[Any], ids: NDArray[Any], **options: Any) -> Any:
    return segbin.segment_sum(data, ids.reshape(-1), **options)


def segment_sum(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    out_of_range: OutOfRange = "raise",
) -> da.Array:
    """``segbin.segment_sum``, with floats added in float64 whatever ``precise`` says.

    The result has one chunk along its first axis, and is chunked like ``data`` along the others.
    """
    data = as_array("segment_sum: data", data)
    ids, count, policy = segment_ids, num_segments, out_of_range
    if isinstance(ids, Segments):
        if count is not None:
            raise TypeError("segment_sum: num_segments must be left out where Segments are given")
        ids, count, policy = ids._ids, ids.num_segments, "drop"
    ids = as_array("segment_sum: segment_ids", ids, "ids")
    options: dict[str, Any] = {"precise": precise, "out_of_range": policy}
    rows, row_ids = described("segment_sum", data, ids)
    plan = _pieces.plan_segment_sum(rows, row_ids, count, dtype=dtype, **options)
    segments = plan.shape[0]
    row_chunks, *column_chunks = chunks_of(data, ids)
    column_chunks = bounded(column_chunks, segments * plan.wide.itemsize)
    data, ids = cut([row_chunks, *column_chunks], data, ids)
    totals = sum_over_chunks(
        "segment_sum",
        partial(_sum_rows, num_segments=segments, dtype=plan.wide, **options),
        [data, ids[(slice(None), *[None] * len(column_chunks))]],
        summed=range(1),
        kept=column_chunks,
        new_axes=[segments],
        dtype=plan.wide,
    )
    return _rounded(totals, plan.dtype)


def _count(x: NDArray[Any], weights: Any, mask: Any, **options: Any) -> Any:
    return segbin.bincount(x, weights, mask=mask, **options)


def _bins_of(block: NDArray[Any]) -> NDArray[Any]:
    return np.full((1,) * block.ndim, block.shape[-1])


def _with_equal_bins(totals: Any) -> Any:
    """Pads the chunks of rows, each of which has only as many bins as its own values need."""
    ones = [(1,) * count for count in totals.numblocks]
    bins = map_chunks(_bins_of, totals, dtype=_INT64, chunks=ones).max()
    return map_chunks(widened, totals, bins, dtype=totals.dtype, chunks=totals.chunks)


def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: SupportsIndex = 0,
    *,
    length: SupportsIndex | None = None,
    mask: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    out_of_range: OutOfRange = "raise",
) -> da.Array:
    """``segbin.bincount``. Without ``length``, the result's last axis has an unknown size."""
    arrays = [
        as_array("bincount: x", x, "ids"),
        as_array("bincount: weights", weights, optional=True),
        as_array("bincount: mask", mask, "mask", optional=True),
    ]
    plan = _pieces.plan_bincount(
        *described("bincount", *arrays),
        minlength=minlength,
        length=length,
        dtype=dtype,
        out_of_range=out_of_range,
    )
    bins = plan.shape[-1]
    bins_option: dict[str, Any] = {"minlength" if length is None else "length": bins}
    *row_chunks, value_chunks = chunks_of(*arrays)
    row_chunks = bounded(row_chunks, bins * plan.wide.itemsize)
    totals = sum_over_chunks(
        "bincount",
        partial(_count, dtype=plan.wide, out_of_range=out_of_range, **bins_option),
        cut([*row_chunks, value_chunks], *arrays),
        summed=range(len(row_chunks), len(row_chunks) + 1),
        kept=row_chunks,
        new_axes=[math.nan if length is None else bins],
        dtype=plan.wide,
        exact=weights is not None and plan.wide == _INT64,
    )
    if length is None and totals.npartitions > 1:
        totals = _with_equal_bins(totals)
    return _rounded(totals, plan.dtype)


def _count_dense(values: NDArray[Any], weights: Any, *, size: int, dtype: Any) -> NDArray[Any]:
    totals = np.zeros((*(rows + 1 for rows in values.shape[:-1]), size), dtype)
    _pieces.add_dense_counts(values, weights, totals)
    return totals


def _first_row(totals: NDArray[Any]) -> NDArray[Any]:
    return totals[:1].copy()  # A view would keep the whole chunk alive.


def _carry(totals: NDArray[Any], from_next: NDArray[Any]) -> NDArray[Any]:
    rows = totals[1:].copy()
    with np.errstate(invalid="ignore"):
        rows[-1:] += from_next
    return rows


def _folded(totals: Any, row_chunks: tuple[int, ...]) -> Any:
    """Moves each chunk's extra first row into the last row of the chunk before it."""
    bins, dtype = totals.chunks[1], totals.dtype
    extra = map_chunks(_first_row, totals, dtype=dtype, chunks=[(1,) * len(row_chunks), bins])
    # After the last chunk come zeros.
    from_next = da.zeros((1, *bins), dtype=dtype, chunks=-1)
    if len(row_chunks) > 1:
        from_next = da.concatenate([extra.blocks[1:], from_next])
    return map_chunks(_carry, totals, from_next, dtype=dtype, chunks=[row_chunks, bins])


def dense_bincount(
    input: ArrayLike,
    size: SupportsIndex | ArrayLike,
    weights: ArrayLike | None = None,
    *,
    binary_output: bool = False,
) -> da.Array:
    """``segbin.dense_bincount``. Negative values count in the row above, also across chunks."""
    input = as_array("dense_bincount: input", input, "ids")
    weights = as_array("dense_bincount: weights", weights, "float32", optional=True)
    require_known("dense_bincount: input", input, slice(-1 if weights is None else None))
    require_known("dense_bincount: weights", weights)
    (values,) = described("dense_bincount", input)
    plan = _pieces.plan_dense_bincount(values, size, weights, binary_output)
    if _pieces.is_integer(plan.wide):
        weights = None
    elif weights.shape != input.shape:
        weights = weights.ravel().reshape(input.shape)
    bins = plan.shape[-1]
    *row_chunks, value_chunks = chunks_of(input, weights)
    row_chunks = bounded(row_chunks, bins * plan.wide.itemsize)
    totals = sum_over_chunks(
        "dense_bincount",
        partial(_count_dense, size=bins, dtype=plan.wide),
        cut([*row_chunks, value_chunks], input, weights),
        summed=range(input.ndim - 1, input.ndim),
        kept=[tuple(rows + 1 for rows in sizes) for sizes in row_chunks],
        new_axes=[bins],
        dtype=plan.wide,
    )
    if row_chunks:
        totals = _folded(totals, row_chunks[0])
    return _rounded(da.minimum(totals, 1) if binary_output else totals, plan.dtype)


def _count_everything(name: str, kernel: Any, *arrays: Any) -> da.Array:
    """For operators whose result has one shape, whatever that of the inputs."""
    shape = kernel(*_pieces.stand_ins(*described(name, *arrays))).shape
    counts: da.Array = sum_over_chunks(
        name,
        kernel,
        cut(chunks_of(*arrays), *arrays),
        summed=range(arrays[0].ndim),
        kept=[],
        new_axes=shape,
        dtype=_INT64,
    )
    return counts


def byte_histogram(data: ArrayLike, mask: ArrayLike | None = None) -> da.Array:
    """``segbin.byte_histogram``: 256 int64 counts."""
    return _count_everything(
        "byte_histogram",
        segbin.byte_histogram,
        as_array("byte_histogram: data", data, "bytes"),
        as_array("byte_histogram: mask", mask, "mask", optional=True),
    )


def confusion_matrix(
    target: ArrayLike,
    prediction: ArrayLike,
    num_classes: SupportsIndex,
    *,
    ignore: SupportsIndex | None = None,
) -> da.Array:
    """``segbin.confusion_matrix``: int64 counts, indexed ``[target, prediction]``."""
    return _count_everything(
        "confusion_matrix",
        partial(segbin.confusion_matrix, num_classes=num_classes, ignore=ignore),
        as_array("confusion_matrix: target", target, "ids"),
        as_array("confusion_matrix: prediction", prediction, "ids"),
    )


def exp_segsum(x: ArrayLike) -> da.Array:
    """``segbin.exp_segsum``. Each chunk of the result holds whole matrices."""
    x = as_array("exp_segsum: x", x, "float")
    require_known("exp_segsum: x", x, slice(-1, None))
    dtype = _pieces.plan_exp_segsum(*described("exp_segsum", x)).dtype
    length = x.shape[-1]
    chunks = [*bounded(chunks_of(x)[:-1], length**2 * dtype.itemsize), (length,)]
    result: da.Array = map_chunks(
        segbin.exp_segsum,
        *cut(chunks, x),
        dtype=dtype,
        chunks=[*chunks, (length,)],
        new_axis=x.ndim,
    )
    return result
