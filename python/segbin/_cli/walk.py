"""Goes through arrays in files a piece at a time, and shows the progress."""

import contextlib
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

from segbin._boxes import Box, Shape, boxes, shape_of
from segbin._cli import array_file
from segbin._cli.array_file import ArrayFile
from segbin._cli.progress import Progress


def in_boxes(
    label: str, shape: Shape, limit: int, order: Sequence[int] | None = None
) -> Iterator[Box]:
    with Progress(label, math.prod(shape)) as progress:
        for box in boxes(shape, limit, order):
            yield box
            progress.advance(math.prod(shape_of(box)))


def over(
    label: str, shape: Shape, element_bytes: int, order: Sequence[int] | None = None
) -> Iterator[Box]:
    """Boxes as large as a piece may be, if each element takes ``element_bytes`` of memory."""
    return in_boxes(label, shape, array_file.PIECE_BYTES // element_bytes, order)


@contextlib.contextmanager
def reshaped(array: ArrayFile, shape: Shape) -> Iterator[ArrayFile]:
    """The same elements in row-major order, under another shape."""
    if array.shape == shape or not array.is_fortran:
        yield replace(array, shape=shape)
        return
    with tempfile.TemporaryFile() as copy:
        for box in over("reordering", array.shape, array.dtype.itemsize):
            copy.write(array.read(box).tobytes())
        copy.flush()
        yield ArrayFile(copy, array.dtype, shape)
