"""Histograms: each chunk is counted over the same edges, and the counts are added in a tree."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from segbin import _core, _counting, _edges
from segbin._edges import Binning
from segbin._errors import restated
from segbin._histogram import Range, require_weights_like
from segbin._refusal import refusal
from segbin._sample import common_dtype, grid_ids, is_coordinates
from segbin._shapes import axes_of
from segbin._types import ArrayLike, Axis
from segbin.dask import _chunks
from segbin.dask._operators import bincount


def _refuse_to_read(function: str) -> NDArray[Any]:
    problem = "must be given unless bins gives the edges, as finding it would compute the data"
    raise refusal(ValueError, function, "range", problem)


def _count_chunk(
    function: str, binnings: list[Binning], axes: list[int], dtype: str, *blocks: Any
) -> Any:
    columns, weights = list(blocks[: len(binnings)]), (*blocks[len(binnings) :], None)[0]
    counts = _counting.count(function, columns, binnings, weights, tuple(axes), dtype)
    return np.expand_dims(counts, axes)


def _total(
    function: str, columns: list[Any], binnings: list[Binning], weights: Any, axis: Axis, dtype: str
) -> Any:
    arrays = columns if weights is None else [*columns, weights]
    first = next((array for array in arrays if isinstance(array, da.Array)), arrays[0])
    rank, grid = first.ndim, [len(binning.edges) - 1 for binning in binnings]
    # The library checks the dtypes and the axes, on no elements.
    empty = [np.empty((0,) * rank or (), array.dtype) for array in arrays]
    _counting.count(
        function, empty[: len(columns)], binnings, (*empty[len(columns) :], None)[0], axis
    )
    axes = axes_of(_core.to_axes(function, "axis", axis), rank)

    chunks = _chunks.bounded_except(_chunks.chunks_of(first), axes, 8 * int(np.prod(grid)))
    arrays = [_chunks.cut(array, chunks) for array in arrays]
    partials = [(1,) * len(each) if i in axes else each for i, each in enumerate(arrays[0].chunks)]
    counts = _chunks.map_chunks(
        partial(_count_chunk, function, binnings, axes, dtype),
        *arrays,
        dtype=dtype,
        chunks=[*partials, *((size,) for size in grid)],
        new_axis=list(range(rank, rank + len(grid))),
    )
    return counts.sum(tuple(axes)) if axes else counts


def _exact_total(a: Any, binnings: list[Binning], weights: Any, axis: Axis) -> Any:
    """Stores each chunk's bin ids and calls ``bincount``, which can merge exact sums."""
    a = da.asarray(a)
    ids = _chunks.map_chunks(
        lambda block: grid_ids([block], binnings), a, dtype=np.int64, chunks=a.chunks
    )
    with restated("histogram", {}):
        return bincount(
            ids,
            weights,
            axis=axis,
            length=len(binnings[0].edges) - 1,
            exact=True,
            out_of_range="drop",
        )


def _as_weights(function: str, name: str, weights: Any, values: Any) -> Any:
    if weights is None:
        return None
    weights = _chunks.as_array(function, "weights", weights, "any")
    require_weights_like(
        function, name, _chunks.described(weights), _chunks.described(values).shape
    )
    return weights


def histogram(
    a: ArrayLike,
    bins: int | str | ArrayLike = 10,
    range: Range = None,
    density: bool | None = False,
    weights: ArrayLike | None = None,
    *,
    axis: Axis = None,
    exact: bool = False,
) -> tuple[da.Array, NDArray[Any]]:
    """Count the values of a Dask array that fall in each bin.

    The parameters are those of ``segbin.histogram``. The edges must be known without computing the
    data, so ``bins`` must be the edges, or a number together with ``range``.

    Returns:
        The pair ``(counts, edges)``. ``counts`` is a Dask array, and ``edges`` is a NumPy array.

    Raises:
        ValueError: ``bins`` is the name of an estimator, or is a number and ``range`` is None.
    """
    function = "histogram"
    a = _chunks.as_array(function, "a", a, "any")
    weights = _as_weights(function, "a", weights, a)
    if isinstance(bins, str):
        problem = f"must be a number or edges, as {bins!r} would compute the data"
        raise refusal(ValueError, function, "bins", problem)
    dtype, find = common_dtype(function, "a", [a]), partial(_refuse_to_read, function)
    binnings = [_edges.along_line(function, dtype, find, bins, range)]
    has_floats = weights is not None and weights.dtype.kind not in "biu"
    if _core.to_flag(function, "exact", exact) and has_floats:
        counts = _exact_total(a, binnings, weights, axis)
    else:
        counts = _total(
            function, [a], binnings, weights, axis, "float64" if has_floats else "int64"
        )
    counts = counts if weights is None else counts.astype(weights.dtype.newbyteorder("="))
    return _counting.as_density(counts, binnings) if density else counts, binnings[0].edges


def histogramdd(
    sample: ArrayLike,
    bins: int | ArrayLike = 10,
    range: Range = None,
    density: bool | None = False,
    weights: ArrayLike | None = None,
) -> tuple[da.Array, list[NDArray[Any]]]:
    """Count the points of a Dask array that fall in each cell of a grid.

    The parameters are those of ``segbin.histogramdd``. The edges must be known without computing
    the data, so each dimension needs either its edges or a range.

    Returns:
        The pair ``(counts, edges)``. ``counts`` is a Dask array, and ``edges`` is a list of NumPy
        arrays.

    Raises:
        ValueError: A dimension has neither edges nor a range.
    """
    function = "histogramdd"
    if is_coordinates(sample):
        columns = [_chunks.as_array(function, "sample", each, "any") for each in sample]
    else:
        table = _chunks.as_array(function, "sample", sample, "any")
        columns = list(table.T) if table.ndim == 2 else [table]
    shapes = {_chunks.described(column).shape for column in columns}
    if len(shapes) != 1 or columns[0].ndim != 1:
        problem = "must have shape (N,) or (N, D), or be a sequence of D arrays of shape (N,)"
        raise refusal(ValueError, function, "sample", problem)
    weights = _as_weights(function, "a coordinate", weights, columns[0])
    finders = [partial(_refuse_to_read, function)] * len(columns)
    dtype = common_dtype(function, "sample", columns)
    binnings = _edges.along_grid(function, dtype, finders, bins, range)
    counts = _total(function, columns, binnings, weights, None, "float64")
    edges = [binning.edges for binning in binnings]
    return _counting.as_density(counts, binnings) if density else counts, edges
