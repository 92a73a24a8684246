"""The gathers of which the sums' gradients consist.

torch differentiates its own gathers with atomic additions, whose bits change from run to run on a
GPU. These are differentiated with segbin's sums.
"""

from collections.abc import Callable
from typing import Any

import torch

from segbin.torch._autograd import Derivatives
from segbin.torch._operator import BaseOperator
from segbin.torch._parameters import Arguments, tensor
from segbin.torch._vmap import Batching


class _Take(BaseOperator):
    """Takes from ``table`` at ``index``, which is in range.

    Args:
        gather: Does it with one of torch's operators.
        transpose: Takes ``table``'s shape, ``index`` and a gradient, and gives ``table``'s.
    """

    def __init__(
        self,
        name: str,
        gather: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
        transpose: Callable[[torch.Size, torch.Tensor, torch.Tensor], torch.Tensor],
        batching: Batching,
    ) -> None:
        derivatives = Derivatives(
            inputs=("table",),
            saved=("index",),
            backward=lambda a, grad: (transpose(a.table.shape, a.index, grad),),
            forward=lambda a, tangent: self(tangent, a.index),
        )
        super().__init__(name, [tensor("table"), tensor("index")], 1, derivatives, batching)
        self._gather = gather

    def __call__(self, table: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        # Where no atomics can follow, torch's own is quicker to call, and a compiler can fuse it.
        is_safe = table.is_cpu or not torch.is_grad_enabled()
        return (self._gather if is_safe else self._op)(table, index)

    def _run(self, *values: Any) -> Any:
        return self._gather(*values)

    def _fake_result(self, arguments: Arguments) -> Any:
        return self._gather(arguments.table, arguments.index)


take_rows = _Take(
    "_take_rows",
    lambda table, index: table.index_select(0, index),
    lambda shape, index, grad: torch.ops.segbin.segment_sum(
        grad, index, shape[0], out_of_range="drop"
    ),
    Batching(("table",), axis=1),
)

take_bins = _Take(
    "_take_bins",
    lambda table, index: table.gather(-1, index),
    lambda shape, index, grad: torch.ops.segbin.bincount(
        index, grad, length=shape[-1], out_of_range="drop"
    ),
    Batching(("table", "index")),
)
