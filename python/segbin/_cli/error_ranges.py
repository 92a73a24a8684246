"""Sums up where the failing elements of an array lie, as a few ranges of indices."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segbin._boxes import Shape

MOST_RANGES = 16

_MOST_CELLS = 1 << 16
_LEAST_GAIN = 1 / 16  # A cut must leave out this share of a range, or it only adds noise.


@dataclass(frozen=True)
class Range:
    """The smallest box around ``count`` failing elements."""

    start: Shape
    stop: Shape
    count: int

    @property
    def size(self) -> int:
        return math.prod(stop - start for start, stop in zip(self.start, self.stop, strict=True))


class ErrorRanges:
    """Keeps a range for each cell of a coarse grid, so that memory does not grow with the array.

    The shape alone fixes the grid, so the ranges do not depend on how the array is read.
    """

    def __init__(self, shape: Shape) -> None:
        cells, steps = list(shape), [1] * len(shape)
        while math.prod(cells) > _MOST_CELLS:
            axis = cells.index(max(cells))
            cells[axis], steps[axis] = -(-cells[axis] // 2), 2 * steps[axis]
        self._cells, self._steps = cells, steps
        self._counts = np.zeros(math.prod(cells), np.int64)
        self._starts = np.full((len(shape), math.prod(cells)), np.iinfo(np.int64).max)
        self._stops = np.zeros_like(self._starts)

    def add(self, origin: Shape, is_failing: NDArray[np.bool_]) -> None:
        found = np.argwhere(is_failing)
        indices = [found[:, axis] + first for axis, first in enumerate(origin)]
        cells = np.zeros(len(found), np.int64)
        for index, count, step in zip(indices, self._cells, self._steps, strict=True):
            cells = cells * count + index // step
        np.add.at(self._counts, cells, 1)
        for index, starts, stops in zip(indices, self._starts, self._stops, strict=True):
            np.minimum.at(starts, cells, index)
            np.maximum.at(stops, cells, index + 1)

    def ranges(self) -> list[Range]:
        """Returns ranges that cover every failing element and do not overlap.

        It starts with one range around all of them, and repeatedly makes the cut that excludes the
        most passing elements.
        """
        occupied = np.flatnonzero(self._counts)
        parts = [(occupied, *self._best_cut(occupied))] if occupied.size else []
        while 0 < len(parts) < MOST_RANGES:
            best = max(range(len(parts)), key=lambda i: parts[i][1])
            _, gain, halves = parts[best]
            if gain == 0:
                break
            parts[best : best + 1] = [(half, *self._best_cut(half)) for half in halves]
        return sorted((self._around(cells) for cells, _, _ in parts), key=lambda r: r.start)

    def _around(self, cells: NDArray[np.intp]) -> Range:
        start, stop = self._starts[:, cells].min(axis=1), self._stops[:, cells].max(axis=1)
        return Range(tuple(start.tolist()), tuple(stop.tolist()), int(self._counts[cells].sum()))

    def _growing_boxes(self, cells: NDArray[np.intp]) -> NDArray[np.int64]:
        """The starts and the stops of the boxes around the first cell, the first two, and so on."""
        starts = np.minimum.accumulate(self._starts[:, cells], axis=1)
        return np.stack([starts, np.maximum.accumulate(self._stops[:, cells], axis=1)])

    def _best_cut(self, cells: NDArray[np.intp]) -> tuple[int, list[NDArray[np.intp]]]:
        """Returns how many elements the best cut excludes, and the cells on either side of it."""
        size = self._around(cells).size
        best: tuple[int, list[NDArray[np.intp]]] = 0, []
        for axis in range(len(self._steps) if len(cells) > 1 else 0):
            ordered = cells[np.argsort(self._starts[axis, cells], kind="stable")]
            starts, stops = self._growing_boxes(ordered[:-1])
            later_starts, later_stops = self._growing_boxes(ordered[:0:-1])[..., ::-1]
            gains = size - (stops - starts).prod(axis=0) - (later_stops - later_starts).prod(axis=0)
            gains[stops[axis] > later_starts[axis]] = 0
            last = int(gains.argmax())
            if gains[last] > best[0] and gains[last] >= _LEAST_GAIN * size:
                best = int(gains[last]), np.split(ordered, [last + 1])
        return best
