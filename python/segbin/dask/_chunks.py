"""Rechunks an operator's inputs so that they match, and so that no partial result is too large.

It uses only the parts of Dask's arrays that work both with and without query planning.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.utils import parse_bytes

from segbin._arrays import ListKind, as_numpy, split_missing
from segbin._boxes import Shape, steps_within
from segbin._refusal import refusal
from segbin._stand_ins import Described

Sizes = tuple[Any, ...]
"""The sizes of the chunks along one axis. An unknown size is NaN."""


def map_chunks(
    function: Callable[..., Any], *arguments: Any, dtype: Any, chunks: Sequence[Any], **options: Any
) -> Any:
    """``map_blocks``, but with no trial call of ``function``."""
    meta = np.empty((0,) * len(chunks), dtype)
    return da.map_blocks(function, *arguments, chunks=tuple(chunks), meta=meta, **options)


def as_array(function: str, name: str, value: Any, kind: ListKind) -> Any:
    """Converts and checks an input with ``as_numpy``, chunk by chunk for a Dask array."""
    convert = partial(as_numpy, function, name, kind=kind)
    if not is_dask_collection(value):
        return convert(value)
    array = da.asanyarray(value)
    # This comes before any rechunking, which may lose a chunk's mask.
    return map_chunks(convert, array, dtype=array.dtype, chunks=array.chunks)


def without_missing(function: str, data: Any, mask: Any) -> tuple[Any, Any]:
    """For ``skip_nan``: moves the masked and null elements of ``data`` into ``mask``, or to NaN."""
    if not is_dask_collection(data):
        data, missing = split_missing(function, "data", data)
    else:
        array = da.asanyarray(data)
        like = partial(map_chunks, dtype=array.dtype, chunks=array.chunks)
        if array.dtype.kind == "f":
            return like(partial(np.ma.filled, fill_value=np.nan), array), mask
        data, missing = like(np.ma.getdata, array), like(np.ma.getmaskarray, array, dtype=bool)
    if missing is None:
        return data, mask
    if mask is None:
        return data, ~missing
    mask = as_array(function, "mask", mask, "mask")
    try:
        return data, ~missing * mask
    except ValueError:
        problem = f"must broadcast to data's shape, {missing.shape}, got {mask.shape}"
        raise refusal(ValueError, function, "mask", problem) from None


def require_known(function: str, name: str, array: Any, axes: Sequence[int]) -> None:
    if any(math.isnan(array.shape[axis]) for axis in axes):
        problem = (
            f"must have known chunk sizes, got shape {array.shape}; "
            "call compute_chunk_sizes() on it"
        )
        raise refusal(ValueError, function, name, problem)


def described(array: Any) -> Described:
    """The shape and dtype. An unknown extent becomes minus the number of chunks along that axis.

    Such an axis cannot be rechunked, so two of them match only if they have as many chunks.
    """
    extents = enumerate(array.shape)
    shape = tuple(-array.numblocks[axis] if math.isnan(n) else int(n) for axis, n in extents)
    return Described(shape, array.dtype)


def _split(sizes: Sizes, step: int) -> Sizes:
    """Splits chunks into parts of at most ``step``, and drops empty ones, unless any is unknown."""
    if any(map(math.isnan, sizes)):
        return tuple(sizes)
    parts = [min(step, size - start) for size in sizes for start in range(0, size, step)]
    return tuple(parts) or (0,)


def chunks_of(array: Any) -> list[Sizes]:
    return list(array.chunks) if isinstance(array, da.Array) else [(n,) for n in array.shape]


def bounded(chunks: Sequence[Sizes], bytes_each: int) -> list[Sizes]:
    """Splits chunks so that, at ``bytes_each`` an element, none exceeds ``array.chunk-size``."""
    limit = parse_bytes(dask.config.get("array.chunk-size")) // max(bytes_each, 1)
    steps = steps_within([1 if math.isnan(sum(sizes)) else max(sizes) for sizes in chunks], limit)
    return [_split(sizes, step) for sizes, step in zip(chunks, steps, strict=True)]


def bounded_except(chunks: Sequence[Sizes], reduced: Sequence[int], bytes_each: int) -> list[Sizes]:
    """Applies ``bounded`` to the axes that the result keeps, and leaves the ``reduced`` ones."""
    kept = [axis for axis in range(len(chunks)) if axis not in reduced]
    split = dict(zip(kept, bounded([chunks[axis] for axis in kept], bytes_each), strict=True))
    return [split.get(axis, sizes) for axis, sizes in enumerate(chunks)]


def cut(array: Any, chunks: Sequence[Sizes]) -> Any:
    """A Dask array with these chunks."""
    if not isinstance(array, da.Array):
        return da.from_array(array, tuple(chunks))
    if array.size == 0:  # Dask does not rechunk all of these.
        return da.zeros(array.shape, dtype=array.dtype, chunks=tuple(chunks))
    known = {axis: sizes for axis, sizes in enumerate(chunks) if not math.isnan(sum(sizes))}
    return array.rechunk(known) if known else array


def with_new_axes(array: Any, axes: Sequence[int]) -> Any:
    """Adds axes by indexing. Dask would fuse a ``map_blocks`` wrongly with a later broadcast."""
    if not axes:
        return array
    return array[tuple(None if i in axes else slice(None) for i in range(array.ndim + len(axes)))]


def _reshape(block: Any, shape: Shape) -> Any:
    return block.reshape(shape)


def reshaped(array: Any, shape: Shape) -> Any:
    """The same elements in row-major order. Each shape has at most two axes, and no zero."""
    if not isinstance(array, da.Array):
        return array.reshape(shape)
    dtype, flat = array.dtype, with_new_axes(array, [0] if array.ndim == 0 else [])
    if array.ndim == 2:
        columns = array.shape[1]
        (rows,) = bounded(array.chunks[:1], columns * dtype.itemsize)
        sizes = tuple(count * columns for count in rows)
        whole_rows = cut(array, [rows, (columns,)])
        flat = map_chunks(np.ravel, whole_rows, dtype=dtype, chunks=[sizes], drop_axis=1)
    if len(shape) == 1:
        return flat
    step = max(1, max(flat.chunks[0]) // shape[1])
    rows = _split(shape[:1], step)
    whole_rows = cut(flat, [tuple(count * shape[1] for count in rows)])
    as_rows = partial(_reshape, shape=(-1, shape[1]))
    return map_chunks(as_rows, whole_rows, dtype=dtype, chunks=[rows, shape[1:]], new_axis=[1])
