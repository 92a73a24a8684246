"""The operators on files, a piece at a time."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

import segbin
from segbin import _pieces
from segbin._boxes import Box, Shape, origin_of, steps_within
from segbin._cli import array_file, walk
from segbin._cli.array_file import ArrayFile
from segbin._pieces import Piece, Piecewise
from segbin._stand_ins import stand_in

_SCRATCH_BYTES = {"segment_ids": 16}
"""The scratch memory that a call needs for each element of an input."""


def results(function: str, arguments: dict[str, Any]) -> list[NDArray[Any]]:
    """Takes what ``_pieces.plan`` does, with an ``ArrayFile`` for each array."""
    call = _pieces.plan(function, arguments)
    shape = arguments[call.first].shape
    with contextlib.ExitStack() as stack:
        files = {
            name: stack.enter_context(
                walk.reshaped(arguments[name], call.for_input(name, shape, 1))
            )
            for name in call.inputs
        }
        partial = call.start(shape, _slots(call, files))
        for box, piece in _pieces_of(call, files):
            rows, *others = call.for_result(box, [slice(None)] * len(call.slots))
            if call.rows_above:
                rows = slice(rows.start, rows.stop + call.rows_above)
            position = 0
            for axis in call.reduced:
                position = position * shape[axis] + box[axis].start
            call.add([field[(rows, *others)] for field in partial], piece, origin_of(box), position)
    own_rows = [field[call.rows_above :] for field in partial]
    return [call.finish(own_rows, which) for which in range(len(call.dtypes))]


def _slots(call: Piecewise, files: dict[str, ArrayFile]) -> Shape:
    """The number of slots. If it depends on the keys, finding it takes a pass over them."""
    if not call.is_open:
        return call.slots
    first, *_ = keys = [files[name] for name in call.keys if name in files]
    element_bytes = sum(file.dtype.itemsize for file in keys)
    slots = call.slots
    for box in walk.over("scanning", first.shape, element_bytes, first.order):
        # The order of the elements does not matter here, and the file's own is the quickest.
        piece = {k: files[k].read(box).transpose(first.order) for k in call.keys if k in files}
        slots = max(slots, call.slots_for(piece))
    return slots


def _pieces_of(call: Piecewise, files: dict[str, ArrayFile]) -> Iterator[tuple[Box, Piece]]:
    shape, order = files[call.first].shape, files[call.first].order
    if call.is_ordered:
        # The reduced axes keep their row-major order, so that each piece is the next run of it.
        reduced = iter(call.reduced)
        order = [next(reduced) if axis in call.reduced else axis for axis in order]

    def bytes_of(steps: Shape) -> int:
        return sum(
            math.prod(call.for_input(name, steps, 1))
            * (file.dtype.itemsize + _SCRATCH_BYTES.get(name, 0))
            for name, file in files.items()
        )

    # The size of a broadcast input's piece depends on the box's shape, so shrink until all fit.
    limit = array_file.PIECE_BYTES
    while (
        limit > 1 and bytes_of(steps := steps_within(shape, limit, order)) > array_file.PIECE_BYTES
    ):
        limit = math.prod(steps) * array_file.PIECE_BYTES // bytes_of(steps)
    for box in walk.in_boxes("reducing" if call.is_ordered else "counting", shape, limit, order):
        yield box, {n: file.read(call.for_input(n, box, slice(0, 1))) for n, file in files.items()}


def exp_segsum(x: ArrayFile) -> NDArray[Any]:
    """Each piece gives whole matrices, so nothing merges."""
    dtype = segbin.exp_segsum(stand_in((0,) * len(x.shape), x.dtype)).dtype
    length = x.shape[-1]
    result: NDArray[Any] = _pieces.allocate("exp_segsum", (*x.shape, length), dtype)
    for box in walk.over("computing", x.shape[:-1], max(length, 1) ** 2 * x.dtype.itemsize):
        segbin.exp_segsum(x.read((*box, slice(0, length))), out=result[box])
    return result
