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
    """Compute a statistic of each segment, which is the set of elements that share an id.

    The reduced axes of ``data`` are replaced by one axis of segments, in the place of the first of
    them. Elements are taken in *index order*, which is row-major order over the reduced axes. A
    *position* is an element's number in that order.

    ========================  ==========================================  =====================
    ``reduce``                Result                                      Empty segment
    ========================  ==========================================  =====================
    ``sum``, ``prod``         The sum or product; integers wrap around    0, 1
    ``count``                 The number of elements that are kept        0
    ``mean``                  The mean                                    NaN
    ``var``, ``std``          The variance or standard deviation          NaN
    ``max``, ``min``          The extreme, or NaN if an element is NaN    NaN, or 0 if integer
    ``first``, ``last``       The first or last element in index order    NaN, or 0 if integer
    ``argmax``, ``argmin``    The position of the first extreme           -1
    ``any``, ``all``          Whether any or all elements are nonzero     False, True
    ``logsumexp``             ``log(sum(exp(x)))``, without overflow      -inf
    ``median``, ``quantile``  The quantile, by NumPy's linear method      NaN
    ========================  ==========================================  =====================

    Sums and products have the dtypes of ``segment_sum``. Counts and positions are int64, and
    ``any`` and ``all`` give bools. ``max``, ``min``, ``first`` and ``last`` keep the dtype of
    ``data``. The others keep a float dtype, and give float64 for integers.

    Args:
        data: The values, as bools, integers, or floats of 16 bits or more.
        segment_ids: The segment of each element, as integers or bools. *Shared* ids have exactly
            the shape of the reduced axes, and apply to all other axes alike. A ``Segments`` may be
            given instead of them. Ids *for each element* have as many axes as ``data``, and
            broadcast to its shape.
        num_segments: The number of segments. The default is the number that ``out`` has, or else
            the largest id plus one. Leave it out if ``segment_ids`` is a ``Segments``.
        reduce: A name from the table, or a tuple of names. A tuple gives the same results as
            separate calls with the same options, but reads the data only once where it can.
        axis: The axis or axes of ``data`` to reduce, or None for all of them.
        skip_nan: If true, leave out NaNs, the masked elements of a masked array, and the nulls of a
            pandas, Polars or Arrow column.
            Otherwise NaNs propagate, and masked elements and null integers raise ``TypeError``.
        mask: A bool or uint8 array that broadcasts to ``data``. Elements where it is zero are left
            out. A segment with no elements left is empty.
        fill: The result for an empty segment, instead of the one in the table. For an integer
            result it must be an integer that fits both the result's dtype and int64.
        ddof: For ``"var"`` and ``"std"``, the divisor is the count minus ``ddof``. The result is
            NaN where that is not positive.
        q: For ``"quantile"``, a number from 0 to 1. A sequence of them adds a first axis to the
            result.
        dtype: The dtype of the result. A sum or product may have a wider dtype of the same kind.
            The reductions that give float64 for integers may have any float dtype.
        precise: If true, add or multiply floats in float64. A mean, variance, ``logsumexp`` or
            quantile always uses float64.
        out: An existing array to write the result to. It may be strided. It cannot be used with a
            tuple of names.
        out_of_range: What to do with an id outside ``[0, num_segments)``. ``"raise"`` raises
            ``ValueError``. ``"drop"`` leaves its elements out, which suits padding ids of -1.
        exact: If true, compute a sum or a mean from the true sum, rounded once, so that the result
            does not depend on the order of the values. The only other name allowed is ``"count"``.

    Returns:
        An array with one entry for each segment, or a tuple of such arrays if ``reduce`` is a
        tuple.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or an id is out of range.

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
