from segbin._route import route
from segbin._types import Array, ArrayLike


def exp_segsum(x: ArrayLike, *, out: Array | None = None) -> Array:
    """Compute Mamba-2's decay matrix.

    ``y[..., i, j]`` is ``exp(x[..., j+1] + ... + x[..., i])`` for ``j <= i``, and 0 above the
    diagonal. ``-inf``, which separates packed sequences, gives exact zeros, and a NaN reaches only
    the entries whose sum contains it.

    Args:
        x: float16, bfloat16, float32 or float64, of shape ``(..., n)``.
        out: Receives the result. It may be strided.

    Returns:
        ``out``, or a new array of shape ``(..., n, n)`` and ``x``'s dtype.

    Example:
        >>> segbin.exp_segsum(np.log([1, 0.5, 0.25]))
        array([[1.   , 0.   , 0.   ],
               [0.5  , 1.   , 0.   ],
               [0.125, 0.25 , 1.   ]])
    """
    return route(x, out).exp_segsum(x, out)


def exp_segsum_backward(grad: ArrayLike, y: ArrayLike, *, out: Array | None = None) -> Array:
    """Compute the gradient of ``exp_segsum`` for its input.

    ``dx[..., k]`` is the sum of ``grad[..., i, j] * y[..., i, j]`` over ``j < k <= i``. torch's
    autograd calls this by itself.

    Args:
        grad: The gradient for ``y``, of its shape and dtype.
        y: What ``exp_segsum`` returned, of shape ``(..., n, n)``.
        out: Receives the result. It may be strided.

    Returns:
        ``out``, or a new array of shape ``(..., n)`` and ``y``'s dtype.

    Example:
        >>> y = segbin.exp_segsum(np.log([1, 0.5, 0.25]))
        >>> segbin.exp_segsum_backward(np.ones_like(y), y)
        array([0.   , 0.625, 0.375])
    """
    return route(grad, y, out).exp_segsum_backward(grad, y, out)
