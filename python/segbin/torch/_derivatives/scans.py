"""The derivatives of Mamba-2's functions."""

from typing import Any, NoReturn

import torch

from segbin._exp_segsum import exp_segsum_backward
from segbin._refusal import refusal
from segbin._shapes import Arguments
from segbin._ssd_scan import ssd_scan_backward
from segbin.torch._autograd import Derivatives


def _times_segsum(matrix: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """Multiplies ``matrix[i, j]`` by ``x[j+1] + ... + x[i]``, in 32 bits or more."""
    columns = x.to(torch.promote_types(x.dtype, torch.float32)).unsqueeze(-1)
    sums = columns.expand(*x.shape, x.shape[-1]).tril(-1).cumsum(-2)
    return (matrix * sums).tril(-1).to(matrix.dtype)


EXP_SEGSUM = Derivatives(
    inputs=("x",),
    saved=("result",),
    backward=lambda a, grad: (exp_segsum_backward(grad, a.result),),
    forward=lambda a, tangent: _times_segsum(a.result, tangent),
)


def _second_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return _times_segsum(a.y, grad), _times_segsum(a.grad, grad)


def _second_forward(a: Arguments, grad_tangent: torch.Tensor, y_tangent: torch.Tensor) -> Any:
    return exp_segsum_backward(grad_tangent, a.y) + exp_segsum_backward(a.grad, y_tangent)


EXP_SEGSUM_BACKWARD = Derivatives(("grad", "y"), ("grad", "y"), _second_backward, _second_forward)

_SCAN_INPUTS = ("x", "dt", "A", "B", "C", "D", "initial_state")


def _scan_backward(a: Arguments, grad: torch.Tensor, grad_final_state: Any) -> Any:
    inputs = {name: getattr(a, name) for name in _SCAN_INPUTS}
    for_state = grad_final_state if a.return_final_state else None
    return ssd_scan_backward(grad, **inputs, grad_final_state=for_state, seq_idx=a.seq_idx)


def _refuse(*_: object) -> NoReturn:
    problem = "only first derivatives in reverse mode are available"
    raise refusal(NotImplementedError, "ssd_scan", None, problem)


SSD_SCAN = Derivatives(_SCAN_INPUTS, (*_SCAN_INPUTS, "seq_idx"), _scan_backward, _refuse)
SSD_SCAN_BACKWARD = Derivatives(("grad", *_SCAN_INPUTS, "grad_final_state"), (), _refuse, _refuse)
