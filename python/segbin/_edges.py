"""The edges that NumPy's histograms would use, worked out from the data's dtype and extremes."""

import contextlib
import math
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segbin import _numpy_rounding
from segbin._refusal import refusal
from segbin._route import is_tensor

FindExtremes: TypeAlias = Callable[[], NDArray[Any]]
"""Returns the data's minimum and maximum, or an empty array. It may have to read all the data."""

_BYTES_PER_EDGE = 48  # With NumPy's temporary arrays and the library's tables.
_MOST_BINS = 2**31 - 2


class Binning(NamedTuple):
    """How one coordinate is cut into bins.

    Attributes:
        edges: The edges that are returned to the user, as NumPy would return them.
        bounds: The edges that the kernels compare with. They differ from ``edges`` only where that
            is needed to get NumPy's counts.
    """

    edges: Any
    bounds: Any


class NoKernelError(TypeError):
    """The edges are valid for NumPy but not for the kernels, so a caller may fall back to NumPy."""


def has_kernel(dtype: np.dtype[Any]) -> bool:
    return (dtype.kind in "biuf" and dtype.itemsize <= 8) or dtype.name == "bfloat16"


def name_of(dtype: Any) -> str:
    """The name of a NumPy or torch dtype, such as ``float32``. A name is returned unchanged."""
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


@cache
def dtype_for_edges(dtype: Any) -> np.dtype[Any]:
    """The NumPy dtype to use in NumPy's rules for edges. ``dtype`` may be torch's."""
    name = name_of(dtype)
    return np.dtype({"bool": "uint8", "bfloat16": "float32"}.get(name, name))


@contextlib.contextmanager
def with_numpy_errors(
    function: str, argument: str | None = None, position: tuple[int] | None = None
) -> Iterator[None]:
    """Gives NumPy's errors segbin's fields. Their wording is kept, as programs may match it."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if hasattr(error, "function"):
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise refusal(kind, function, argument, str(error), position) from None


def _as_count(bins: Any) -> int | None:
    if isinstance(bins, (list, tuple, str)) or getattr(bins, "ndim", 0) > 0:
        return None
    try:
        return operator.index(bins)
    except TypeError:
        return None


def _require_room(function: str, counts: Sequence[int | None]) -> None:
    """Raises for too many bins before the edges are made, which could exhaust the memory."""
    sizes = [max(count or 1, 1) for count in counts]
    needed = 8 * math.prod(sizes) + _BYTES_PER_EDGE * sum(sizes)
    if needed < 64 << 20:
        return
    if max(sizes) > _MOST_BINS or needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        problem = f"asks for {' x '.join(map(str, sizes))} bins, which do not fit in memory"
        raise refusal(MemoryError, function, "bins", problem)


def _checked(function: str, edges: NDArray[Any], dtype: np.dtype[Any]) -> Binning:
    if not has_kernel(edges.dtype):
        problem = f"must give edges of bools, integers or floats up to 64 bits, got {edges.dtype}"
    elif edges.size == 0 or edges[0] != edges[0] or not (edges[:-1] <= edges[1:]).all():
        # Equal bins can fail this too, if they are narrower than the smallest float.
        problem = "must give at least one edge, and none that is NaN or falls"
    else:
        # NumPy compares uint64 with signed integers as floats.
        return Binning(edges, edges.astype(np.result_type(dtype_for_edges(edges.dtype), dtype)))
    raise refusal(NoKernelError, function, "bins", problem)


def _plain_range(function: str, range: Any, position: tuple[int] | None = None) -> Any:
    """Checks a range, and converts ends that are tensors or lazy arrays to NumPy scalars."""

    def plain(end: Any) -> Any:
        if is_tensor(end):
            return dtype_for_edges(end.dtype).type(end.item())
        return np.asarray(end)[()] if hasattr(end, "__array__") else end

    if range is None:
        return None
    with with_numpy_errors(function, "range", position):
        ends = tuple(range) if hasattr(range, "__iter__") else (range,)
        if len(ends) != 2:
            kind = ValueError if hasattr(range, "__iter__") else TypeError  # As in NumPy.
            raise kind(f"must have two ends, got {range}")
        return tuple(map(plain, ends))


def _equal(
    function: str, dtype: np.dtype[Any], count: int, extremes: NDArray[Any], range: Any
) -> Binning:
    with with_numpy_errors(function):
        edges = np.histogram_bin_edges(extremes, count, range)
    binning = _checked(function, edges, dtype)
    low, high = range if range is not None else extremes if extremes.size else (0, 1)
    if low == high:
        low, high = low - 0.5, high + 0.5
    bounds = _numpy_rounding.bounds_for(edges, dtype, low, high)
    return binning if bounds is None else Binning(edges, bounds)


@lru_cache(maxsize=32, typed=True)
def _remembered(function: str, dtype: np.dtype[Any], count: int, low: Any, high: Any) -> Binning:
    """Caches equal bins, since making the edges takes longer than counting thousands of values."""
    return _equal(function, dtype, count, np.empty(0, dtype), (low, high))


def along_line(
    function: str, dtype: np.dtype[Any], find_extremes: FindExtremes, bins: Any, range: Any
) -> Binning:
    """Makes bins as ``numpy.histogram`` does. ``bins`` must not be the name of an estimator."""
    count = _as_count(bins)
    if count is None:
        if is_tensor(bins):
            return Binning(bins, bins)
        with with_numpy_errors(function):
            return _checked(function, np.histogram_bin_edges(np.empty(0, dtype), bins), dtype)
    match range:
        # A cache could not tell an upper edge of 0.0 from one of -0.0.
        case (int() | float() as low, int() | float() as high) if count <= 4096 and high != 0:
            edges, bounds = _remembered(function, dtype, count, low, high)
            return Binning(edges.copy(), bounds)
    _require_room(function, [count])
    extremes = find_extremes() if range is None and count > 0 else np.empty(0)
    return _equal(function, dtype, count, extremes.astype(dtype), _plain_range(function, range))


def _one_of_grid(
    dtype: np.dtype[Any], find_extremes: FindExtremes, bins: Any, range: Any
) -> NDArray[Any]:
    count = _as_count(bins)
    if count is None:
        edges = np.asarray(bins)
        if edges.ndim == 0:
            kind = ValueError if bins < 1 else TypeError  # As in NumPy.
            raise kind(f"must be a positive integer or an array of edges, got {bins!r}")
        if edges.ndim > 1 or (edges[:-1] > edges[1:]).any():
            raise ValueError("must be a 1d array of monotonically increasing edges")
        return edges
    if count < 1:
        raise ValueError(f"must be positive, got {count}")
    found = find_extremes().astype(dtype) if range is None else range
    low, high = found if range is not None or found.size else (0, 1)
    if not (np.isfinite(low) and np.isfinite(high)):
        source = "autodetected" if range is None else "supplied"
        raise ValueError(f"cannot be equal, as the {source} range of [{low}, {high}] is not finite")
    if low > high:
        raise ValueError(f"has the range [{low}, {high}], but max must be larger than min")
    if low == high:
        low, high = low - 0.5, high + 0.5
    spaced: NDArray[Any] = np.linspace(low, high, count + 1)
    return spaced


def _for_each_dimension(function: str, name: str, given: Any, dimensions: int) -> list[Any]:
    """Returns an item for each dimension. A scalar ``given`` is repeated."""
    if not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0:
        return [given] * dimensions
    if len(given) != dimensions:
        problem = f"must have one entry for each of the {dimensions} dimensions, got {len(given)}"
        raise refusal(ValueError, function, name, problem)
    return list(given)


def along_grid(
    function: str, dtype: np.dtype[Any], finders: Sequence[FindExtremes], bins: Any, range: Any
) -> list[Binning]:
    """Makes bins as ``numpy.histogramdd`` does. ``dtype`` is common to all the coordinates."""
    all_bins = _for_each_dimension(function, "bins", bins, len(finders))
    ranges = _for_each_dimension(function, "range", range, len(finders))
    counts = [_as_count(each) for each in all_bins]
    _require_room(function, counts)
    binnings = []
    for i, each in enumerate(all_bins):
        if counts[i] is None and is_tensor(each):
            binnings.append(Binning(each, each))
            continue
        ends = None if counts[i] is None else _plain_range(function, ranges[i], (i,))
        with with_numpy_errors(function, "bins", (i,)):
            edges = _one_of_grid(dtype, finders[i], each, ends)
        if (
            {dtype.kind, edges.dtype.kind} == {"i", "u"}
            and np.result_type(dtype, edges).kind == "f"
            and abs(edges[-1:].astype(float)).max(initial=0) >= 2**53
        ):
            # NumPy then compares as floats, and with the last edge as integers too.
            problem = f"must be as signed as the values, {dtype}, where they pass 2**53"
            raise refusal(NoKernelError, function, "bins", problem, (i,))
        binnings.append(_checked(function, edges, dtype))
    return binnings
