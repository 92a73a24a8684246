"""Results as text, for people and as JSON."""

import json
import math
import re
import shutil
import sys
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

_EIGHTHS = " ▏▎▍▌▋▊▉█"
_MOST_LINES = 256
_MOST_ELEMENTS = 200


def _is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def printable(text: str) -> str:
    """Escapes line breaks, terminal controls and undecodable bytes, as a file's name may hold."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def bar(share: float, width: int, stream: TextIO) -> str:
    if not (stream.encoding or "").lower().startswith("utf"):
        return "#" * round(share * width)
    whole, rest = divmod(round(share * width * 8), 8)
    return (_EIGHTHS[-1] * whole + _EIGHTHS[rest]).rstrip()


def fields(lines: Sequence[tuple[str, Any]]) -> str:
    """Names and values, in two columns."""
    width = max(len(name) for name, _ in lines)
    return "\n".join(f"{name:<{width}}  {value}" for name, value in lines)


def _number(value: Any) -> str:
    return str(value) if isinstance(value, int | np.integer) else f"{float(value):.9g}"


def _heading(array: NDArray[Any]) -> str:
    return f"{array.dtype.name}, shape {array.shape}"


def summary(array: NDArray[Any]) -> str:
    if array.size == 0:
        return _heading(array)
    with np.errstate(all="ignore"):
        figures = {"min": array.min(), "max": array.max(), "mean": array.mean(dtype=np.float64)}
    statistics = ", ".join(f"{name} {_number(value)}" for name, value in figures.items())
    # NumPy shortens each axis alone, which leaves too much of an array with many axes.
    shown = array.reshape(-1) if array.ndim > 3 and array.size > _MOST_ELEMENTS else array
    elements = np.array2string(shown, threshold=_MOST_ELEMENTS, max_line_width=100)
    return f"{_heading(array)}: {statistics}\n{elements}"


def merge_bins(counts: NDArray[Any], most: int, axis: int = -1) -> tuple[NDArray[Any], int]:
    """Sums neighbours until at most ``most`` are left, and says how many went into each."""
    step = max(1, math.ceil(counts.shape[axis] / most))
    if step == 1:
        return counts, step
    groups = np.split(counts, range(step, counts.shape[axis], step), axis)
    wide = np.int64 if _is_integer(counts.dtype) else np.float64
    with np.errstate(all="ignore"):
        return np.stack([group.sum(axis, wide) for group in groups], axis), step


def _intervals(edges: NDArray[Any]) -> list[str]:
    """Labels each bin, with the fewest digits (at least 6) that tell the edges apart."""
    for digits in range(6, 18):
        names = [f"{float(edge):.{digits}g}" for edge in edges]
        if len(set(names)) == len(names):
            break
    width = max(map(len, names))
    closings = ")" * (len(names) - 2) + "]"
    return [
        f"[{low:>{width}}, {high:>{width}}{closing}"
        for low, high, closing in zip(names, names[1:], closings, strict=False)
    ]


def _all_bins(counts: NDArray[Any], edges: NDArray[Any]) -> dict[str, Any]:
    """Maps each bin's interval to its count. Empty bins stay, to show the distribution's shape."""
    merged, step = merge_bins(
        counts, counts.size if counts.size <= _MOST_LINES else _MOST_LINES // 4
    )
    return dict(zip(_intervals(np.append(edges[:-1:step], edges[-1])), merged, strict=True))


def _occupied_bins(counts: NDArray[Any], *, of_bytes: bool) -> dict[str, Any]:
    """Maps the label of each nonzero bin to its count. If there are too many, bins are merged."""
    merged, step = counts, 1
    if np.count_nonzero(counts) > _MOST_LINES:
        merged, step = merge_bins(counts, _MOST_LINES // 4)

    def label(first: int) -> str:
        if of_bytes:
            return f"{first} 0x{first:02x} {chr(first) if 32 <= first < 127 else ' '}"
        return str(first) if step == 1 else f"{first}-{min(first + step, counts.size) - 1}"

    return {label(int(index) * step): merged[index] for index in np.flatnonzero(merged)}


def histogram(
    counts: NDArray[Any], *, of_bytes: bool = False, edges: NDArray[Any] | None = None
) -> str:
    """Lists the bins, with bars on a terminal. Without ``edges``, only those that are not zero."""
    if counts.ndim > 1:
        return summary(counts)
    bins = _occupied_bins(counts, of_bytes=of_bytes) if edges is None else _all_bins(counts, edges)
    with np.errstate(all="ignore"):
        total = counts.sum(dtype=object if _is_integer(counts.dtype) else np.float64)
    label_width = max(map(len, bins), default=0)
    value_width = max((len(_number(value)) for value in bins.values()), default=0)
    lines = [f"{k:>{label_width}}  {_number(v):>{value_width}}" for k, v in bins.items()]
    if sys.stdout.isatty():
        room = max(10, shutil.get_terminal_size().columns - label_width - value_width - 5)
        sizes = [abs(float(value)) if math.isfinite(value) else 0 for value in bins.values()]
        largest = max(sizes, default=0) or 1
        bars = (bar(size / largest, room, sys.stdout) for size in sizes)
        lines = [f"{line}  {drawn}".rstrip() for line, drawn in zip(lines, bars, strict=True)]
    heading = (
        f"{_heading(counts)}: total {_number(total)}, {np.count_nonzero(counts)} bins not zero"
    )
    return "\n".join([heading, *lines])


def as_json(fields: dict[str, Any]) -> str:
    """``fields`` must hold no text from the user, since the substitution below could change it."""
    # JSON has no numbers for these, so they become the strings that Python and JavaScript parse.
    return re.sub(r"NaN|-?Infinity", r'"\g<0>"', json.dumps(fields))


def as_python(array: NDArray[Any]) -> Any:
    """Converts an array to nested lists of Python numbers."""
    return (array if _is_integer(array.dtype) else array.astype(np.float64)).tolist()


def histogram_as_json(counts: NDArray[Any], edges: NDArray[Any] | None) -> str:
    found = {"dtype": counts.dtype.name, "shape": counts.shape, "counts": as_python(counts)}
    return as_json(found if edges is None else found | {"edges": as_python(edges)})
