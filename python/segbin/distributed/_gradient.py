"""The gradient of a sum over all ranks.

The operators that take ``accumulate`` are such sums. A rank's partial result is simply the
operator's result in a wide dtype, which torch can differentiate, and merging adds those up.
"""

from typing import Any

import torch
import torch.distributed as dist

import segbin
from segbin._pieces import Partial, Piece, Piecewise
from segbin._refusal import refusal
from segbin._table import TABLE
from segbin.distributed import _merging


def is_needed(call: Piecewise, piece: Piece) -> bool:
    """Whether the call needs a gradient. Raises if it has none, rather than dropping it."""
    wanting = [name for name, array in piece.items() if getattr(array, "requires_grad", False)]
    if not (wanting and torch.is_grad_enabled() and any(d.is_floating_point for d in call.dtypes)):
        return False
    if not TABLE[call.function].accumulates:
        problem = (
            "requires a gradient, which segbin.distributed gives only for segment_sum and "
            "bincount; use those, or detach it"
        )
        raise refusal(ValueError, call.function, wanting[0], problem)
    return True


def local_sums(call: Piecewise, arguments: dict[str, Any]) -> Any:
    """This rank's sums. In an exact call they only carry the gradient, so need not be exact."""
    wide = torch.float64 if call.is_exact else call.field_dtypes[0]
    return getattr(segbin, call.function)(**arguments | {"dtype": wide, "exact": False})


class Total(torch.autograd.Function):
    """Merges and finishes the partial results, and passes the gradient back to ``local_sums``."""

    @staticmethod
    def forward(
        ctx: Any, sums: torch.Tensor, partial: Partial, call: Piecewise, slots: int, group: Any
    ) -> Any:
        ctx.group, ctx.dtype, ctx.shape = group, sums.dtype, sums.shape
        return call.finish(_merging.merged(call, partial, slots, group), 0)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, None, None, None, None]:
        total = _AllReduce.apply(grad.to(ctx.dtype), ctx.group)
        return total[tuple(map(slice, ctx.shape))], None, None, None, None


class _AllReduce(torch.autograd.Function):
    """A sum over ranks, which is its own adjoint."""

    @staticmethod
    def forward(ctx: Any, addend: torch.Tensor, group: Any) -> torch.Tensor:
        ctx.group = group
        total = addend.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _AllReduce.apply(grad, ctx.group), None
