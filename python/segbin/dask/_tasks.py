"""What runs on the workers. A partial result travels as one array of records."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.core import flatten
from numpy.typing import NDArray

from segbin._errors import restated
from segbin._pieces import Partial, Piece, Piecewise
from segbin._segment_reduce import segment_reduce

Block = NDArray[Any]


def record_dtype(call: Piecewise) -> np.dtype[Any]:
    return np.dtype([("", dtype) for dtype in call.field_dtypes], align=True)


def _fields(block: Block) -> Partial:
    return [block[name] for name in block.dtype.names or ()]


def _packed(call: Piecewise, partial: Partial) -> Block:
    if len(partial) == 1:
        return np.asarray(partial[0]).view(record_dtype(call))
    block = np.empty(partial[0].shape, record_dtype(call))
    for target, field in zip(_fields(block), partial, strict=True):
        target[...] = field
    return block


def merged_axes(call: Piecewise) -> tuple[int, ...]:
    """Until all are merged, a partial result keeps each reduced axis, with a length of one."""
    return tuple(axis if axis < call.place else axis + len(call.slots) for axis in call.reduced)


def missing_axes(call: Piecewise, name: str) -> tuple[int, ...]:
    """The axes that must be added to an input to line it up with the first input."""
    rank, own = len(call.inputs[call.first]), call.inputs[name]
    return () if len(own) == rank else tuple(axis for axis in range(rank) if axis not in own)


def _piece(call: Piecewise, blocks: Sequence[Block], block_info: Any) -> tuple[Piece, list[Any]]:
    """Returns the blocks as a piece, and the index in the whole array at which it starts."""
    named = zip(call.inputs, blocks, strict=True)
    piece = {name: np.asarray(block).squeeze(missing_axes(call, name)) for name, block in named}
    return piece, [start for start, _ in block_info[0]["array-location"]]


def reduce_whole(
    call: Piecewise, options: dict[str, Any], *blocks: Block, block_info: Any
) -> Block:
    """Calls ``segment_reduce`` on one chunk. The tuple of results is wrapped in an object array."""
    piece, origin = _piece(call, blocks, block_info)
    holder = np.empty((1,) * blocks[0].ndim, object)
    with restated(call.function, {name: call.for_input(name, origin, 0) for name in call.inputs}):
        holder[(0,) * holder.ndim] = segment_reduce(**options | piece)
    return holder


def pick(which: int, holder: Block) -> Any:
    return holder.item()[which]


def reduce_chunk(call: Piecewise, *blocks: Block, block_info: Any) -> Block:
    piece, origin = _piece(call, blocks, block_info)

    def in_whole(positions: Block) -> Any:
        """With several reduced axes, a chunk is not one run of the index order."""
        own = np.unravel_index(positions, [blocks[0].shape[axis] for axis in call.reduced])
        moved = [index + origin[axis] for index, axis in zip(own, call.reduced, strict=True)]
        return np.ravel_multi_index(moved, [block_info[0]["shape"][a] for a in call.reduced])

    partial = call.partial_of(piece, origin)
    if call.reduced and blocks[0].size > 0:
        call.move_positions(partial, in_whole)
    return np.expand_dims(_packed(call, partial), merged_axes(call))


def unchanged(block: Block, **_: Any) -> Block:
    return block


def merge(call: Piecewise, blocks: Any, axis: Sequence[int], keepdims: bool) -> Block:
    listed = flatten(blocks) if isinstance(blocks, list) else [blocks]
    first, *others = partials = [_fields(block.squeeze(tuple(axis))) for block in listed]
    # Where each chunk chose its own number of slots, they differ.
    counts = [partial[0].shape[call.slot_axis] for partial in partials]
    total = call.widened(first, max(counts))
    for later, count in zip(others, counts[1:], strict=True):
        call.merge(call.in_slots(total, 0, count), later)
    return np.expand_dims(_packed(call, total), tuple(axis) if keepdims else ())


def slots_needed(call: Piecewise, names: Sequence[str], *keys: Block) -> Block:
    (count,) = call.slots_for(dict(zip(names, keys, strict=True)))
    return np.full((1,) * keys[0].ndim, count)


def count_slots(call: Piecewise, block: Block) -> Block:
    return np.full((1,) * block.ndim, block.shape[call.slot_axis])


def widen(call: Piecewise, block: Block, count: Any) -> Block:
    return _packed(call, call.widened(_fields(block), int(count)))


def rows_above(call: Piecewise, block: Block) -> Block:
    return block[: call.rows_above].copy()  # A view would keep the whole chunk alive.


def carry(call: Piecewise, block: Block, from_next: Block, *, last: int, block_id: Any) -> Block:
    """Drops this chunk's extra rows, and merges in those of the next chunk, which belong here."""
    own = [field[call.rows_above :].copy() for field in _fields(block)]
    if block_id[0] != last:
        call.merge([field[-call.rows_above :] for field in own], _fields(from_next))
    return _packed(call, own)


def finish(call: Piecewise, which: int, block: Block) -> Any:
    return call.finish(_fields(block), which)
