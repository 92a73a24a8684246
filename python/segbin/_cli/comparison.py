"""Compares two files a piece at a time, and finds where they differ."""

from dataclasses import astuple, dataclass, replace

import numpy as np

import segbin
from segbin import _core
from segbin._boxes import Shape, boxes, origin_of
from segbin._cli import array_file, walk
from segbin._cli.array_file import ArrayFile
from segbin._cli.error_map import ErrorMap
from segbin._cli.error_ranges import ErrorRanges, Range
from segbin._stand_ins import have_one_shape, stand_ins


@dataclass(frozen=True)
class Findings:
    """The result of comparing two files.

    An element fails by itself if its error is at least ``bound``. ``ranges`` cover those elements.
    """

    whole: segbin.Comparison
    bound: float
    ranges: list[Range]

    @property
    def num_failing(self) -> int:
        return sum(each.count for each in self.ranges)


def compare(
    actual: ArrayFile, golden: ArrayFile, dtype: str | None, error_map: ErrorMap | None
) -> Findings:
    """Adds each element's error to ``error_map``, if there is one."""
    files = {"actual": actual, "golden": golden}
    whole = segbin.compare(**stand_ins(files, agree=have_one_shape(files)), dtype=dtype)
    bound, ranges, seen = _core.comparison_bound(astuple(whole)), ErrorRanges(actual.shape), 0
    element_bytes = actual.dtype.itemsize + golden.dtype.itemsize
    # An element needs 8 bytes for its error, its cell and each index, and as much for temporaries.
    examined_at_once = array_file.PIECE_BYTES // (16 * (len(actual.shape) + 2))
    for box in walk.over("comparing", actual.shape, element_bytes, actual.order):
        first, second = actual.read(box), golden.read(box)
        piece = segbin.compare(first, second, dtype=dtype)
        if piece.worst_index is None:
            continue
        piece = replace(piece, worst_index=_moved(piece.worst_index, origin_of(box)))
        merged = _core.merge_comparisons(astuple(whole), seen, astuple(piece), first.size)
        whole, seen = segbin.Comparison(*merged), seen + first.size
        if error_map is None and piece.mare < bound:
            continue
        for part in boxes(first.shape, examined_at_once):
            errors = _core.relative_errors(first[part], second[part])
            origin = _moved(origin_of(part), origin_of(box))
            ranges.add(origin, np.asarray(errors >= bound))
            if error_map is not None:
                error_map.add(origin, errors)
    return Findings(whole, bound, ranges.ranges())


def _moved(index: Shape, origin: Shape) -> Shape:
    return tuple(first + i for first, i in zip(origin, index, strict=True))
