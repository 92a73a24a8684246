"""The errors of an array of any size, shrunk to the size of a picture."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import segbin
from segbin._boxes import Shape

# A cell then covers at least two pixels each way, so that one bad element can be seen.
_MOST_ROWS, _MOST_COLUMNS = 192, 384


class ErrorMap:
    """The largest error in each cell. The last axis gives the columns, and the others the rows."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.rows, self.columns = math.prod(shape[:-1]), math.prod(shape[-1:])
        self.row_step = max(1, math.ceil(self.rows / _MOST_ROWS))
        self.column_step = max(1, math.ceil(self.columns / _MOST_COLUMNS))
        self.cells = np.zeros(
            (-(-self.rows // self.row_step), -(-self.columns // self.column_step))
        )

    def add(self, origin: Shape, errors: NDArray[np.float64]) -> None:
        """Adds the errors of a box that starts at ``origin`` and is not empty."""
        rows: NDArray[Any] = np.zeros(1, np.int64)
        for first, count, extent in zip(origin[:-1], errors.shape, self.shape, strict=False):
            rows = np.add.outer(rows * extent, np.arange(first, first + count)).ravel()
        errors = errors.reshape(len(rows), -1)
        first_cell, skipped = divmod(sum(origin[-1:]), self.column_step)
        starts = np.arange(-skipped, errors.shape[1], self.column_step).clip(min=0)
        largest = np.maximum.reduceat(errors, starts, axis=1)
        columns = self.cells[:, first_cell : first_cell + len(starts)]
        cell_rows = rows // self.row_step
        np.maximum(columns, segbin.segment_max(largest, cell_rows, len(columns)), out=columns)
