"""The gathers that make up the gradients of sums.

torch differentiates its own gathers with atomic additions, whose bits change from run to run on a
GPU. These are differentiated with segbin's sums instead.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from segbin._bincount import bincount
from segbin._segment_sum import segment_sum
from segbin._table import Batching, Parameter, Result, Row
from segbin.torch._autograd import Derivatives
from segbin.torch._driver import Operator


class _Take(Operator):
    """An operator that gathers from ``table`` at ``index``, which must be in range.

    Args:
        gather: Computes it with one of torch's operators.
        transpose: Takes ``table``'s shape, ``index`` and the result's gradient, and returns the
            gradient of ``table``.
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
        parameters = Parameter("table", "array"), Parameter("index", "array")
        result = Result(lambda a: gather(a.table, a.index).shape)
        row = Row(name, parameters, (result,), batching, takes_out=False)
        super().__init__(row, lambda a: derivatives, gather)

    def __call__(self, *given: Any) -> Any:
        # Where no atomics can follow, torch's own is quicker to call, and a compiler can fuse it.
        if given[0].is_cpu or not torch.is_grad_enabled():
            return self._kernel(*given)
        return self._dispatch([*given])

    def _run_fake(self, *items: Any) -> Any:
        return self._kernel(*items)


take_rows = _Take(
    "_take_rows",
    lambda table, index: table.index_select(0, index),
    lambda shape, index, grad: segment_sum(grad, index, shape[0], out_of_range="drop"),
    Batching(("table",), axis=1),
)

_take_bins = _Take(
    "_take_bins",
    lambda table, index: table.gather(-1, index),
    lambda shape, index, grad: bincount(index, grad, length=shape[-1], out_of_range="drop"),
    Batching(("table", "index")),
)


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


def merge_axes(values: torch.Tensor, axes: Sequence[int], place: int) -> torch.Tensor:
    """Makes ``axes`` one axis, at ``place``, that runs over them in row-major order."""
    if not axes:
        return values.unsqueeze(place)
    places = tuple(range(place, place + len(axes)))
    return values.movedim(tuple(axes), places).flatten(places[0], places[-1])


def gather_bins(
    table: torch.Tensor, ids: torch.Tensor, axes: Sequence[int], kept: torch.Tensor | None = None
) -> Any:
    """Gives each id the entry of its bin, or zero if it has none.

    ``table`` has the axes of ``ids`` other than ``axes``, and then the bins.
    """
    padded, index = redirect_to_zero(table, -1, table.shape[-1], ids.long(), kept)
    if list(axes) == [index.ndim - 1]:
        return _take_bins(padded, index)
    taken = _take_bins(padded, merge_axes(index, axes, table.ndim - 1))
    split = taken.reshape((*taken.shape[:-1], *(index.shape[axis] for axis in axes)))
    return split.movedim(tuple(range(table.ndim - 1, index.ndim)), tuple(axes))
