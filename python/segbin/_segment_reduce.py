from typing import Any, Literal, SupportsIndex, TypeAlias

from segbin._groupings import SegmentIds
from segbin._refusal import refusal
from segbin._route import route
from segbin._types import Array, ArrayLike, Axis, DTypeLike, OutOfRange

Reduce: TypeAlias = Literal["sum", "prod", "mean", "max", "min", "count", "argmax", "argmin"]


def segment_reduce(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    reduce: Reduce | tuple[Reduce, ...] = "sum",
    *,
    axis: Axis = 0,
    fill: float | None = None,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
) -> Any:
    """Reduce the elements of ``data`` that share an id.

    The reduced axes become one axis of segments, in the place of the first of them. Elements are
    taken in index order, which is row-major order over those axes, and a position counts in it.

    ======================  =================================  ======================
    ``reduce``              Result                             Empty segment
    ======================  =================================  ======================
    ``sum``                 As ``segment_sum``                 0
    ``prod``                In the order and dtypes of a sum   1
    ``mean``                As ``segment_mean``                NaN
    ``max``, ``min``        NaN if there is one                NaN; 0 for integers
    ``count``               int64                              0
    ``argmax``, ``argmin``  The first position, as int64       -1
    ======================  =================================  ======================

    Args:
        data: float16, bfloat16, float32, float64, int32 or int64.
        segment_ids: Integers or bools. They are either shared, and have the shape of the reduced
            axes, or one for each element: of ``data``'s rank, and broadcastable to it. A
            ``Segments`` stands in for shared ids.
        num_segments: By default as many as ``out`` has, or else the largest id plus one. Left out
            with a ``Segments``.
        reduce: A name, or a tuple of names, to each of which all the options apply.
        axis: The axis or axes to reduce, or None for all.
        fill: Replaces the value of an empty segment. An integer result must be able to hold it.
        dtype: The result's dtype, where the reduction offers a choice.
        precise: Combine floats in float64. A mean always does.
        out: Receives the result of a single name. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises ``ValueError``, or its
            elements are dropped.

    Returns:
        ``out`` or a new array, or a tuple of new arrays for a tuple of names.

    Example:
        >>> segbin.segment_reduce([1.0, 2.0, 4.0], [2, 0, 2], reduce=("mean", "argmax"))
        (array([2. , nan, 2.5]), array([ 1, -1,  2]))
        >>> segbin.segment_reduce([[1, 2, 4], [8, 16, 32]], [[0, 0, 1], [1, 0, 1]], axis=1)
        array([[ 3,  4],
               [16, 40]])
    """
    function = route(data, segment_ids, out).segment_reduce
    options = (axis, fill, dtype, precise, out_of_range, False, out)
    if not isinstance(reduce, tuple):
        return function(data, segment_ids, num_segments, reduce, *options)
    if not reduce:
        raise refusal(ValueError, "segment_reduce", "reduce", "must hold a name, got ()")
    if out is not None:
        problem = "must be left out where reduce is a tuple, as it receives one result"
        raise refusal(ValueError, "segment_reduce", "out", problem)
    return tuple([function(data, segment_ids, num_segments, name, *options) for name in reduce])
