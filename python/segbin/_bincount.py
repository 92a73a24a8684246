from typing import SupportsIndex

from segbin._route import route
from segbin._types import Array, ArrayLike, Axis, DTypeLike, OutOfRange


def bincount(
    x: ArrayLike,
    weights: ArrayLike | None = None,
    minlength: SupportsIndex = 0,
    *,
    axis: Axis = -1,
    length: SupportsIndex | None = None,
    mask: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    exact: bool = False,
    out: Array | None = None,
    accumulate: bool = False,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Count each value along ``axis`` of ``x``, or sum its weights.

    Args:
        x: Integers or bools, with at least one axis.
        weights: Added in place of ones; of ``x``'s shape. Floats are summed in float64 and rounded
            once, integers and bools exactly.
        minlength: The least number of bins.
        axis: The axis or axes to count along, or None for all.
        length: The number of bins. By default ``out``'s last axis, or else
            ``max(x.max() + 1, minlength)``.
        mask: Bool or uint8, of ``x``'s shape. Where it is zero, ``x`` is neither counted nor
            checked.
        dtype: int32, int64, float32 or float64. By default that of float weights, or else int64. A
            count that does not fit raises ``ValueError``.
        exact: Give the true sum of float weights, rounded once, so that their order cannot matter.
        out: Receives the result, and sets its dtype. It may be strided.
        accumulate: Continue from the values in ``out``.
        out_of_range: Whether a value that names no bin raises ``ValueError`` or is dropped.

    Returns:
        ``out``, or a new array with the other axes of ``x`` and then the bins.

    Example:
        >>> segbin.bincount([[0, 2, 2], [1, 1, 1]])
        array([[1, 0, 2],
               [0, 3, 0]])
        >>> segbin.bincount([[0, 2, 2], [1, 1, 1]], axis=None)
        array([1, 3, 2])
        >>> segbin.bincount([0, 2, 2], weights=[0.5, 1.0, 2.0], length=4)
        array([0.5, 0. , 3. , 0. ])
    """
    return route(x, weights, mask, out).bincount(
        x, weights, minlength, length, mask, dtype, out_of_range, axis, exact, out, accumulate
    )


def dense_bincount(
    input: ArrayLike,
    size: SupportsIndex | ArrayLike,
    weights: ArrayLike | None = None,
    *,
    binary_output: bool = False,
    out: Array | None = None,
) -> Array:
    """Count as CANN's DenseBincount does. New code should prefer ``bincount``.

    Values from ``size`` up are ignored, as are negative values in 1-D input. In 2-D input, a
    negative ``v`` in row ``r`` counts in row ``r - 1``, bin ``v + size``, unless that row or bin is
    negative too.

    Args:
        input: int32 or int64, with one or two axes.
        size: The number of bins: an ``int``, or a scalar or one-element 1-D array of ``input``'s
            dtype.
        weights: float32, with at most two axes and as many elements as ``input``, matched in
            row-major order. With no elements, it is as if absent.
        binary_output: Give 1 for each value that occurs, and do not read the weights.
        out: Receives the result. It may be strided.

    Returns:
        ``out``, or a new float32 array of shape ``(*input.shape[:-1], size)``.

    Example:
        >>> segbin.dense_bincount([[0, 1, 1], [2, -1, 0]], 4)
        array([[1., 2., 0., 1.],
               [1., 0., 1., 0.]], dtype=float32)
    """
    return route(input, size, weights, out).dense_bincount(input, size, weights, binary_output, out)


def confusion_matrix(
    target: ArrayLike,
    prediction: ArrayLike,
    num_classes: SupportsIndex,
    *,
    ignore: SupportsIndex | None = None,
    out: Array | None = None,
    accumulate: bool = False,
    out_of_range: OutOfRange = "raise",
) -> Array:
    """Count each pair of true and predicted class.

    Args:
        target: The true classes: integers or bools, of any shape.
        prediction: The predicted classes, of ``target``'s shape.
        num_classes: The length of both axes of the result.
        ignore: Skip the pairs whose target has this value.
        out: Receives the result. It may be strided.
        accumulate: Continue from the values in ``out``.
        out_of_range: Whether a class outside ``[0, num_classes)`` raises ``ValueError``, or its
            pair is dropped.

    Returns:
        ``out``, or a new int64 matrix, indexed ``[target, prediction]``.

    Example:
        >>> segbin.confusion_matrix([0, 0, 1, 255], [0, 1, 1, 0], 2, ignore=255)
        array([[1, 1],
               [0, 1]])
    """
    return route(target, prediction, out).confusion_matrix(
        target, prediction, num_classes, ignore, out_of_range, out, accumulate
    )
