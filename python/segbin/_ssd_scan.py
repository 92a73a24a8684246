from typing import NamedTuple

from segbin._route import route
from segbin._types import Array, ArrayLike


class SsdScanGradients(NamedTuple):
    """The result of ``ssd_scan_backward``, with a gradient for each float input of ``ssd_scan``.

    Each field has the name, shape and dtype of its input. ``D`` and ``initial_state`` are None if
    that input was not given.
    """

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
    """Run the state-space recurrence of a Mamba-2 layer (the SSD scan) over a batch of sequences.

    For each head and each token ``t``, it computes in float32::

        state[t] = exp(dt[t] * A) * state[t-1] + dt[t] * outer(x[t], B[t])
        y[t]     = state[t] @ C[t] + D * x[t]

    There are ``b`` sequences of ``T`` tokens, and ``H`` heads of ``P`` channels. Each channel has a
    state of ``N`` values. The heads form ``G`` groups that share ``B`` and ``C``, so ``G`` must
    divide ``H``, and head ``h`` is in group ``h // (H // G)``. Every input except ``seq_idx`` is
    float16, bfloat16 or float32, and their dtypes may differ.

    Args:
        x: The input, of shape ``(b, T, H, P)``.
        dt: The step sizes, after any bias and softplus, of shape ``(b, T, H)``.
        A: The rate of each head, of shape ``(H,)``. A negative value makes the state decay.
        B: The vectors that write the input to the state, of shape ``(b, T, G, N)``.
        C: The vectors that read the output from the state, of shape ``(b, T, G, N)``.
        D: The weight of each head's skip connection, of shape ``(H,)``. The default is none.
        initial_state: The state before the first token, of shape ``(b, H, P, N)``. The default is
            zeros.
        return_final_state: If true, also return the state after the last token. Pass it as
            ``initial_state`` to continue the sequences.
        seq_idx: Integers of shape ``(b, T)``, for sequences that are packed with several documents.
            The state restarts from zero at each token whose value differs from the one before it.

    Returns:
        The output ``y``, of ``x``'s shape and dtype. With ``return_final_state=True``, the pair of
        ``y`` and the float32 final state.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match.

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
    """Compute the gradients of ``ssd_scan`` with respect to all its float inputs.

    It recomputes the states, so it needs only the inputs of the forward call.
    With torch tensors you do not need to call this, because autograd computes the gradient.

    Args:
        grad: The gradient with respect to the output ``y``, of the same shape.
        x: The ``x`` that was given to ``ssd_scan``.
        dt: The ``dt`` that was given to ``ssd_scan``.
        A: The ``A`` that was given to ``ssd_scan``.
        B: The ``B`` that was given to ``ssd_scan``.
        C: The ``C`` that was given to ``ssd_scan``.
        D: The ``D`` that was given to ``ssd_scan``, if any.
        initial_state: The ``initial_state`` that was given to ``ssd_scan``, if any.
        grad_final_state: The gradient with respect to the final state. The default is zeros.
        seq_idx: The ``seq_idx`` that was given to ``ssd_scan``, if any.

    Returns:
        An ``SsdScanGradients`` tuple.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match.

    Example:
        >>> ones = np.ones((1, 3, 1, 1), np.float32)
        >>> gradients = segbin.ssd_scan_backward(ones, ones, ones[..., 0], [0], ones, ones)
        >>> gradients.x.ravel()
        array([3., 2., 1.], dtype=float32)
    """
    arrays = (grad, x, dt, A, B, C, D, initial_state, grad_final_state, seq_idx)
    return SsdScanGradients(*route(*arrays).ssd_scan_backward(*arrays))
