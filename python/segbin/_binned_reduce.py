import math
from typing import Any

from segbin import _core
from segbin._arrays import has_items
from segbin._histogram import Range
from segbin._refusal import refusal
from segbin._route import needs_torch, route
from segbin._sample import as_coordinate, binnings_for, coordinates_of, grid_ids, is_coordinates
from segbin._segment_reduce import Reduce, check_several, segment_reduce
from segbin._types import Array, ArrayLike, DTypeLike


def bin_ids(x: ArrayLike, edges: ArrayLike, *, out: Array | None = None) -> Array:
    """Find the number of the bin that each value falls in, to use as a segment id or an index.

    As in ``histogram``, a bin includes its lower edge, and the last bin includes both edges.

    Args:
        x: The values, of any shape, as bools, integers, or floats of 16 bits or more.
        edges: The edges of the bins, one more than there are bins. They may repeat or be infinite,
            but must not decrease.
        out: An existing array to write the result to. It may be strided.

    Returns:
        An int64 array of ``x``'s shape. It holds -1 for a NaN and for a value outside all bins.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: ``edges`` does not have one axis, or it decreases or holds a NaN.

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
    """Compute a statistic of ``values`` for each bin of a histogram of ``x``.

    This is ``segment_reduce`` with the bins as segments. It has the same reductions and options,
    and gives the same results bit for bit. Points outside all bins are left out.

    Args:
        x: The ``N`` points to put into bins. It has the shape ``(N,)`` or ``(N, D)``, or is a
            sequence of ``D`` arrays of shape ``(N,)``.
        values: The values to reduce, with one entry for each point along ``axis``.
        reduce: The name of one of ``segment_reduce``'s reductions, or a tuple of names.
        bins: The number of equal bins, or their edges. It is read as by ``histogram`` if ``x`` has
            one axis, and as by ``histogramdd`` otherwise.
        range: The two ends of equal bins, read in the same way as ``bins``.
        axis: The axis of ``values`` that runs over the points.
        skip_nan: If true, leave out the NaNs and the masked or null elements of ``values``.
        mask: A bool or uint8 array that broadcasts to ``values``. Elements where it is zero are
            left out.
        fill: The result for an empty bin. The default depends on the reduction.
        ddof: For ``"var"`` and ``"std"``, the divisor is the count minus ``ddof``.
        q: For ``"quantile"``, a number from 0 to 1, or a sequence of them.
        dtype: The dtype of the result, for the reductions that offer a choice.
        precise: If true, combine floats in float64.
        exact: If true, compute a sum or a mean from the true sum, rounded once.
        out: An existing array to write the result of a single reduction to.

    Returns:
        The pair ``(result, edges)``. The result has an axis of bins for each dimension of ``x``, in
        the place of ``axis``, and is a tuple if ``reduce`` is one. ``edges`` is one array if ``x``
        has one axis, and otherwise a list with an array for each dimension.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, or the bins or an option are invalid.

    Example:
        >>> segbin.binned_reduce([0.1, 0.4, 1.5], [10, 20, 7], "mean", bins=[0, 1, 2, 3])
        (array([15.,  7., nan]), array([0, 1, 2, 3]))
    """
    function = "binned_reduce"
    if isinstance(reduce, tuple):
        check_several(function, reduce, out)
    if not is_coordinates(x):
        x = as_coordinate(function, "x", x)
    columns = coordinates_of(function, "x", x)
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
