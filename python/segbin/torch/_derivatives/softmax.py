from typing import Any

import torch

from segbin._segment_reductions import segment_softmax_backward
from segbin._shapes import Arguments
from segbin.torch._autograd import Derivatives
from segbin.torch._derivatives.segments import reduce, spread


def _gradient(a: Arguments, grad: torch.Tensor, y: torch.Tensor) -> Any:
    """The softmax's Jacobian is symmetric, so this serves both modes."""
    return segment_softmax_backward(
        grad, y, a.segment_ids, a.num_segments, axis=a.axis, out_of_range="drop"
    )


SOFTMAX = Derivatives(
    inputs=("data",),
    saved=("segment_ids", "result"),
    backward=lambda a, grad: (_gradient(a, grad, a.result),),
    forward=lambda a, tangent: _gradient(a, tangent, a.result),
)


def _totals(a: Arguments, values: torch.Tensor) -> Any:
    """For each element, the sum over its segment."""
    return spread(a, reduce(a, values))


def _centred_grad(a: Arguments) -> Any:
    """What the softmax's gradient multiplies ``y`` by, which is zero for a dropped element."""
    is_kept = _totals(a, torch.ones_like(a.y)) > 0
    return torch.where(is_kept, a.grad - _totals(a, a.grad * a.y), 0)


def _second_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    for_y = grad * _centred_grad(a) - a.grad * _totals(a, grad * a.y)
    return _gradient(a, grad, a.y), for_y


def _second_forward(a: Arguments, grad_tangent: torch.Tensor, y_tangent: torch.Tensor) -> Any:
    from_y = y_tangent * _centred_grad(a) - a.y * _totals(a, a.grad * y_tangent)
    return _gradient(a, grad_tangent, a.y) + from_y


SOFTMAX_BACKWARD = Derivatives(
    ("grad", "y"), ("grad", "y", "segment_ids"), _second_backward, _second_forward
)
