"""Replacements for NumPy's three histograms."""

import warnings
from typing import Any, TypeAlias

import numpy as np

from segbin import _counting, _edges
from segbin._refusal import refusal
from segbin._route import has_tensor, is_tensor
from segbin._sample import as_array, as_coordinate, binnings_for, cast, coordinates_of, has_length
from segbin._types import Array, ArrayLike, Axis

Range: TypeAlias = Any
"""The two ends of equal bins, or None for the data's extremes. A grid has one for each axis."""

_MOST_DIMENSIONS = 16


def _overrides_numpy(*arguments: Any) -> bool:
    """Whether an argument overrides NumPy's functions, as a quantity with units does."""
    for value in arguments:
        if value is None or type(value) in (np.ndarray, int, float, str) or is_tensor(value):
            continue
        if isinstance(value, (list, tuple)):
            if len(value) <= _MOST_DIMENSIONS and _overrides_numpy(*value):
                return True
        elif hasattr(value, "__array_function__") and not hasattr(value, "__dask_graph__"):
            own = type(value).__array_function__
            if own is not np.ndarray.__array_function__ and not hasattr(
                value, "__cuda_array_interface__"
            ):
                return True
    return False


def _options(bins: Any, range: Range, density: bool | None, weights: Any) -> dict[str, Any]:
    """Only the options that were set, as a class that overrides NumPy may not accept the others."""
    given = {"bins": bins, "range": range, "density": density or None, "weights": weights}
    if type(bins) is int and bins == 10:
        del given["bins"]
    return {name: value for name, value in given.items() if value is not None}


def _lacks_kernel(*arrays: Any) -> bool:
    """Whether NumPy must make the histogram. Never for tensors, which get the library's error."""
    if has_tensor(*arrays):
        return False
    return not all(
        a is None or (_edges.has_kernel(a.dtype) and a.ndim <= _MOST_DIMENSIONS) for a in arrays
    )


def require_weights_like(function: str, name: str, weights: Any, shape: Any) -> None:
    if weights is not None and weights.shape != shape:
        problem = f"must have the same shape as {name}, {tuple(shape)}, got {tuple(weights.shape)}"
        raise refusal(ValueError, function, "weights", problem)


def histogram(
    a: ArrayLike,
    bins: int | str | ArrayLike = 10,
    range: Range = None,
    density: bool | None = False,
    weights: ArrayLike | None = None,
    *,
    axis: Axis = None,
    exact: bool = False,
) -> tuple[Array, Array]:
    """Count the values that fall in each bin. It is a faster replacement for ``numpy.histogram``.

    The edges, counts and dtypes are the same as NumPy's. A bin includes its lower edge, and the
    last bin includes both edges. NaNs and values outside all bins are not counted. Dtypes that
    segbin does not support, such as datetimes and complex weights, are passed on to NumPy.

    Args:
        a: The values, of any shape.
        bins: The number of equal bins, or their edges, or the name of one of the estimators of
            ``numpy.histogram_bin_edges``, such as ``"auto"``. Edges may repeat or be infinite, but
            must not decrease.
        range: The lower and upper end of equal bins. The default is the minimum and maximum of all
            of ``a``, which takes one more pass over it.
        density: If true, divide each count by its bin's width and by the total count.
        weights: A number for each element of ``a``, to add instead of 1. Floats are summed in
            float64 and rounded once.
        axis: The axis or axes to count along, or None for all of them. Each index of the other
            axes gets its own histogram, over the same edges.
        exact: If true, round the true sum of float weights once, so that the result does not
            depend on their order.

    Returns:
        The pair ``(counts, edges)``. The last axis of ``counts`` runs over the bins. Unless
        ``density`` is true, its dtype is int64, or that of ``weights`` if they are given.

    Raises:
        TypeError: An argument has a type that NumPy would refuse too, or an array has masked
            elements or null integers.
        ValueError: The shapes do not match, the edges decrease, or the range is not finite.
        MemoryError: The bins would not fit in memory.

    Example:
        >>> segbin.histogram([0.5, 1.0, 2.0, 7.0], bins=2, range=(0, 2))
        (array([1, 2]), array([0., 1., 2.]))
        >>> segbin.histogram([[1, 2, 9], [5, 5, 5]], bins=[0, 3, 10], axis=1)[0]
        array([[2, 1],
               [0, 3]])
    """
    function = "histogram"
    may_pass_on = axis is None and exact is False  # NumPy has neither option.
    if may_pass_on and _overrides_numpy(a, bins, weights):
        return np.histogram(a, **_options(bins, range, density, weights))
    a = as_coordinate(function, "a", a)
    weights = None if weights is None else as_array(function, "weights", weights)
    require_weights_like(function, "a", weights, a.shape)
    if isinstance(bins, str) and weights is not None:
        problem = f"cannot be estimated by {bins!r}, which is not supported for weighted data"
        raise refusal(TypeError, function, "bins", problem)
    if may_pass_on and _lacks_kernel(a, weights):
        return np.histogram(a, bins, range, density=density, weights=weights)
    try:
        binnings = binnings_for(function, "a", [a], bins, range, is_grid=False, beside=weights)
    except _edges.NoKernelError:
        if not may_pass_on or has_tensor(a, weights):
            raise
        return np.histogram(a, bins, range, density=density, weights=weights)
    if not is_tensor(a) and a.dtype.kind == "b":
        warnings.warn("Converting input from bool to uint8, as NumPy does", RuntimeWarning, 2)
    counts = _counting.count(function, [a], binnings, weights, axis, exact=exact)
    if weights is not None:
        counts = cast(counts, weights.dtype)
    return _counting.as_density(counts, binnings) if density else counts, binnings[0].edges


def _of_grid(
    function: str, name: str, sample: Any, bins: Any, range: Range, density: Any, weights: Any
) -> tuple[Array, list[Array]]:
    columns = coordinates_of(function, name, sample)
    weights = None if weights is None else as_array(function, "weights", weights)
    require_weights_like(function, "a coordinate", weights, columns[0].shape)
    for_torch = has_tensor(*columns, weights)
    if for_torch or not (_lacks_kernel(*columns, weights) or len(columns) > _MOST_DIMENSIONS):
        try:
            binnings = binnings_for(
                function, name, columns, bins, range, is_grid=True, beside=weights
            )
        except _edges.NoKernelError:
            if for_torch:
                raise
        else:
            counts = _counting.count(function, columns, binnings, weights, dtype="float64")
            edges = [binning.edges for binning in binnings]
            return _counting.as_density(counts, binnings) if density else counts, edges
    counts, by_numpy = np.histogramdd(columns, bins, range, density=density, weights=weights)
    return counts, list(by_numpy)


def histogramdd(
    sample: ArrayLike,
    bins: int | ArrayLike = 10,
    range: Range = None,
    density: bool | None = False,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """Count the points that fall in each cell of a grid, as ``numpy.histogramdd`` does.

    Args:
        sample: ``N`` points of ``D`` dimensions, as an array of shape ``(N, D)`` or as a sequence
            of ``D`` arrays of shape ``(N,)``.
        bins: The number of equal bins in every dimension, or a sequence with a number or an array
            of edges for each dimension.
        range: For each dimension, the lower and upper end of its equal bins, or None to use the
            minimum and maximum of the data.
        density: If true, divide each count by its cell's volume and by the total count.
        weights: A number for each point, to add instead of 1. They are summed in float64.

    Returns:
        The pair ``(counts, edges)``. ``counts`` is float64 and has an axis for each dimension.
        ``edges`` is a list with the edges of each dimension.

    Raises:
        TypeError: An argument has a type that NumPy would refuse too, or an array has masked
            elements or null integers.
        ValueError: The shapes do not match, the edges decrease, or the range is not finite.
        MemoryError: The bins would not fit in memory.

    Example:
        >>> points = np.array([[0.0, 0.0], [0.2, 0.9], [1.0, 1.0]])
        >>> segbin.histogramdd(points, bins=2)[0]
        array([[1., 1.],
               [0., 1.]])
    """
    if _overrides_numpy(sample, bins, weights):
        counts, edges = np.histogramdd(sample, **_options(bins, range, density, weights))
        return counts, edges  # type: ignore[return-value]
    return _of_grid("histogramdd", "sample", sample, bins, range, density, weights)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: int | ArrayLike = 10,
    range: Range = None,
    density: bool | None = False,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Count the points that fall in each cell of a 2-D grid, as ``numpy.histogram2d`` does.

    Args:
        x: The first coordinate of each point, of shape ``(N,)``.
        y: The second coordinate of each point, of shape ``(N,)``.
        bins: The number of equal bins, or an array of edges, for both dimensions. A pair gives a
            number or edges for each dimension separately.
        range: The ends of equal bins, as ``((x_min, x_max), (y_min, y_max))``. The default is the
            minimum and maximum of the data.
        density: If true, divide each count by its cell's area and by the total count.
        weights: A number for each point, to add instead of 1. They are summed in float64.

    Returns:
        The tuple ``(counts, x_edges, y_edges)``. ``counts`` is float64, indexed ``[x, y]``.

    Raises:
        TypeError: An argument has a type that NumPy would refuse too, or an array has masked
            elements or null integers.
        ValueError: The shapes do not match, the edges decrease, or the range is not finite.
        MemoryError: The bins would not fit in memory.

    Example:
        >>> segbin.histogram2d([0.5, 0.5, 1.5], [0.5, 1.5, 1.5], bins=[0, 1, 2])[0]
        array([[1., 1.],
               [0., 1.]])
    """
    function = "histogram2d"
    if _overrides_numpy(x, y, bins, weights):
        return np.histogram2d(x, y, **_options(bins, range, density, weights))
    x, y = as_coordinate(function, "x", x), as_coordinate(function, "y", y)
    if x.ndim != 1 or x.shape != y.shape:
        shapes = f"{tuple(x.shape)} and {tuple(y.shape)}"
        problem = f"x and y must have the same length, and one axis; got shapes {shapes}"
        raise refusal(TypeError if 0 in (x.ndim, y.ndim) else ValueError, function, None, problem)
    given: Any = bins
    if has_length(given) and len(given) not in (1, 2):
        given = [given, given]
    counts, (x_edges, y_edges) = _of_grid(function, "x", [x, y], given, range, density, weights)
    return counts, x_edges, y_edges
