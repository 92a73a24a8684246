"""Reproduces the cases in which ``numpy.histogram`` with equal bins disagrees with its own edges.

NumPy drops values by comparing them with the ends of the range, and not with the outer edges. It
also estimates each value's bin in the edges' dtype, and corrects that by at most one bin. Both
matter only where rounding is coarse: for float16, for integers past 2**53, and for bins that are a
few floats wide. There, this module finds other edges that give NumPy's counts.
"""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _drops_at(edge: Any, end: Any, dtype: np.dtype[Any]) -> bool:
    """Whether each value of ``dtype`` compares with ``end`` as it does with ``edge``."""
    if dtype.kind == "f":
        return bool(np.result_type(dtype, end).type(end) == edge)
    return float(end) == float(edge) and abs(float(end)) < 2**53


def _estimates_well(edges: NDArray[Any], low: Any, high: Any) -> bool:
    """Whether the rounding errors of NumPy's estimate and of an edge are surely less than a bin.

    Six of the roundings are each at most half an epsilon times the range's width, and three are at
    most half an epsilon times its larger end.
    """
    dtypes = [getattr(each, "dtype", edges.dtype) for each in (edges, low, high)]
    coarsest = np.finfo(min((d for d in dtypes if d.kind == "f"), key=lambda d: d.itemsize))
    first, last, count = float(edges[0]), float(edges[-1]), len(edges) - 1
    rounding = float(coarsest.eps) * (4 * (last - first) + 2 * max(-first, last))
    return rounding + count * float(coarsest.smallest_subnormal) < (last - first) / count


def _least_from(floats: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """For each float, the smallest value of ``dtype`` that is not below it, or else the largest."""
    floats = floats.astype(np.float64)
    if dtype.kind == "f":
        nearest = floats.astype(dtype)
        return np.where(nearest < floats, np.nextafter(nearest, dtype.type(np.inf)), nearest)
    limits = np.iinfo(dtype)
    whole = np.ceil(floats).clip(limits.min, None)
    # Past 2**53, the integers up to half way from the float before are rounded up to this one.
    half_gap = (whole - np.nextafter(whole, -np.inf)) // 2 * (whole > limits.min)
    least = (whole - 2 * half_gap).astype(dtype) + half_gap.astype(dtype)
    least += least < whole
    fits = whole - 2 * half_gap < limits.max + 1
    return np.asarray(np.where(fits, least, dtype.type(limits.max)))


def _kept_interval(dtype: np.dtype[Any], low: Any, high: Any) -> NDArray[Any]:
    """The least and the greatest value of ``dtype`` that NumPy keeps."""
    compared = np.array(
        [
            np.result_type(dtype, end).type(end) if dtype.kind == "f" else float(end)
            for end in (low, high)
        ],
        np.float64,
    )
    least, past = _least_from(np.array([compared[0], np.nextafter(compared[1], np.inf)]), dtype)
    if dtype.kind == "f":
        return np.array([least, np.nextafter(past, dtype.type(-np.inf))])
    limits = np.iinfo(dtype)
    ends = [
        int(low) if isinstance(low, Integral) else int(least),
        int(high) if isinstance(high, Integral) else int(past) - int(past > compared[1]),
    ]
    return np.array([min(max(end, limits.min), limits.max) for end in ends], dtype)


def _flipped(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Turns values of ``dtype`` into integers that sort as they do, and back."""
    if dtype.kind != "f":
        return array
    bits = array.view(f"i{dtype.itemsize}")
    flipped: NDArray[Any] = np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
    return flipped if array.dtype == dtype else flipped.view(dtype)


def _bins_of(values: NDArray[Any], count: int, low: Any, high: Any) -> NDArray[Any]:
    """The bin into which NumPy puts each value. All of them must be within the range.

    A larger value never has a lower bin, so the bins follow from the counts and the sorted order.
    """
    bins = np.empty(len(values), np.int64)
    counts = np.histogram(values, count, (low, high))[0]
    bins[np.argsort(values, kind="stable")] = np.repeat(np.arange(count), counts)
    return bins


def _follow_estimates(bounds: NDArray[Any], low: Any, high: Any) -> None:
    """Moves each inner bound, by bisection, to the smallest value that NumPy puts in its bin."""
    dtype, count = bounds.dtype, len(bounds) - 1

    def reaches(places: NDArray[Any], bins: NDArray[Any]) -> NDArray[Any]:
        return _bins_of(_flipped(places, dtype), count, low, high) >= bins

    places, bins = _flipped(bounds, dtype), np.arange(1, count)
    inner, is_least = places[1:-1], places[1:-1] == places[0]
    bins = bins[~reaches(inner, bins) | (reaches(inner - ~is_least, bins) & ~is_least)]
    first, last = np.full(len(bins), places[0]), np.full(len(bins), places[-1])
    while (is_open := first < last).any():
        middle = (first & last) + ((first ^ last) >> 1)
        is_enough = reaches(middle, bins)
        first = np.where(is_open & ~is_enough, middle + 1, first)
        last = np.where(is_enough, middle, last)
    bounds[bins] = _flipped(last, dtype)


def bounds_for(
    edges: NDArray[Any], dtype: np.dtype[Any], low: Any, high: Any
) -> NDArray[Any] | None:
    """The edges that give NumPy's counts when values of ``dtype`` are compared with them exactly.

    Returns None if ``edges`` already do so, if the last bin can hold no value, or if NumPy fails.
    """
    estimates_well = _estimates_well(edges, low, high)
    if estimates_well and _drops_at(edges[0], low, dtype) and _drops_at(edges[-1], high, dtype):
        return None
    with np.errstate(all="ignore"):
        least, greatest = _kept_interval(dtype, low, high)
        if least > greatest or greatest.astype(edges.dtype) < edges[-2]:
            return None
        bounds: NDArray[Any] = _least_from(edges, dtype).clip(least, greatest)
        bounds[0], bounds[-1] = least, greatest
        try:
            if not estimates_well:
                _follow_estimates(bounds, low, high)
        except (IndexError, OverflowError, ValueError):  # NumPy's estimate has left its table.
            return None
    return bounds
