import torch

from segbin.torch._autograd import Derivatives
from segbin.torch._operator import Operator
from segbin.torch._parameters import DTYPE, OUT_OF_RANGE, Arguments, flag, size, tensor
from segbin.torch._take import take_rows
from segbin.torch._vmap import Batching


def redirect_to_zero(
    grad: torch.Tensor, axis: int, length: int, ids: torch.Tensor, kept: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Appends a zero to ``grad``'s ``length`` entries on ``axis``, and points dropped ids there.

    Unlike a product with a mask, this gives zero even if ``grad`` holds NaN or nothing.
    """
    zero_shape = list(grad.shape)
    zero_shape[axis] = 1
    in_range = (ids >= 0) & (ids < length)
    index = torch.where(in_range if kept is None else in_range & kept, ids, length)
    return torch.cat([grad, grad.new_zeros(zero_shape)], axis), index


def _backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor]:
    grad, ids = grad.to(a.data.dtype), a.segment_ids.long()
    if a.out_of_range == "drop":
        grad, ids = redirect_to_zero(grad, 0, a.num_segments, ids)
    return (take_rows(grad, ids),)


def _forward(a: Arguments, tangent: torch.Tensor) -> torch.Tensor:
    # The ids have passed, and on a GPU a second check would wait for it again.
    result: torch.Tensor = torch.ops.segbin.segment_sum(
        tangent, a.segment_ids, a.num_segments, a.dtype, a.precise, "drop"
    )
    return result


segment_sum = Operator(
    "segment_sum",
    [
        tensor("data"),
        tensor("segment_ids", "ids"),
        size("num_segments"),
        DTYPE,
        flag("precise"),
        OUT_OF_RANGE,
    ],
    shape=lambda a: (a.num_segments, *a.data.shape[1:]),
    accumulates=True,
    derivatives=Derivatives(("data",), ("segment_ids",), _backward, _forward),
    batching=Batching(("data",), axis=1),
    may_synchronise=True,
)
