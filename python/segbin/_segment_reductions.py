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
    """Average the rows of ``data`` that share an id.

    The values are added in float64, and the mean is rounded once to the result's dtype.

    Args:
        data: The values, as bools, integers, or floats of 16 bits or more.
        segment_ids: The segment of each row of ``data``, as integers or bools in any order, or a
            ``Segments``. See ``segment_reduce`` for the shapes that ids may have.
        num_segments: The number of segments. The default is the number that ``out`` has, or else
            the largest id plus one. Leave it out if ``segment_ids`` is a ``Segments``.
        axis: The axis or axes of ``data`` to reduce, or None for all of them.
        skip_nan: If true, leave out NaNs, the masked elements of a masked array, and the nulls of a
            pandas, Polars or Arrow column.
        fill: The result for an empty segment.
        dtype: The dtype of the result, which may be any float dtype. The default is ``data``'s, or
            float64 for integers.
        exact: If true, divide the true sum by the count, so that the result does not depend on the
            order of the values.
        out: An existing array to write the result to. It may be strided. If it is given, the result
            has its dtype.
        out_of_range: What to do with an id outside ``[0, num_segments)``. ``"raise"`` raises
            ``ValueError``. ``"drop"`` leaves its elements out, which suits padding ids of -1.

    Returns:
        The means, with one axis of segments in the place of the reduced axes.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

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
    """Find the largest value among the rows of ``data`` that share an id, in each column.

    If one of the values is NaN, the maximum is NaN, unless ``skip_nan`` is true.

    Args:
        data: The values, as bools, integers, or floats of 16 bits or more.
        segment_ids: The segment of each row of ``data``, as integers or bools in any order, or a
            ``Segments``. See ``segment_reduce`` for the shapes that ids may have.
        num_segments: The number of segments. The default is the number that ``out`` has, or else
            the largest id plus one. Leave it out if ``segment_ids`` is a ``Segments``.
        axis: The axis or axes of ``data`` to reduce, or None for all of them.
        skip_nan: If true, leave out NaNs, the masked elements of a masked array, and the nulls of a
            pandas, Polars or Arrow column.
        fill: The result for an empty segment. An integer dtype must be able to hold it exactly.
        return_index: If true, also return the position of the first element that gives each
            maximum, or -1 for an empty segment. That element receives the gradient.
        out: An existing array to write the maxima to. It may be strided.
        out_of_range: What to do with an id outside ``[0, num_segments)``. ``"raise"`` raises
            ``ValueError``. ``"drop"`` leaves its elements out, which suits padding ids of -1.

    Returns:
        The maxima, of ``data``'s dtype, with one axis of segments in the place of the reduced axes.
        With ``return_index=True``, the pair of the maxima and their int64 positions.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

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
    """Find the smallest value among the rows of ``data`` that share an id, in each column.

    The parameters, the result and the errors are those of ``segment_max``, with minima in the place
    of maxima.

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
    """Compute the gradient of a segment sum, mean, maximum or minimum with respect to ``data``.

    With torch tensors you do not need to call this, because autograd computes the gradient.

    Args:
        grad: The gradient with respect to the result of the forward call, as floats.
        segment_ids: The ids or the ``Segments`` of the forward call.
        num_segments: The number of segments, as in the forward call.
        axis: The axis or axes of ``data`` that the forward call reduced.
        reduce: The reduction of the forward call, which is ``"sum"``, ``"mean"``, ``"max"`` or
            ``"min"``.
        index: The positions that the forward call returned with ``return_index=True``. They are
            required for ``"max"`` and ``"min"``.
        shape: The shape of ``data``. The default is ``out``'s shape, or else the smallest shape
            that fits the ids. Give it if the ids were broadcast along a reduced axis, or are
            offsets that end before the last row.
        out: An existing array to write the result to. It may be strided.
        out_of_range: ``"raise"`` or ``"drop"``, as in the forward call.

    Returns:
        An array of ``data``'s shape and ``grad``'s dtype. It is zero for dropped elements.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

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
    """Compute the softmax over the rows of ``data`` that share an id, in each column.

    A dropped row gives zeros, and so does a segment that holds only ``-inf``.

    Args:
        data: The scores, as float16, bfloat16, float32 or float64.
        segment_ids: The segment of each row of ``data``, as integers or bools in any order, or a
            ``Segments``. See ``segment_reduce`` for the shapes that ids may have.
        num_segments: The number of segments. The default is the largest id plus one. Leave it out
            if ``segment_ids`` is a ``Segments``.
        axis: The axis or axes that the segments lie along, or None for all of them.
        out: An existing array to write the result to. It may be strided.
        out_of_range: What to do with an id outside ``[0, num_segments)``. ``"raise"`` raises
            ``ValueError``. ``"drop"`` leaves its elements out, which suits padding ids of -1.

    Returns:
        An array of ``data``'s shape and dtype.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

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
    """Compute the gradient of ``segment_softmax`` with respect to ``data``.

    It is ``y * (grad - s)``, where ``s`` is the sum of ``grad * y`` over the element's segment.
    With torch tensors you do not need to call this, because autograd computes the gradient.

    Args:
        grad: The gradient with respect to ``y``, of the same shape and dtype.
        y: The result of ``segment_softmax``.
        segment_ids: The ids or the ``Segments`` of the forward call.
        num_segments: The number of segments, as in the forward call.
        axis: The axis or axes that the segments lie along, as in the forward call.
        out: An existing array to write the result to. It may be strided.
        out_of_range: ``"raise"`` or ``"drop"``, as in the forward call.

    Returns:
        An array of ``y``'s shape and dtype.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

    Example:
        >>> segbin.segment_softmax_backward([1.0, 1.0, 0.0], [0.25, 1, 0.75], [0, 1, 0], 2)
        array([ 0.1875,  0.    , -0.1875])
    """
    return route(grad, y, segment_ids, out).segment_softmax_backward(
        grad, y, segment_ids, num_segments, out_of_range, axis, out
    )
