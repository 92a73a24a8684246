from collections.abc import Sequence
from typing import Any, SupportsIndex

from segbin._groupings import SegmentIds
from segbin._route import route
from segbin._types import Aggregation, Array, ArrayLike, Axis, DTypeLike, OutOfRange


def segment_mean(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    skip_nan: bool = False,
    fill: float = 0,
    dtype: DTypeLike | None = None,
    exact: bool = False,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Average the rows of ``data`` by segment.

    It adds in float64, divides, and rounds once to the result.

    Args:
        data: Bools, integers, or floats of 16 bits or more.
        segment_ids: Ids or a ``Segments``, as for ``segment_reduce``.
        num_segments: By default as many as ``out`` has, or else the largest id plus one.
        axis: The axis or axes to reduce, or None for all.
        skip_nan: Leave out NaNs, and masked or null elements, as ``segment_reduce`` does.
        fill: The value of an empty segment.
        dtype: Any float dtype. By default ``data``'s, or float64 for integers.
        exact: Divide the true sum, so that the order of the values cannot matter.
        out: Receives the result, and sets its dtype. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises, or its row is dropped.

    Returns:
        ``out``, or a new array with the segments in the place of the reduced axes.

    Example:
        >>> segbin.segment_mean([1.0, 2.0, 4.0], [2, 0, 2], 3, fill=np.nan)
        array([2. , nan, 2.5])
    """
    return route(data, segment_ids, out).segment_mean(
        data, segment_ids, num_segments, fill, out_of_range, axis, dtype, skip_nan, exact, out
    )


def segment_max(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    skip_nan: bool = False,
    fill: float = 0,
    return_index: bool = False,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Any:
    """Find the largest value in each segment and column, or NaN if there is one among them.

    Args:
        data: Bools, integers, or floats of 16 bits or more.
        segment_ids: Ids or a ``Segments``, as for ``segment_reduce``.
        num_segments: By default as many as ``out`` has, or else the largest id plus one.
        axis: The axis or axes to reduce, or None for all.
        skip_nan: Leave out NaNs, and masked or null elements, as ``segment_reduce`` does.
        fill: The value of an empty segment. Integer data must be able to hold it exactly.
        return_index: Also return the first position of each maximum, as int64, or -1 for an empty
            segment. The element there receives the gradient.
        out: Receives the maxima. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises, or its row is dropped.

    Returns:
        The maxima, with the segments in the place of the reduced axes, or ``(maxima, index)``.

    Example:
        >>> segbin.segment_max([-3, -7, 5, 5], [0, 0, 2, 2], 3, return_index=True)
        (array([-3,  0,  5]), array([ 0, -1,  2]))
    """
    return route(data, segment_ids, out).segment_max(
        data, segment_ids, num_segments, fill, return_index, out_of_range, axis, skip_nan, out
    )


def segment_min(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    skip_nan: bool = False,
    fill: float = 0,
    return_index: bool = False,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Any:
    """As ``segment_max``, for the smallest value.

    Example:
        >>> segbin.segment_min([3.0, 7.0, 5.0], [0, 0, 2], 3, fill=np.inf)
        array([ 3., inf,  5.])
    """
    return route(data, segment_ids, out).segment_min(
        data, segment_ids, num_segments, fill, return_index, out_of_range, axis, skip_nan, out
    )


def segment_reduce_backward(
    grad: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    reduce: Aggregation = "sum",
    index: ArrayLike | None = None,
    shape: Sequence[SupportsIndex] | None = None,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Compute the gradient for ``data`` of a segment sum, mean, maximum or minimum.

    torch's autograd needs no call of this.

    Args:
        grad: The gradient for the result, as floats.
        segment_ids: As in the forward call, like ``num_segments``, ``axis`` and ``out_of_range``.
        reduce: Which function that was.
        index: What ``return_index`` gave. ``"max"`` and ``"min"`` need it.
        shape: That of ``data``. By default ``out``'s, or else the least that the ids fit, which is
            too small if they were broadcast along a reduced axis or their offsets end early.
        out: Receives the result. It may be strided.

    Returns:
        ``out``, or a new array of ``data``'s shape. A dropped element gets zero.

    Example:
        >>> segbin.segment_reduce_backward([10.0, 20.0], [1, 0, 1], 2, reduce="mean")
        array([10., 10., 10.])
    """
    return route(grad, index, segment_ids, out).segment_reduce_backward(
        grad, segment_ids, num_segments, reduce, index, out_of_range, axis, shape, out
    )


def segment_softmax(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Compute the softmax over the rows of each segment, column by column.

    A dropped row gives zeros, as does a segment of nothing but ``-inf``.

    Args:
        data: float16, bfloat16, float32 or float64.
        segment_ids: Ids or a ``Segments``, as for ``segment_reduce``.
        num_segments: By default the largest id plus one.
        axis: The axis or axes that the segments lie along, or None for all.
        out: Receives the result. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises, or its row is dropped.

    Returns:
        ``out``, or a new array of ``data``'s shape and dtype.

    Example:
        >>> segbin.segment_softmax(np.log([1, 5, 3]), [0, 1, 0], 2)
        array([0.25, 1.  , 0.75])
    """
    return route(data, segment_ids, out).segment_softmax(
        data, segment_ids, num_segments, out_of_range, axis, out
    )


def segment_softmax_backward(
    grad: ArrayLike,
    y: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Compute the gradient of ``segment_softmax`` for ``data``.

    That is ``y * (grad - s)``, where ``s`` is the segment's sum of ``grad * y``. torch's autograd
    calls this by itself.

    Args:
        grad: The gradient for ``y``, of its shape and dtype.
        y: What ``segment_softmax`` returned.
        segment_ids: As in that call, like ``num_segments``, ``axis`` and ``out_of_range``.
        out: Receives the result. It may be strided.

    Example:
        >>> segbin.segment_softmax_backward([1.0, 1.0, 0.0], [0.25, 1, 0.75], [0, 1, 0], 2)
        array([ 0.1875,  0.    , -0.1875])
    """
    return route(grad, y, segment_ids, out).segment_softmax_backward(
        grad, y, segment_ids, num_segments, out_of_range, axis, out
    )
