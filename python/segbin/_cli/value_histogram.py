"""A histogram of the values in an array file, a piece at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segbin import _counting, _edges, _sample
from segbin._cli import walk
from segbin._cli.array_file import ArrayFile

_FUNCTION = "histogram"


def _pieces(label: str, values: ArrayFile, mask: ArrayFile | None) -> Iterator[tuple[Any, Any]]:
    # The order of the elements does not matter, and the file's own is the quickest.
    for box in walk.over(label, values.shape, values.dtype.itemsize + 2, values.order):
        piece = values.read(box).transpose(values.order)
        yield piece, None if mask is None else mask.read(box).transpose(values.order)


def _extremes(values: ArrayFile, mask: ArrayFile | None) -> NDArray[Any]:
    found = [
        _sample.extremes_of(_FUNCTION, "file", piece if kept is None else piece[kept != 0])
        for piece, kept in _pieces("scanning", values, mask)
    ]
    found = [each for each in found if each.size > 0]
    if not np.isfinite(found).all():
        raise ValueError(f"{values.file.name}: holds NaNs or infinities; give --range LO HI")
    return _sample.extremes_of(_FUNCTION, "file", np.array(found))


def histogram(
    values: ArrayFile, mask: ArrayFile | None, bins: int, range: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Gives the counts and the edges. Without a range, it reads the values twice."""
    if mask is not None and (
        mask.shape != values.shape or mask.dtype.name not in ("bool", "uint8")
    ):
        raise ValueError(
            f"{mask.file.name}: must be bool or uint8 of shape {values.shape}, "
            f"got {mask.dtype.name} of shape {mask.shape}"
        )
    if not _edges.has_kernel(values.dtype):
        problem = f"must hold integers, bools or floats of 16 bits or more, got {values.dtype.name}"
        raise TypeError(f"{values.file.name}: {problem}")
    dtype = _edges.dtype_for_edges(values.dtype)
    binning = _edges.along_line(_FUNCTION, dtype, lambda: _extremes(values, mask), bins, range)
    counts = np.zeros(bins, np.int64)
    for piece, kept in _pieces("counting", values, mask):
        counts += _counting.count(_FUNCTION, [piece], [binning], None, mask=kept)
    return counts, binning.edges
