from typing import NamedTuple

from segbin._route import route
from segbin._types import Array, ArrayLike


class SsdScanGradients(NamedTuple):
    """Each has the shape and dtype of its input, or is None if that was left out."""

    x: Array
    dt: Array
    A: Array
    B: Array
    C: Array
    D: Array | None
    initial_state: Array | None


def ssd_scan(
    x: ArrayLike,
    dt: ArrayLike,
    A: ArrayLike,
    B: ArrayLike,
    C: ArrayLike,
    *,
    D: ArrayLike | None = None,
    initial_state: ArrayLike | None = None,
    return_final_state: bool = False,
    seq_idx: ArrayLike | None = None,
) -> Array:
    """Compute Mamba-2's scan.

    For each head, in float32::

        state[t] = exp(dt[t] * A) * state[t-1] + dt[t] * outer(x[t], B[t])
        y[t]     = state[t] @ C[t] + D * x[t]

    Each input but ``seq_idx`` is float16, bfloat16 or float32, whatever the others are.

    Args:
        x: ``(b, T, H, P)``, for ``b`` sequences of ``T`` tokens and ``H`` heads of ``P`` channels.
        dt: ``(b, T, H)``, the step sizes after any bias and softplus.
        A: ``(H,)``, negative for a state that decays.
        B: ``(b, T, G, N)``. ``G`` divides ``H``, and head ``h`` is in group ``h // (H // G)``.
        C: ``(b, T, G, N)``.
        D: ``(H,)``.
        initial_state: ``(b, H, P, N)``, in place of zeros.
        return_final_state: Also return the state that continues the sequences.
        seq_idx: ``(b, T)`` integers, for sequences that are packed with several documents. The
            state restarts from zero at each token whose value differs from the one before it.

    Returns:
        ``y``, of ``x``'s shape and dtype; or ``y`` and the float32 final state.

    Example:
        >>> x = np.float32([8, 0, 0]).reshape(1, 3, 1, 1)
        >>> ones = np.ones_like(x)
        >>> segbin.ssd_scan(x, ones[..., 0], [np.log(0.5)], ones, ones).ravel().round(3)
        array([8., 4., 2.], dtype=float32)
        >>> segbin.ssd_scan(ones, ones[..., 0], [0], ones, ones, seq_idx=[[0, 0, 1]]).ravel()
        array([1., 2., 1.], dtype=float32)
    """
    inputs = (x, dt, A, B, C, D, initial_state)
    y, final_state = route(*inputs, seq_idx).ssd_scan(*inputs, return_final_state, seq_idx)
    return y if final_state is None else (y, final_state)


def ssd_scan_backward(
    grad: ArrayLike,
    x: ArrayLike,
    dt: ArrayLike,
    A: ArrayLike,
    B: ArrayLike,
    C: ArrayLike,
    *,
    D: ArrayLike | None = None,
    initial_state: ArrayLike | None = None,
    grad_final_state: ArrayLike | None = None,
    seq_idx: ArrayLike | None = None,
) -> SsdScanGradients:
    """Compute the gradients of ``ssd_scan`` for all its float inputs.

    It recomputes the states, so it needs nothing from the forward call. torch's autograd calls
    this by itself.

    Args:
        grad: The gradient for ``y``, of its shape.
        x, dt, A, B, C, D, initial_state, seq_idx: As given to ``ssd_scan``.
        grad_final_state: The gradient for the final state, in place of zeros.

    Example:
        >>> ones = np.ones((1, 3, 1, 1), np.float32)
        >>> gradients = segbin.ssd_scan_backward(ones, ones, ones[..., 0], [0], ones, ones)
        >>> gradients.x.ravel()
        array([3., 2., 1.], dtype=float32)
    """
    arrays = (grad, x, dt, A, B, C, D, initial_state, grad_final_state, seq_idx)
    return SsdScanGradients(*route(*arrays).ssd_scan_backward(*arrays))
