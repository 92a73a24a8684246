from segbin._route import route
from segbin._types import Array, ArrayLike


def exp_segsum(x: ArrayLike, *, out: Array | None = None) -> Array:
    """Compute Mamba-2's decay matrix, ``exp(segsum(x))``.

    ``y[..., i, j]`` is ``exp(x[..., j+1] + ... + x[..., i])`` for ``j <= i``, and 0 above the
    diagonal. An ``x`` of ``-inf``, as used to separate packed sequences, gives exact zeros. A NaN
    affects only the entries whose sum contains it.

    Args:
        x: The logarithms of the decays, of shape ``(..., n)``. float16, bfloat16, float32 or
            float64.
        out: An existing array to write the result to. It may be strided.

    Returns:
        An array of shape ``(..., n, n)`` and of ``x``'s dtype.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: ``x`` has no axes, or ``out`` has the wrong shape.

    Example:
        >>> segbin.exp_segsum(np.log([1, 0.5, 0.25]))
        array([[1.   , 0.   , 0.   ],
               [0.5  , 1.   , 0.   ],
               [0.125, 0.25 , 1.   ]])
    """
    return route(x, out).exp_segsum(x, out)


def exp_segsum_backward(grad: ArrayLike, y: ArrayLike, *, out: Array | None = None) -> Array:
    """Compute the gradient of ``exp_segsum`` with respect to its input.

    ``dx[..., k]`` is the sum of ``grad[..., i, j] * y[..., i, j]`` over ``j < k <= i``.
    With torch tensors you do not need to call this, because autograd computes the gradient.

    Args:
        grad: The gradient with respect to ``y``, of the same shape and dtype.
        y: The result of ``exp_segsum``, of shape ``(..., n, n)``.
        out: An existing array to write the result to. It may be strided.

    Returns:
        An array of shape ``(..., n)`` and of ``y``'s dtype.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match.

    Example:
        >>> y = segbin.exp_segsum(np.log([1, 0.5, 0.25]))
        >>> segbin.exp_segsum_backward(np.ones_like(y), y)
        array([0.   , 0.625, 0.375])
    """
    return route(grad, y, out).exp_segsum_backward(grad, y, out)
