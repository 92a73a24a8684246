from typing import Any, Literal, SupportsIndex, TypeAlias

from segbin._groupings import SegmentIds
from segbin._refusal import refusal
from segbin._route import route
from segbin._types import Array, ArrayLike, Axis, DTypeLike, OutOfRange

Reduce: TypeAlias = Literal[
    "sum",
    "prod",
    "count",
    "mean",
    "var",
    "std",
    "max",
    "min",
    "first",
    "last",
    "argmax",
    "argmin",
    "any",
    "all",
    "logsumexp",
    "median",
    "quantile",
]


def check_several(function: str, names: tuple[str, ...], out: Array | None) -> None:
    if not names:
        raise refusal(ValueError, function, "reduce", "must hold a name, got ()")
    if out is not None:
        problem = "must be left out where reduce is a tuple, as it receives one result"
        raise refusal(ValueError, function, "out", problem)


def segment_reduce(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    reduce: Reduce | tuple[Reduce, ...] = "sum",
    *,
    axis: Axis = 0,
    skip_nan: bool = False,
    mask: ArrayLike | None = None,
    fill: float | None = None,
    ddof: float = 0,
    q: float | ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    out: Array | None = None,
    out_of_range: OutOfRange = "raise",
    exact: bool = False,
) -> Any:
    """Reduce the elements of ``data`` that share an id.

    The reduced axes become one axis of segments, in the place of the first of them. Elements are
    taken in index order, which is row-major order over those axes, and a position counts in it.

    ========================  =====================================  ===================
    ``reduce``                Result                                 Empty segment
    ========================  =====================================  ===================
    ``sum``                   As ``segment_sum``                     0
    ``prod``                  In the order and dtypes of a sum       1
    ``count``                 Of the elements kept, as int64         0
    ``mean``                  As ``segment_mean``                    NaN
    ``var``, ``std``          In the dtypes of a mean                NaN
    ``max``, ``min``          NaN if there is one                    NaN; 0 for integers
    ``first``, ``last``       In index order                         NaN; 0 for integers
    ``argmax``, ``argmin``    The first position, as int64           -1
    ``any``, ``all``          Whether elements are nonzero           False, True
    ``logsumexp``             In the dtypes of a mean                -inf
    ``median``, ``quantile``  By NumPy's linear method, as a mean    NaN
    ========================  =====================================  ===================

    Args:
        data: Bools, integers, or floats of 16 bits or more.
        segment_ids: Integers or bools. They are either shared, and have the shape of the reduced
            axes, or one for each element: of ``data``'s rank, and broadcastable to it. A
            ``Segments`` stands in for shared ids.
        num_segments: By default as many as ``out`` has, or else the largest id plus one. Left out
            with a ``Segments``.
        reduce: A name, or a tuple of names, to each of which all the options apply. A tuple reads
            the data once where the reductions allow, and gives the same bits.
        axis: The axis or axes to reduce, or None for all.
        skip_nan: Leave out NaNs, which otherwise propagate, and the masked or null elements of a
            masked array or a column, which are otherwise refused.
        mask: Bool or uint8, and broadcastable to ``data``. Only the elements where it is nonzero
            are kept. A segment with nothing kept is empty.
        fill: Replaces the value of an empty segment. An integer result, and int64, must be able
            to hold it.
        ddof: A variance divides by the count less this, and is NaN unless that is above 0.
        q: For ``"quantile"``, a number from 0 to 1. A sequence of them adds a first axis.
        dtype: The result's dtype, where the reduction offers a choice.
        precise: Combine floats in float64. A mean, and what has its dtypes, always does.
        out: Receives the result of a single name. It may be strided.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises ``ValueError``, or its
            elements are dropped.
        exact: For a sum or a mean: take the true sum and round it once, so that the order of the
            values cannot matter. A count is always exact, and may stand beside them.

    Returns:
        ``out`` or a new array, or a tuple of new arrays for a tuple of names.

    Example:
        >>> segbin.segment_reduce([1.0, 2.0, 4.0], [2, 0, 2], reduce=("mean", "argmax"))
        (array([2. , nan, 2.5]), array([ 1, -1,  2]))
        >>> segbin.segment_reduce([1, np.nan, 4, 9], [0, 0, 0, 0], reduce="median", skip_nan=True)
        array([4.])
        >>> segbin.segment_reduce([[1, 2, 4], [8, 16, 32]], [[0, 0, 1], [1, 0, 1]], axis=1)
        array([[ 3,  4],
               [16, 40]])
    """
    if isinstance(reduce, tuple):
        check_several("segment_reduce", reduce, out)
    options = (axis, skip_nan, mask, fill, ddof, q, dtype, precise, out_of_range, False, exact, out)
    chosen = route(data, segment_ids, mask, out)
    return chosen.segment_reduce(data, segment_ids, num_segments, reduce, *options)
