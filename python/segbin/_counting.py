"""Counts points into known bins. Shared by the histograms of arrays, Dask chunks and files."""

import math
import sys
from typing import Any

from segbin import _core
from segbin._bincount import bincount
from segbin._edges import Binning, name_of
from segbin._route import needs_torch
from segbin._sample import cast, grid_ids
from segbin._types import Axis


def count(
    function: str,
    columns: list[Any],
    binnings: list[Binning],
    weights: Any,
    axis: Axis = None,
    dtype: str | None = None,
    mask: Any = None,
    exact: bool = False,
) -> Any:
    """Returns counts with the other axes first and the bins last. Options are ``bincount``'s."""
    bounds = [binning.bounds for binning in binnings]
    if not needs_torch(*columns, *bounds, weights):
        return _core.count_bins(function, columns, bounds, weights, mask, axis, dtype, exact)
    grid = [len(each) - 1 for each in bounds]
    ids = grid_ids(columns, binnings)
    known = dtype and getattr(sys.modules["torch"], dtype)  # Dynamo cannot look a name up.
    options: dict[str, Any] = {"length": math.prod(grid), "dtype": known, "out_of_range": "drop"}
    if ids.ndim == 0:
        ids, weights = ids[None], None if weights is None else weights[None]
    counts = bincount(ids, weights, axis=axis, mask=mask, exact=exact, **options)
    return counts.reshape((*counts.shape[:-1], *grid))


def as_density(counts: Any, binnings: list[Binning]) -> Any:
    """Divides by the bins' sizes and then by the total. NumPy's order gives NumPy's rounding."""
    rank = len(binnings)
    total = counts.sum(tuple(range(-rank, 0)), keepdims=True)
    for i, (edges, _) in enumerate(binnings):
        if name_of(edges.dtype) in ("bool", "uint16", "uint32"):  # Not all have a subtraction.
            edges = cast(edges, "int64")
        widths = cast(edges[1:] - edges[:-1], "float64")
        counts = counts / widths[(slice(None), *[None] * (rank - 1 - i))]
    return counts / total
