from typing import Any, SupportsIndex

from segbin._groupings import SegmentIds, unpack_segments
from segbin._types import Array, ArrayLike, OutOfRange, Reduce


def segment_mean(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    fill: float = 0,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Average the rows of ``data`` by segment.

    This is ``segment_sum``, divided by each segment's size before it is rounded to the result.

    Args:
        data: float16, bfloat16, float32 or float64, with at least one axis.
        segment_ids: One integer or bool for each row of ``data``, or a ``Segments``.
        num_segments: The length of the result's first axis. Left out with a ``Segments``.
        fill: The value of an empty segment.
        out: Receives the result. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises, or its row is dropped.

    Returns:
        ``out``, or a new array of shape ``(num_segments, *data.shape[1:])``.

    Example:
        >>> segbin.segment_mean([1.0, 2.0, 4.0], [2, 0, 2], 3, fill=np.nan)
        array([2. , nan, 2.5])
    """
    chosen, ids, count, policy = unpack_segments(
        "segment_mean", segment_ids, num_segments, out_of_range, data, out
    )
    return chosen.segment_mean(data, ids, count, fill, policy, out)


def segment_max(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    fill: float = 0,
    return_index: bool = False,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Any:
    """Find the largest value in each segment and column, or NaN if there is one among them.

    Args:
        data: float16, bfloat16, float32, float64, int32 or int64, with at least one axis.
        segment_ids: One integer or bool for each row of ``data``, or a ``Segments``.
        num_segments: The length of the result's first axis. Left out with a ``Segments``.
        fill: The value of an empty segment. Integer data must be able to hold it exactly.
        return_index: Also return the first row that holds each maximum, as int64, or -1 for an
            empty segment. That row receives the gradient.
        out: Receives the maxima. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises, or its row is dropped.

    Returns:
        The maxima, of shape ``(num_segments, *data.shape[1:])``, or ``(maxima, index)``.

    Example:
        >>> segbin.segment_max([-3, -7, 5, 5], [0, 0, 2, 2], 3, return_index=True)
        (array([-3,  0,  5]), array([ 0, -1,  2]))
    """
    chosen, ids, count, policy = unpack_segments(
        "segment_max", segment_ids, num_segments, out_of_range, data, out
    )
    return chosen.segment_max(data, ids, count, fill, return_index, policy, out)


def segment_min(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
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
    chosen, ids, count, policy = unpack_segments(
        "segment_min", segment_ids, num_segments, out_of_range, data, out
    )
    return chosen.segment_min(data, ids, count, fill, return_index, policy, out)


def segment_reduce_backward(
    grad: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    reduce: Reduce = "sum",
    index: ArrayLike | None = None,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Compute the gradient for ``data`` of a segment sum, mean, maximum or minimum.

    torch's autograd needs no call of this.

    Args:
        grad: The gradient for the result, with a row of floats for each segment.
        segment_ids: As in the forward call, like ``num_segments`` and ``out_of_range``.
        reduce: Which function that was.
        index: What ``return_index`` gave. ``"max"`` and ``"min"`` need it.
        out: Receives the result. It may be strided.

    Returns:
        ``out``, or a new array with a row for each id. A dropped row gets zeros.

    Example:
        >>> segbin.segment_reduce_backward([10.0, 20.0], [1, 0, 1], 2, reduce="mean")
        array([10., 10., 10.])
    """
    chosen, ids, count, policy = unpack_segments(
        "segment_reduce_backward", segment_ids, num_segments, out_of_range, grad, index, out
    )
    return chosen.segment_reduce_backward(grad, ids, count, reduce, index, policy, out)


def segment_softmax(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Compute the softmax over the rows of each segment, column by column.

    A dropped row gives zeros, as does a segment of nothing but ``-inf``.

    Args:
        data: float16, bfloat16, float32 or float64, with at least one axis.
        segment_ids: One integer or bool for each row of ``data``, or a ``Segments``.
        num_segments: The number of segments. Left out with a ``Segments``.
        out: Receives the result. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises, or its row is dropped.

    Returns:
        ``out``, or a new array of ``data``'s shape and dtype.

    Example:
        >>> segbin.segment_softmax(np.log([1, 5, 3]), [0, 1, 0], 2)
        array([0.25, 1.  , 0.75])
    """
    chosen, ids, count, policy = unpack_segments(
        "segment_softmax", segment_ids, num_segments, out_of_range, data, out
    )
    return chosen.segment_softmax(data, ids, count, policy, out)


def segment_softmax_backward(
    grad: ArrayLike,
    y: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Compute the gradient of ``segment_softmax`` for ``data``.

    That is ``y * (grad - s)``, where ``s`` is the segment's sum of ``grad * y``. torch's autograd
    calls this by itself.

    Args:
        grad: The gradient for ``y``, of its shape and dtype.
        y: What ``segment_softmax`` returned.
        segment_ids: As in that call, like ``num_segments`` and ``out_of_range``.
        out: Receives the result. It may be strided.

    Example:
        >>> segbin.segment_softmax_backward([1.0, 1.0, 0.0], [0.25, 1, 0.75], [0, 1, 0], 2)
        array([ 0.1875,  0.    , -0.1875])
    """
    chosen, ids, count, policy = unpack_segments(
        "segment_softmax_backward", segment_ids, num_segments, out_of_range, grad, y, out
    )
    return chosen.segment_softmax_backward(grad, y, ids, count, policy, out)
