"""Brings an operator's inputs into matching chunks of a workable size."""

import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
from dask.base import is_dask_collection
from dask.utils import parse_bytes

from segbin import _pieces
from segbin._arrays import ListKind, as_numpy


def as_array(where: str, value: Any, kind: ListKind = "any", *, optional: bool = False) -> Any:
    """Anything but a Dask array, or None for an optional one, becomes a NumPy array."""
    if isinstance(value, da.Array) or (optional and value is None):
        return value
    if is_dask_collection(value):
        return da.asarray(value)
    function, _, name = where.partition(": ")
    return as_numpy(function, name, value, kind)


def require_known(where: str, array: Any, axes: slice = slice(None)) -> None:
    if array is not None and any(map(math.isnan, array.shape[axes])):
        raise ValueError(
            f"{where} must have known chunk sizes, got shape {array.shape}; "
            "call compute_chunk_sizes() on it"
        )


def _unknown_axes(array: Any, rank: int) -> dict[int, int]:
    """The number of chunks along each of the first ``rank`` axes whose length is unknown."""
    extents = enumerate(array.shape[:rank])
    return {axis: array.numblocks[axis] for axis, extent in extents if math.isnan(extent)}


def described(operation: str, *arrays: Any) -> list[Any]:
    """Stand-ins for the plans, with 1 for each unknown length.

    Arrays of unknown length cannot be cut anew, so they must already be cut alike.
    """
    first = arrays[0]
    for other in arrays[1:]:
        rank = 0 if other is None else min(first.ndim, other.ndim)
        if rank and _unknown_axes(first, rank) != _unknown_axes(other, rank):
            raise ValueError(
                f"{operation}: inputs with unknown chunk sizes must have the same chunks; "
                "call compute_chunk_sizes() on them"
            )
    return [
        a if a is None else _pieces.stand_in(tuple(_known(n) for n in a.shape), a.dtype)
        for a in arrays
    ]


def _known(extent: float) -> int:
    return 1 if math.isnan(extent) else int(extent)


def _split(sizes: Sequence[Any], step: int) -> tuple[Any, ...]:
    """Also drops empty chunks. Unknown sizes stay as they are."""
    if any(map(math.isnan, sizes)):
        return tuple(sizes)
    parts = [min(step, size - start) for size in sizes for start in range(0, size, step)]
    return tuple(parts) or (0,)


def chunks_of(*arrays: Any) -> list[tuple[Any, ...]]:
    """For the first array's axes: the chunks of the first Dask array that has the axis."""
    chunked = [array.chunks for array in arrays if isinstance(array, da.Array)]
    return [
        next((chunks[axis] for chunks in chunked if axis < len(chunks)), (extent,))
        for axis, extent in enumerate(arrays[0].shape)
    ]


def bounded(chunks: Sequence[tuple[Any, ...]], bytes_each: int) -> list[tuple[Any, ...]]:
    """Splits chunks whose elements, at ``bytes_each`` of output, pass ``array.chunk-size``."""
    limit = parse_bytes(dask.config.get("array.chunk-size")) // max(bytes_each, 1)
    steps = _pieces.steps_within([_known(max(sizes)) for sizes in chunks], limit)
    return [_split(sizes, step) for sizes, step in zip(chunks, steps, strict=True)]


def cut(chunks: Sequence[tuple[Any, ...]], *arrays: Any) -> list[Any]:
    """Gives each array these chunks, on the axes that it has."""

    def one(array: Any) -> Any:
        wanted = tuple(chunks[: array.ndim])
        if not isinstance(array, da.Array):
            return da.from_array(array, wanted)
        if array.size == 0:  # Dask does not rechunk all of these.
            return da.zeros(array.shape, dtype=array.dtype, chunks=wanted)
        known = {axis: sizes for axis, sizes in enumerate(wanted) if not math.isnan(sum(sizes))}
        return array.rechunk(known) if known else array

    return [None if array is None else one(array) for array in arrays]
