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
    """Count how often each integer occurs along an axis, or sum the weights of its occurrences.

    Bin ``i`` of the result is for the value ``i``.

    Args:
        x: The values, as integers or bools with at least one axis.
        weights: A number for each element of ``x``, to add instead of 1. Floats are summed in
            float64 and rounded once. Integers and bools are summed exactly.
        minlength: The minimum number of bins.
        axis: The axis or axes to count along, or None for all of them.
        length: The number of bins. The default is the length of ``out``'s last axis, or else
            ``max(x.max() + 1, minlength)``.
        mask: A bool or uint8 array of ``x``'s shape. Where it is zero, ``x`` is neither counted nor
            checked.
        dtype: The dtype of the result, which may be int32, int64, float32 or float64. The default
            is the dtype of ``weights`` if they are floats, and int64 otherwise.
        exact: If true, round the true sum of float weights once, so that the result does not
            depend on their order.
        out: An existing array to write the result to. It may be strided. If it is given, the result
            has its dtype.
        accumulate: If true, add to the values already in ``out`` instead of overwriting them.
        out_of_range: What to do with a value that is negative or has no bin. ``"raise"`` raises
            ``ValueError``, and ``"drop"`` leaves it out.

    Returns:
        The counts. They have the axes of ``x`` that were not counted, and then an axis of bins.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, a value is out of range, or a
            count does not fit an integer result.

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
    """Count integers by the rules of CANN's DenseBincount. New code should prefer ``bincount``.

    Each row of a 2-D input is counted separately. Values of ``size`` or more are ignored, and so
    are negative values in 1-D input. In 2-D input, a negative ``v`` in row ``r`` is counted in row
    ``r - 1``, bin ``v + size``, unless that row or bin is negative too.

    Args:
        input: The values, as int32 or int64 with one or two axes.
        size: The number of bins. It is an ``int``, or a scalar or one-element 1-D array of
            ``input``'s dtype.
        weights: float32 numbers to add instead of 1. They have at most two axes and as many
            elements as ``input``, matched in row-major order. An empty array means no weights.
        binary_output: If true, give 1 for each value that occurs, and do not read the weights.
        out: An existing array to write the result to. It may be strided.

    Returns:
        A float32 array of shape ``(*input.shape[:-1], size)``.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, or ``size`` is negative.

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
    """Count how often each true class was predicted as each class.

    Args:
        target: The true classes, as integers or bools of any shape.
        prediction: The predicted classes, of ``target``'s shape.
        num_classes: The number of classes, which are numbered from 0.
        ignore: A value of ``target``, such as 255, whose elements are not counted.
        out: An existing array to write the result to. It may be strided.
        accumulate: If true, add to the values already in ``out`` instead of overwriting them.
        out_of_range: What to do with a class outside ``[0, num_classes)``. ``"raise"`` raises
            ``ValueError``, and ``"drop"`` leaves that element out.

    Returns:
        An int64 matrix of shape ``(num_classes, num_classes)``, indexed ``[target, prediction]``.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, an option is invalid, or a class is out of range.

    Example:
        >>> segbin.confusion_matrix([0, 0, 1, 255], [0, 1, 1, 0], 2, ignore=255)
        array([[1, 1],
               [0, 1]])
    """
    return route(target, prediction, out).confusion_matrix(
        target, prediction, num_classes, ignore, out_of_range, out, accumulate
    )
