"""The operators on files, a piece at a time."""

import contextlib
import math
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

import segbin
from segbin import _pieces
from segbin._cli import array_file, formats, messages, npy
from segbin._cli.array_file import ArrayFile, origin_of, shape_of
from segbin._cli.progress import Progress
from segbin._errors import positions_from
from segbin._pieces import Box, Shape, boxes, round_once

_SCRATCH_BYTES_PER_ID = 16
_STREAM_BUFFER_BYTES = 1 << 20  # Stays in the cache between being read and being counted.


def _walk(label: str, shape: Shape, element_bytes: float, *, fortran: bool) -> Iterator[Box]:
    with Progress(label, math.prod(shape)) as progress:
        for box in boxes(shape, int(array_file.PIECE_BYTES / element_bytes), fortran=fortran):
            yield box
            progress.advance(math.prod(shape_of(box)))


def _pieces_of(
    label: str, first: ArrayFile, *others: ArrayFile | None, totals: NDArray[Any] | None = None
) -> Iterator[tuple[Box, list[Any]]]:
    """Reads arrays of one shape together. ``totals`` has a row for each of their rows."""
    element_bytes: float = sum(a.dtype.itemsize for a in (first, *others) if a is not None)
    fortran = first.is_fortran
    if totals is not None and totals.ndim > 1 and totals.nbytes > array_file.PIECE_BYTES:
        # A call may copy all the totals that it adds to, so each piece keeps to a few rows.
        fortran = False
        row_bytes = min(totals.shape[-1] * totals.itemsize, array_file.PIECE_BYTES)
        element_bytes = max(element_bytes, row_bytes / max(first.shape[-1], 1))
    for box in _walk(label, first.shape, element_bytes, fortran=fortran):
        yield box, [None if a is None else a.read(box) for a in (first, *others)]


def _zeros(operation: str, shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    try:
        return np.zeros(shape, dtype)
    except (MemoryError, ValueError) as error:
        raise MemoryError(f"{operation}: cannot allocate {dtype} of shape {shape}") from error


def segment_sum(
    data: ArrayFile, ids: ArrayFile, num_segments: int, dtype: str | None, **options: Any
) -> NDArray[Any]:
    plan = _pieces.plan_segment_sum(data, ids, num_segments, dtype=dtype, **options)
    adds_in_float32 = plan.dtype.itemsize < plan.wide.itemsize and not options["precise"]
    totals = _zeros(
        "segment_sum", plan.shape, np.dtype("float32") if adds_in_float32 else plan.wide
    )
    id_bytes = ids.dtype.itemsize + _SCRATCH_BYTES_PER_ID
    if data.is_fortran:  # A piece has whole columns if the ids fit, and otherwise part of one.
        columns = array_file.PIECE_BYTES // max(ids.size * id_bytes, 1)
    else:
        columns = math.prod(data.shape[1:])
    element_bytes = data.dtype.itemsize + id_bytes / max(columns, 1)
    # Either order visits the rows of each column in index order, which fixes the bits.
    for box in _walk("summing", data.shape, element_bytes, fortran=data.is_fortran):
        out = totals[(slice(None), *box[1:])]
        with positions_from(origin_of(box)):
            segbin.segment_sum(
                data.read(box), ids.read(box[:1]), num_segments, out=out, accumulate=True, **options
            )
    return round_once(totals, plan.dtype)


def _bins_for_values(x: ArrayFile, mask: ArrayFile | None) -> int:
    largest = -1
    for _, (values, kept) in _pieces_of("scanning", x, mask):
        if kept is not None:  # The operator applies a mask ten times as fast as NumPy does.
            order: Any = "F" if x.is_fortran else "C"
            counts = segbin.bincount(
                values.ravel(order), mask=kept.ravel(order), out_of_range="drop"
            )
            largest = max(largest, len(counts) - 1)
        elif values.size > 0:
            largest = max(largest, int(values.max()))
    # The operator refuses a value whose bins cannot fit in memory, and names the remedy.
    return len(segbin.bincount([largest], out_of_range="drop"))


def bincount(
    x: ArrayFile, weights: ArrayFile | None, mask: ArrayFile | None, **options: Any
) -> NDArray[Any]:
    plan = _pieces.plan_bincount(x, weights, mask, **options)
    bins = plan.shape[-1]
    if options["length"] is None:
        bins = max(bins, _bins_for_values(x, mask))
    totals = _zeros("bincount", (*plan.shape[:-1], bins), plan.wide)
    for box, (values, addends, kept) in _pieces_of("counting", x, weights, mask, totals=totals):
        with positions_from(origin_of(box)):
            segbin.bincount(
                values,
                addends,
                length=options["length"],
                mask=kept,
                out=totals[box[:-1]],
                accumulate=True,
                out_of_range=options["out_of_range"],
            )
    return round_once(totals, plan.dtype)


@contextlib.contextmanager
def _reshaped(array: ArrayFile | None, shape: Shape) -> Iterator[ArrayFile | None]:
    """The same elements in row-major order, under another shape."""
    if array is None or array.shape == shape:
        yield array
    elif not array.is_fortran:
        yield replace(array, shape=shape)
    else:
        with tempfile.TemporaryFile() as copy:
            for box in _walk("reordering", array.shape, array.dtype.itemsize, fortran=False):
                copy.write(array.read(box).tobytes())
            copy.flush()
            yield ArrayFile(copy, array.dtype, shape)


def dense_bincount(
    input: ArrayFile, size: int, weights: ArrayFile | None, binary_output: bool
) -> NDArray[Any]:
    plan = _pieces.plan_dense_bincount(input, size, weights, binary_output)
    # An extra first row takes the negative values of row 0, which count nowhere.
    shape = (*(rows + 1 for rows in plan.shape[:-1]), size)
    totals = _zeros("dense_bincount", shape, plan.wide)
    with _reshaped(None if _pieces.is_integer(plan.wide) else weights, input.shape) as matched:
        for box, (values, addends) in _pieces_of("counting", input, matched, totals=totals):
            rows = tuple(slice(side.start, side.stop + 1) for side in box[:-1])
            _pieces.add_dense_counts(values, addends, totals[rows])
    if binary_output:
        np.minimum(totals, 1, out=totals)
    return round_once(totals[1:] if totals.ndim == 2 else totals, plan.dtype)


def exp_segsum(x: ArrayFile) -> NDArray[Any]:
    plan = _pieces.plan_exp_segsum(x)
    result = _zeros("exp_segsum", plan.shape, plan.dtype)
    length = x.shape[-1]
    matrix_bytes = max(length, 1) ** 2 * x.dtype.itemsize
    for box in _walk("computing", x.shape[:-1], matrix_bytes, fortran=False):
        segbin.exp_segsum(x.read((*box, slice(0, length))), out=result[box])
    return result


def _bytes_of(file: BinaryIO) -> Iterator[NDArray[np.uint8]]:
    """Maps what it can, which saves a copy, and reads the rest."""
    size = os.fstat(file.fileno()).st_size if array_file.is_regular(file) else 0
    # The files of /proc and /sys report a size of nothing or of one page, whatever they hold.
    if size > _STREAM_BUFFER_BYTES and (start := file.tell()) < size:
        array = ArrayFile(file, np.dtype(np.uint8), (size - start,), start)
        try:
            array.read((slice(0, 1),))
        except OSError:  # Some file systems cannot map.
            pass
        else:
            yield from (piece for _, (piece,) in _pieces_of("counting", array))
            file.seek(size)
    with Progress("counting", None) as progress:
        while data := file.read(_STREAM_BUFFER_BYTES):
            yield np.frombuffer(data, np.uint8)
            progress.advance(len(data))


def _note_container(name: str, start: bytes) -> None:
    if start.startswith(npy.MAGIC):
        messages.note(
            f"{name} is a .npy file, and its header is counted too; "
            "to count its elements, use segbin bincount"
        )
    elif (container := formats.container_of(start)) and not formats.is_named_raw(name):
        messages.note(f"{name} seems to be {container}; its bytes are counted as they are stored")


def byte_histogram(file: BinaryIO, mask: ArrayFile | None) -> NDArray[Any]:
    if mask is not None:
        segbin.byte_histogram(b"", _pieces.stand_in((0,), mask.dtype))
    counts, seen, first_bytes = np.zeros(256, np.int64), 0, b""
    with _reshaped(mask, (0 if mask is None else mask.size,)) as flat:
        for piece in _bytes_of(file):
            first_bytes += piece[: formats.START_BYTES - len(first_bytes)].tobytes()
            start, seen = seen, seen + piece.size
            if flat is not None and seen > flat.size:
                break
            kept = None if flat is None else flat.read((slice(start, seen),))
            segbin.byte_histogram(piece, kept, out=counts, accumulate=True)
    if mask is not None and seen != mask.size:
        raise ValueError(
            f"{mask.file.name}: must have an element for each byte of {file.name}, "
            f"but its {mask.size} are too {'few' if seen > mask.size else 'many'}"
        )
    _note_container(file.name, first_bytes)
    return counts


def compare(actual: ArrayFile, golden: ArrayFile, dtype: str | None) -> segbin.Comparison:
    first, second = _pieces.stand_ins(actual, golden)
    of_nothing = segbin.compare(first, second, dtype=dtype)
    if actual.size == 0:
        return of_nothing
    mere, worst = 0.0, []
    for box, (first, second) in _pieces_of("comparing", actual, golden):
        piece = segbin.compare(first, second, dtype=dtype)
        mere += piece.mere * (first.size / actual.size)
        pairs = zip(origin_of(box), piece.worst_index or (), strict=True)
        worst.append((piece.mare, tuple(start + index for start, index in pairs)))
    mare, index = min(worst, key=lambda found: (-found[0], found[1]))
    threshold = of_nothing.threshold
    passed = mere < threshold and mare < 10 * threshold if threshold else mare == 0
    return segbin.Comparison(mere, mare, threshold, passed, index)
