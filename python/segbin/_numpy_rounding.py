"""Where ``numpy.histogram`` with equal bins does not follow the edges that it returns.

It drops values by comparing them with the ends of the range, and not with the outer edges. It also
estimates each bin in the edges' dtype, and corrects that by one bin at most. Either shows only
where rounding is coarse: for float16, for integers past 2**53, or for bins a few floats wide.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def drops_at(edges: NDArray[Any], dtype: np.dtype[Any], low: Any, high: Any) -> bool:
    """Whether NumPy drops just those values of ``dtype`` that lie outside ``edges``."""

    def is_edge(end: Any, edge: Any) -> bool:
        if dtype.kind == "f":
            return bool(np.result_type(dtype, end).type(end) == edge)
        return float(end) == float(edge) and abs(float(end)) < 2**53

    return is_edge(low, edges[0]) and is_edge(high, edges[-1])


def _estimates_well(edges: NDArray[Any], low: Any, high: Any) -> bool:
    """Whether the few roundings in an estimate and in an edge must come to less than a bin."""
    dtypes = [getattr(each, "dtype", edges.dtype) for each in (edges, low, high)]
    coarsest = np.finfo(min((d for d in dtypes if d.kind == "f"), key=lambda d: d.itemsize))
    first, last = float(edges[0]), float(edges[-1])
    rounding = float(coarsest.eps) * (last - first + max(-first, last))
    return 8 * (rounding + float(coarsest.smallest_subnormal)) < (last - first) / (len(edges) - 1)


def _flipped(integers: NDArray[Any]) -> NDArray[Any]:
    """Turns the bits of floats into integers that sort as the floats do, and back."""
    flipped: NDArray[Any] = integers ^ (integers < 0) * integers.dtype.type(
        np.iinfo(integers.dtype).max
    )
    return flipped


def _bins_of(values: NDArray[Any], count: int, low: Any, high: Any) -> NDArray[Any]:
    """NumPy's bin for each value: -1 below the range, and ``count`` above it.

    A larger value never has a lower bin, so the histogram tells whose bin is whose.
    """
    counts = np.histogram(values, count, (low, high))[0]
    sizes = [np.sum(values < low), *counts, np.sum(values > high)]
    bins = np.empty(len(values), np.int64)
    bins[np.argsort(values)] = np.repeat(np.arange(-1, count + 1), sizes)
    return bins


def _search(dtype: np.dtype[Any], count: int, low: Any, high: Any) -> NDArray[np.float64]:
    """Finds by bisection the least value of ``dtype`` that reaches each bin but the first."""
    if dtype.kind == "f":
        ends = _flipped(np.array([-np.inf, np.inf], dtype).view(f"i{dtype.itemsize}"))
    else:
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)

    def value_at(places: NDArray[Any]) -> NDArray[Any]:
        return _flipped(places).view(dtype) if dtype.kind == "f" else places

    wanted = np.arange(1, count)
    first, last = (np.full(count - 1, end) for end in ends)
    for _ in range(8 * dtype.itemsize):
        middle = (first & last) + ((first ^ last) >> 1)
        reaches = _bins_of(value_at(middle), count, low, high) >= wanted
        first = np.where(reaches | (middle == last), first, middle + 1)
        last = np.where(reaches, middle, last)
    reaches = _bins_of(value_at(last), count, low, high) >= wanted
    return np.where(reaches, value_at(last).astype(np.float64), np.inf)


def moved_edges(
    edges: NDArray[Any], dtype: np.dtype[Any], low: Any, high: Any
) -> NDArray[np.float64] | None:
    """The inner edges by which NumPy counts values of ``dtype``, unless they are ``edges``' own."""
    if len(edges) == 2 or _estimates_well(edges, low, high):
        return None
    count = len(edges) - 1
    try:
        with np.errstate(all="ignore"):
            if dtype == edges.dtype:  # Try the first and the last value of each bin.
                lasts = np.nextafter(edges[1:-1], edges[0])
                probes = np.concatenate([edges, lasts])
                if (np.histogram(probes, count, (low, high))[0] == 2).all():
                    return None
            return _search(dtype, count, low, high)
    except (IndexError, OverflowError, ValueError):  # NumPy's estimate has left the table.
        return None
