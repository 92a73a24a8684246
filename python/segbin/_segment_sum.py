from typing import SupportsIndex

from numpy import ndarray

from segbin import _core
from segbin._groupings import SegmentIds
from segbin._route import route
from segbin._types import Array, ArrayLike, Axis, DTypeLike, OutOfRange


def segment_sum(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    accumulate: bool = False,
    precise: bool = False,
    exact: bool = False,
    skip_nan: bool = False,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Sum the rows of ``data`` by segment.

    ``y[s]`` is the sum of the rows ``data[j]`` with ``segment_ids[j] == s``, and zero where there
    are none. Floats are added in index order, in float32 unless the result is float64, and rounded
    once. Integers wrap. Also available as ``unsorted_segment_sum``.

    Args:
        data: Bools, integers, or floats of 16 bits or more.
        segment_ids: One integer or bool for each row of ``data``, in any order, or a ``Segments``.
            ``segment_reduce`` says how ids go with other axes.
        num_segments: By default as many as ``out`` has, or else the largest id plus one.
        axis: The axis or axes to reduce, or None for all.
        dtype: The result's dtype: ``data``'s, or a wider one of the same kind. Bools and narrow
            or unsigned integers give int64, but uint64 stays.
        out: Receives the result, and sets its dtype. It may be strided.
        accumulate: Continue from the values in ``out``.
        precise: Add floats in float64, which comes closer to the true sum.
        exact: Take the true sum and round it once, so that the order of the values cannot matter.
        skip_nan: Leave out NaNs, and masked or null elements, as ``segment_reduce`` does.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises ``ValueError``, or its row
            is dropped, as for padding ids of -1.

    Returns:
        ``out``, or a new array with the segments in the place of the reduced axes.

    Example:
        >>> segbin.segment_sum([[1, 2], [10, 20], [100, 200]], [2, 0, 2], 3)
        array([[ 10,  20],
               [  0,   0],
               [101, 202]])
        >>> segbin.segment_sum([1.0, 2.0, 4.0], [0, -1, 1], 3, out_of_range="drop")
        array([1., 4., 0.])
    """
    # Each further Python call would add a tenth to the time of a small sum.
    is_plain = out is None and type(data) is ndarray and type(segment_ids) is ndarray
    chosen = _core if is_plain else route(data, segment_ids, out)
    return chosen.segment_sum(
        data,
        segment_ids,
        num_segments,
        dtype,
        precise,
        out_of_range,
        axis,
        skip_nan,
        exact,
        out,
        accumulate,
    )


unsorted_segment_sum = segment_sum
