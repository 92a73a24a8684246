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
    """Sum the rows of ``data`` that share an id.

    Row ``s`` of the result is the sum of the rows ``data[j]`` with ``segment_ids[j] == s``, or zero
    if there are none. Floats are added in the order of the rows, in float32 unless the result is
    float64, and then rounded to the result's dtype. Integer sums wrap around on overflow.

    ``unsorted_segment_sum`` is another name for this function.

    Args:
        data: The values, as bools, integers, or floats of 16 bits or more.
        segment_ids: The segment of each row of ``data``, as integers or bools in any order, or a
            ``Segments``. See ``segment_reduce`` for the shapes that ids may have.
        num_segments: The number of segments. The default is the number that ``out`` has, or else
            the largest id plus one. Leave it out if ``segment_ids`` is a ``Segments``.
        axis: The axis or axes of ``data`` to reduce, or None for all of them.
        dtype: The dtype of the result, which may be wider than ``data``'s but of the same kind. The
            default is ``data``'s dtype, except that bools, int8, int16 and unsigned integers of up
            to 32 bits give int64.
        out: An existing array to write the result to. It may be strided. If it is given, the result
            has its dtype.
        accumulate: If true, add to the values already in ``out`` instead of overwriting them.
        precise: If true, add floats in float64, which comes closer to the true sum.
        exact: If true, round the true sum once, so that the result does not depend on the order of
            the values.
        skip_nan: If true, leave out NaNs, the masked elements of a masked array, and the nulls of a
            pandas, Polars or Arrow column.
        out_of_range: What to do with an id outside ``[0, num_segments)``. ``"raise"`` raises
            ``ValueError``. ``"drop"`` leaves its elements out, which suits padding ids of -1.

    Returns:
        The sums, with one axis of segments in the place of the reduced axes.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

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
