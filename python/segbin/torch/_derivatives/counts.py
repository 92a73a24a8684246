from typing import Any

import torch

from segbin._bincount import bincount, dense_bincount
from segbin._shapes import Arguments, axes_of
from segbin.torch._autograd import Derivatives
from segbin.torch._derivatives.gathers import gather_bins, redirect_to_zero, take_rows


def _bincount_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor]:
    kept = None if a.mask is None else a.mask != 0
    return (gather_bins(grad.to(a.weights.dtype), a.x, axes_of(a.axis, a.x.ndim), kept),)


def _bincount_forward(a: Arguments, tangent: torch.Tensor) -> Any:
    # Finding the length or checking the ids a second time would wait for a GPU again.
    options = {"axis": a.axis, "length": a.result.shape[-1], "mask": a.mask, "dtype": a.dtype}
    return bincount(a.x, tangent, **options, exact=a.exact, out_of_range="drop")


BINCOUNT = Derivatives(("weights",), ("x", "mask"), _bincount_backward, _bincount_forward)


def _ignores_weights(a: Arguments) -> bool:
    return bool(a.binary_output or 0 in a.weights.shape)


def _dense_bincount_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor]:
    if _ignores_weights(a):
        return (grad.new_zeros(a.weights.shape),)
    values = a.input.long()
    # In the flat result, bin v + size of the row before is simply v bins before this row's start.
    row_starts = torch.arange(len(values) if values.ndim == 2 else 1, device=grad.device) * a.size
    positions = row_starts[:, None] + values
    kept = (values >= -a.size) & (values < a.size)
    padded, index = redirect_to_zero(grad.flatten(), 0, grad.numel(), positions, kept)
    return (take_rows(padded, index.flatten()).reshape(a.weights.shape),)


def _dense_bincount_forward(a: Arguments, tangent: torch.Tensor) -> Any:
    if _ignores_weights(a):
        return tangent.new_zeros(a.result.shape)
    return dense_bincount(a.input, a.size, tangent)


DENSE_BINCOUNT = Derivatives(
    ("weights",), ("input",), _dense_bincount_backward, _dense_bincount_forward
)
