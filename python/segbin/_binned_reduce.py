import math
from typing import Any

from segbin import _core
from segbin._arrays import has_items
from segbin._histogram import Range
from segbin._refusal import refusal
from segbin._route import needs_torch, route
from segbin._sample import as_coordinate, binnings_for, columns_of, grid_ids, is_coordinates
from segbin._segment_reduce import Reduce, check_several, segment_reduce
from segbin._types import Array, ArrayLike, DTypeLike


def bin_ids(x: ArrayLike, edges: ArrayLike, *, out: Array | None = None) -> Array:
    """Find the bin of each value, to use as a segment id or an index.

    A bin includes its lower edge, and the last bin its upper edge too, as in ``histogram``.

    Args:
        x: Bools, integers, or floats of 16 bits or more, of any shape.
        edges: They may repeat or be infinite, but not fall.
        out: Receives the result. It may be strided.

    Returns:
        ``out``, or a new int64 array of ``x``'s shape. A value in no bin, or a NaN, gets -1.

    Example:
        >>> segbin.bin_ids([0.5, 1.0, 2.0, 7.0], [0, 1, 2])
        array([ 0,  1,  1, -1])
    """
    return route(x, edges, out).bin_ids(x, edges, out)


def binned_reduce(
    x: ArrayLike,
    values: ArrayLike,
    reduce: Reduce | tuple[Reduce, ...] = "mean",
    bins: int | str | ArrayLike = 10,
    range: Range = None,
    *,
    axis: int = 0,
    skip_nan: bool = False,
    mask: ArrayLike | None = None,
    fill: float | None = None,
    ddof: float = 0,
    q: float | ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    exact: bool = False,
    out: Array | None = None,
) -> tuple[Any, Any]:
    """Reduce the values whose points fall in the same bin. Points in no bin are dropped.

    This is ``segment_reduce`` with bins for segments, and it has the same options and bits.

    Args:
        x: The points: of shape ``(N,)`` or ``(N, D)``, or a sequence of ``D`` coordinates.
        values: With ``N`` entries along ``axis``.
        reduce: A name of ``segment_reduce``'s, or a tuple of them.
        bins: As for ``histogram`` if ``x`` has one axis, and otherwise as for ``histogramdd``.
        range: Likewise.

    Returns:
        The result, or a tuple of results, with an axis of bins for each dimension in the place of
        ``axis``; and the edges, or a list of them unless ``x`` has one axis.

    Example:
        >>> segbin.binned_reduce([0.1, 0.4, 1.5], [10, 20, 7], "mean", bins=[0, 1, 2, 3])
        (array([15.,  7., nan]), array([0, 1, 2, 3]))
    """
    function = "binned_reduce"
    if isinstance(reduce, tuple):
        check_several(function, reduce, out)
    if not is_coordinates(x):
        x = as_coordinate(function, "x", x)
    columns = columns_of(function, "x", x)
    is_grid = is_coordinates(x) or x.ndim == 2
    binnings = binnings_for(function, "x", columns, bins, range, is_grid=is_grid, beside=values)
    bounds = [binning.bounds for binning in binnings]
    edges = [binning.edges for binning in binnings] if is_grid else binnings[0].edges
    if not needs_torch(*columns, *bounds, values, mask, out):
        options = (axis, skip_nan, mask, fill, ddof, q, dtype, precise, exact, out)
        return _core.reduce_bins(columns, bounds, values, reduce, *options), edges

    grid = [len(each) - 1 for each in bounds]
    if out is not None and len(grid) > 1:
        problem = "cannot be used with several dimensions where torch records or traces the call"
        raise refusal(ValueError, function, "out", problem)
    results = segment_reduce(
        values,
        grid_ids(columns, binnings),
        math.prod(grid),
        reduce,
        axis=axis,
        skip_nan=skip_nan,
        mask=mask,
        fill=fill,
        ddof=ddof,
        q=q,
        dtype=dtype,
        precise=precise,
        exact=exact,
        out=out,
        out_of_range="drop",
    )
    if len(grid) == 1:
        return results, edges

    def as_grid(result: Any, name: str) -> Any:
        # A sequence of quantiles has put an axis in front.
        place = axis + (axis >= 0 and name == "quantile" and has_items(q))
        return result.unflatten(place, grid)

    if isinstance(reduce, tuple):
        return tuple([as_grid(*pair) for pair in zip(results, reduce, strict=True)]), edges
    return as_grid(results, reduce), edges
