"""What it takes to compute an operator from pieces of its input, as for files and Dask arrays.

Each ``plan_`` function checks a whole call before any data is read. It does so by running the
operator on stand-ins, so that the rules and their messages stay the operator's own.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import segbin

Shape = tuple[int, ...]
Box = tuple[slice, ...]

_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(np.float64)
_ROUNDED_AT_ONCE = 1 << 16  # Elements, so that the temporaries stay in the cache.
_SEARCHED_AT_ONCE = 1 << 20  # Elements, enough to hide the cost of a task.


class Described(Protocol):
    """An array whose elements need not be at hand."""

    @property
    def shape(self) -> Shape: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


@dataclass(frozen=True)
class Plan:
    """A result's shape and dtype, and the dtype in which its pieces add up."""

    shape: Shape
    dtype: np.dtype[Any]
    wide: np.dtype[Any]


def stand_in(shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros that take no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def stand_ins(*arrays: Described | None, agree: bool | None = None, extent: int = 0) -> list[Any]:
    """Tiny arrays of the same ranks and dtypes, if the shapes agree: by default, if they are equal.

    Otherwise they have the true shapes, which the operator refuses before it starts any work.
    """
    if agree is None:
        agree = len({array.shape for array in arrays if array is not None}) == 1
    return [
        None if a is None else stand_in((extent,) * len(a.shape) if agree else a.shape, a.dtype)
        for a in arrays
    ]


def is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def plan_segment_sum(data: Described, ids: Described, num_segments: Any, **options: Any) -> Plan:
    rows, row_ids = stand_ins(data, ids, agree=ids.shape == data.shape[:1])
    result = segbin.segment_sum(rows, row_ids, num_segments, **options)
    wide = result.dtype if is_integer(result.dtype) else _FLOAT64
    return Plan((len(result), *data.shape[1:]), result.dtype, wide)


def plan_bincount(
    x: Described, weights: Described | None, mask: Described | None, **options: Any
) -> Plan:
    """Without ``length``, the last axis is only the least that it can be."""
    values, addends, kept = stand_ins(x, weights, mask)
    result = segbin.bincount(values, addends, mask=kept, **options)
    wide = _INT64 if weights is None or is_integer(weights.dtype) else _FLOAT64
    return Plan((*x.shape[:-1], result.shape[-1]), result.dtype, wide)


def plan_dense_bincount(
    input: Described, size: Any, weights: Described | None, binary_output: bool
) -> Plan:
    """The weights are to be read only if the pieces add up in floats."""
    weight_count = 0 if weights is None else math.prod(weights.shape)
    agree = weight_count in (0, math.prod(input.shape))
    values, addends = stand_ins(input, weights, agree=agree, extent=1)
    result = segbin.dense_bincount(values, size, addends, binary_output=binary_output)
    wide = _FLOAT64 if weight_count > 0 and not binary_output else _INT64
    return Plan((*input.shape[:-1], result.shape[-1]), result.dtype, wide)


def plan_exp_segsum(x: Described) -> Plan:
    dtype = segbin.exp_segsum(*stand_ins(x)).dtype
    return Plan((*x.shape, x.shape[-1]), dtype, dtype)


def add_dense_counts(
    values: NDArray[Any], weights: NDArray[Any] | None, totals: NDArray[Any]
) -> None:
    """Adds a piece of ``dense_bincount``'s input to ``totals``.

    For 2-D values, ``totals`` starts one row earlier, as negative values count in the row above.
    """
    options: dict[str, Any] = {"accumulate": True, "out_of_range": "drop"}
    if values.ndim == 1:
        segbin.bincount(values, weights, out=totals, **options)
        return
    # If every value is counted, none is negative. A small table tells that sooner than a search.
    can_tally = weights is None and 4 * totals.size < values.size
    tally_if_all_count = totals.sum() + values.size if can_tally else None
    segbin.bincount(values, weights, out=totals[1:], **options)
    if can_tally and totals.sum() == tally_if_all_count:
        return
    for box, flipped in _flipped_where_negative(values, max(_SEARCHED_AT_ONCE, 4 * totals.size)):
        # Bin v + size is bin ~v from the end, and ~v is negative for the values counted above.
        addends = None if weights is None else weights[box]
        segbin.bincount(flipped, addends, out=totals[box[0], ::-1], **options)


def _flipped_where_negative(values: NDArray[Any], limit: int) -> Iterator[tuple[Box, NDArray[Any]]]:
    """Gives ``~values[box]`` for each box of at most ``limit`` elements that has a negative one."""

    def flipped(box: Box) -> NDArray[Any] | None:
        return ~values[box] if values[box].min(initial=0) < 0 else None

    parts = list(boxes(values.shape, limit))
    # On one thread, NumPy searches more slowly than the operator counts.
    with ThreadPoolExecutor(segbin.get_num_threads()) as threads:
        for box, found in zip(parts, threads.map(flipped, parts), strict=True):
            if found is not None:
                yield box, found


def steps_within(extents: Sequence[int], limit: int) -> list[int]:
    """The extents of a box of at most ``limit`` elements, filled from the last axis."""
    steps: list[int] = []
    for extent in reversed(extents):
        steps.insert(0, max(1, min(extent, limit)))
        limit //= steps[0]
    return steps


def boxes(shape: Shape, limit: int, *, fortran: bool = False) -> Iterator[Box]:
    """Cuts an array into boxes of at most ``limit`` elements, each contiguous, in storage order."""
    if fortran:
        yield from (box[::-1] for box in boxes(shape[::-1], limit))
    elif 0 in shape:
        yield tuple(slice(0, extent) for extent in shape)
    else:
        yield from itertools.product(
            *(
                [slice(start, min(start + step, extent)) for start in range(0, extent, step)]
                for extent, step in zip(shape, steps_within(shape, limit), strict=True)
            )
        )


def overflow_error(dtype: object) -> ValueError:
    return ValueError(f"bincount: a count does not fit the result's dtype, {dtype}")


def round_to_odd(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """float32 values that round to 16 bits just as ``values`` would in a single step.

    ml_dtypes and torch narrow float64 by way of float32, which rounds twice. That does no harm if
    the first step truncates, and records in its last bit that something was lost.
    """
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
    bits = nearest.view(np.uint32)
    bits -= np.abs(nearest) > np.abs(values)
    bits |= nearest != values
    return nearest


def round_once(totals: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Narrows to the nearest float, or to an integer that must hold the value."""
    if totals.dtype == dtype:
        return totals
    result = np.empty(totals.shape, dtype)
    source, target = totals.reshape(-1), result.reshape(-1)
    for start in range(0, source.size, _ROUNDED_AT_ONCE):
        block = slice(start, start + _ROUNDED_AT_ONCE)
        in_two_steps = dtype.itemsize == 2 and totals.dtype == _FLOAT64
        with np.errstate(over="ignore", invalid="ignore"):
            target[block] = round_to_odd(source[block]) if in_two_steps else source[block]
        if is_integer(dtype) and (target[block] != source[block]).any():
            raise overflow_error(dtype)
    return result
