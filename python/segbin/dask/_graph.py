"""The graph of any operator: a partial result for each chunk, merged in a tree, and finished."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from segbin import _pieces
from segbin._arrays import has_items
from segbin._boxes import Shape
from segbin._pieces import Piecewise
from segbin._refusal import refusal
from segbin._stand_ins import UnknownExtentError
from segbin.dask import _chunks, _tasks
from segbin.dask._chunks import Sizes, map_chunks

_FAN_IN = 8
"""How many partial results merge at once. It is fixed, so that no setting changes the rounding."""


def lazy_results(function: str, **arguments: Any) -> tuple[da.Array, ...]:
    """Builds the graph of a call, from all its arguments except ``out`` and ``accumulate``."""
    if arguments.get("skip_nan"):
        gaps = _chunks.without_missing(function, arguments["data"], arguments["mask"])
        arguments["data"], arguments["mask"] = gaps
    arguments = _pieces.converted(function, arguments, _chunks.as_array)
    arrays = {n: arguments[n] for n in _pieces.array_kinds(function) if arguments[n] is not None}
    call = _plan(function, arguments, arrays)
    arrays = {name: _matched(call, name, arrays) for name in call.inputs}
    if call.is_open and (call.unmergeable or _needs_known_shape(call)):
        call = replace(call, slots=_computed_slots(call, arrays), is_open=False)
    chunks = _common_chunks(call, arrays)
    if call.unmergeable:
        return _chunk_by_chunk(call, arguments, arrays, chunks)
    merged = _tree(call, _partial_results(call, arrays, chunks))
    if call.rows_above:
        merged = _carried(call, merged, chunks[0])
    if call.is_open and math.prod(merged.numblocks) > 1:
        merged = _with_equal_slots(call, merged)
    return tuple(
        map_chunks(partial(_tasks.finish, call, i), merged, dtype=dtype, chunks=merged.chunks)
        for i, dtype in enumerate(call.dtypes)
    )


def _plan(function: str, arguments: dict[str, Any], arrays: dict[str, Any]) -> Piecewise:
    described = {name: _chunks.described(array) for name, array in arrays.items()}
    try:
        call = _pieces.plan(function, arguments | described, wide=True)
    except UnknownExtentError:
        problem = (
            "inputs with unknown chunk sizes must have the same chunks; "
            "call compute_chunk_sizes() on them"
        )
        raise refusal(ValueError, function, None, problem) from None
    first = arrays[call.first]
    if not call.unmergeable and call.keeps_positions:
        _chunks.require_known(function, call.first, first, call.reduced)
    if call.rows_above:
        _chunks.require_known(function, call.first, first, [0])
    return call


def _matched(call: Piecewise, name: str, arrays: dict[str, Any]) -> Any:
    """Reshapes an input that matches the first one in row-major order, as dense weights do."""
    array = arrays[name]
    shape = call.for_input(name, _chunks.described(arrays[call.first]).shape, 1)
    if _chunks.described(array).shape == shape:
        return array
    for other in (call.first, name):
        _chunks.require_known(call.function, other, arrays[other], range(arrays[other].ndim))
    return _chunks.reshaped(array, shape)


def _needs_known_shape(call: Piecewise) -> bool:
    """Dask's query planning cannot compute an array of unknown size that has several axes."""
    keeps_axes = len(call.reduced) < len(call.inputs[call.first])
    return keeps_axes and bool(dask.config.get("array.query-planning", False))


def _computed_slots(call: Piecewise, arrays: dict[str, Any]) -> Shape:
    keys = {name: arrays[name] for name in call.keys if name in arrays}
    chunks = _chunks.chunks_of(next(iter(keys.values())))
    most = _largest(
        partial(_tasks.slots_needed, call, [*keys]),
        *(_chunks.cut(k, chunks) for k in keys.values()),
    )
    return (int(most.compute()),)


def _largest(function: Callable[..., Any], *arrays: Any) -> Any:
    """A lazy scalar: the largest of what ``function`` gives for each chunk."""
    ones = [(1,) * count for count in arrays[0].numblocks]
    return map_chunks(function, *arrays, dtype=np.int64, chunks=ones).max()


def _common_chunks(call: Piecewise, arrays: dict[str, Any]) -> list[Sizes]:
    """Takes each axis's chunks from the first Dask array that has it, and splits large ones."""
    chunks = _chunks.chunks_of(arrays[call.first])
    for name, array in reversed(arrays.items()):
        if isinstance(array, da.Array):
            for axis, sizes in zip(call.inputs[name], array.chunks, strict=True):
                if axis is not None:
                    chunks[axis] = sizes
    cell = np.dtype(np.float64) if call.unmergeable else _tasks.record_dtype(call)
    return _chunks.bounded_except(chunks, call.reduced, math.prod(call.slots) * cell.itemsize)


def _lined_up(call: Piecewise, arrays: dict[str, Any], chunks: list[Sizes]) -> list[Any]:
    return [
        _chunks.with_new_axes(
            _chunks.cut(array, call.for_input(name, chunks, (1,))), _tasks.missing_axes(call, name)
        )
        for name, array in arrays.items()
    ]


def _chunk_by_chunk(
    call: Piecewise, arguments: dict[str, Any], arrays: dict[str, Any], chunks: list[Sizes]
) -> tuple[Any, ...]:
    """Makes a whole call for each chunk, which must then hold all of the reduced axes."""
    if any(len(chunks[axis]) > 1 for axis in call.reduced):
        wanted = {axis: -1 if axis in call.reduced else "auto" for axis in range(len(chunks))}
        problem = (
            f"must have the reduced axes in one chunk, as a {call.unmergeable[0]} cannot be merged "
            f"from pieces; use data.rechunk({wanted})"
        )
        raise refusal(ValueError, call.function, "data", problem)
    options = {name: value for name, value in arguments.items() if name not in arrays}
    options |= {"reduce": call.options["reduce"], "num_segments": call.slots[0]}
    # A chunk's results travel as one object, so that the data is read once for them all.
    together = map_chunks(
        partial(_tasks.reduce_whole, call, options),
        *_lined_up(call, arrays, chunks),
        dtype=object,
        chunks=[(1,) * len(sizes) for sizes in chunks],
    )
    # One reduced axis becomes that of the segments.
    together = together[
        tuple(0 if a in call.reduced[1:] else slice(None) for a in range(len(chunks)))
    ]
    together = _chunks.with_new_axes(together, [] if call.reduced else [0])
    sides = call.for_result(chunks, [call.slots])
    results = []
    for i, (name, dtype) in enumerate(zip(options["reduce"], call.dtypes, strict=True)):
        first = [(len(options["q"]),)] if name == "quantile" and has_items(options["q"]) else []
        source = _chunks.with_new_axes(together, range(len(first)))
        results.append(
            map_chunks(partial(_tasks.pick, i), source, dtype=dtype, chunks=[*first, *sides])
        )
    return tuple(results)


def _partial_results(call: Piecewise, arrays: dict[str, Any], chunks: list[Sizes]) -> Any:
    sides = [(1,) * len(s) if axis in call.reduced else s for axis, s in enumerate(chunks)]
    if call.rows_above:
        sides[0] = tuple(rows + call.rows_above for rows in sides[0])
    sides[call.place : call.place] = [(math.nan if call.is_open else n,) for n in call.slots]
    return map_chunks(
        partial(_tasks.reduce_chunk, call),
        *_lined_up(call, arrays, chunks),
        dtype=_tasks.record_dtype(call),
        chunks=sides,
        new_axis=list(range(call.place, call.place + len(call.slots))),
    )


def _tree(call: Piecewise, partials: Any) -> Any:
    if not call.reduced:
        return partials
    return da.reduction(
        partials,
        _tasks.unchanged,
        partial(_tasks.merge, call),
        axis=_tasks.merged_axes(call),
        dtype=partials.dtype,
        split_every=_FAN_IN,
        concatenate=False,
        name=f"{call.function}-merge",
        meta=np.empty((0,) * (partials.ndim - len(call.reduced)), partials.dtype),
    )


def _carried(call: Piecewise, merged: Any, rows: Sizes) -> Any:
    """Moves what each chunk has counted above its own rows into the chunk before it."""
    extra, dtype, others = call.rows_above, merged.dtype, merged.chunks[1:]
    above = map_chunks(
        partial(_tasks.rows_above, call),
        merged,
        dtype=dtype,
        chunks=[(extra,) * len(rows), *others],
    )
    # The last chunk has no next, and ignores what it is given.
    from_next = da.concatenate([above[extra:], above[-extra:]]) if len(rows) > 1 else above
    carry = partial(_tasks.carry, call, last=len(rows) - 1)
    return map_chunks(carry, merged, from_next, dtype=dtype, chunks=[rows, *others])


def _with_equal_slots(call: Piecewise, merged: Any) -> Any:
    """Widens the chunks, each of which has only as many slots as its own keys need."""
    most = _largest(partial(_tasks.count_slots, call), merged)
    widen = partial(_tasks.widen, call)
    return map_chunks(widen, merged, most, dtype=merged.dtype, chunks=merged.chunks)
