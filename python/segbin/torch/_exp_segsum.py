from typing import Any

import torch

from segbin.torch._autograd import Derivatives
from segbin.torch._operator import Operator
from segbin.torch._parameters import Arguments, tensor
from segbin.torch._vmap import Batching


def _times_segsum(matrix: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """Multiplies ``matrix[i, j]`` by ``x[j+1] + ... + x[i]``, in 32 bits or more."""
    columns = x.to(torch.promote_types(x.dtype, torch.float32)).unsqueeze(-1)
    sums = columns.expand(*x.shape, x.shape[-1]).tril(-1).cumsum(-2)
    return (matrix * sums).tril(-1).to(matrix.dtype)


def _gradient(grad: torch.Tensor, y: torch.Tensor) -> Any:
    return torch.ops.segbin.exp_segsum_backward(grad, y)


exp_segsum = Operator(
    "exp_segsum",
    [tensor("x", "float")],
    shape=lambda a: (*a.x.shape, a.x.shape[-1]),
    derivatives=Derivatives(
        inputs=("x",),
        saved=("result",),
        backward=lambda a, grad: (_gradient(grad, a.result),),
        forward=lambda a, tangent: _times_segsum(a.result, tangent),
    ),
    batching=Batching(("x",)),
)


def _second_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return _times_segsum(a.y, grad), _times_segsum(a.grad, grad)


def _second_forward(a: Arguments, grad_tangent: torch.Tensor, y_tangent: torch.Tensor) -> Any:
    return _gradient(grad_tangent, a.y) + _gradient(a.grad, y_tangent)


exp_segsum_backward = Operator(
    "exp_segsum_backward",
    [tensor("grad", "float"), tensor("y", "float")],
    shape=lambda a: a.y.shape[:-1],
    derivatives=Derivatives(("grad", "y"), ("grad", "y"), _second_backward, _second_forward),
    batching=Batching(("grad", "y"), least_rank=2),
)
