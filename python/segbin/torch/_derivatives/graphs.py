"""``aggregate`` and its two gradients.

With the index of any extreme held fixed, ``(aggregate(x, weight) * grad).sum()`` is linear in each
of ``x``, ``weight`` and ``grad``. Each operator is its derivative for one of the three, so every
derivative of one operator is another of them.
"""

from collections.abc import Callable
from typing import Any

import torch

from segbin._aggregate import aggregate, aggregate_backward, aggregate_weight_backward
from segbin._shapes import Arguments
from segbin._table import EXTREMES
from segbin.torch._autograd import Derivatives
from segbin.torch._derivatives.gathers import redirect_to_zero
from segbin.torch._schema import as_tensors


def _index(a: Arguments) -> Any:
    return a.index if a.reduce in EXTREMES else None


def _is_per_head(weight: Any) -> bool:
    return bool(len(weight.shape) == 2 and weight.shape[1] != 1)


def _for_grad(a: Arguments, x: torch.Tensor, weight: torch.Tensor | None) -> Any:
    if a.reduce not in EXTREMES:
        return aggregate(x, a.graph, weight, a.reduce)
    *_, edge_index = as_tensors(a.graph)
    count = edge_index.shape[1]
    sources, edges = redirect_to_zero(edge_index[0].long(), 0, count, a.index)
    chosen = torch.where(edges == a.index, sources[edges], -1)
    padded, chosen = redirect_to_zero(x, 0, x.shape[0], chosen)
    rows = padded.gather(0, chosen)
    if weight is None:
        return rows
    weight, edges = redirect_to_zero(weight, 0, count, a.index)
    if not _is_per_head(weight):
        return (weight.flatten()[edges] * rows).to(x.dtype)
    heads = torch.arange(x.shape[1]).view(-1, *[1] * (x.ndim - 2))
    return (weight[edges, heads] * rows).to(x.dtype)


def _for_x(a: Arguments, grad: torch.Tensor, weight: torch.Tensor | None) -> Any:
    return aggregate_backward(grad, a.graph, weight, a.reduce, index=_index(a))


def _for_weight(a: Arguments, grad: torch.Tensor, x: torch.Tensor) -> Any:
    weight = a.weight if hasattr(a, "weight") else a.result
    per_head = _is_per_head(weight)
    result = aggregate_weight_backward(
        grad, x, a.graph, a.reduce, per_head=per_head, index=_index(a)
    )
    return result if result.ndim == len(weight.shape) else result.unsqueeze(1)


_FORMULAS: dict[str, tuple[Callable[..., Any], tuple[str, str]]] = {
    "grad": (_for_grad, ("x", "weight")),
    "x": (_for_x, ("grad", "weight")),
    "weight": (_for_weight, ("grad", "x")),
}
"""The derivative for each of the three, and the other two, which it takes."""


def derivatives_of_operator_for(role: str) -> Derivatives:
    own_formula, (first, second) = _FORMULAS[role]

    def backward(a: Arguments, grad: torch.Tensor) -> list[Any]:
        known = vars(a) | {role: grad}
        return [
            _FORMULAS[name][0](a, *map(known.get, _FORMULAS[name][1])) if name in a.needed else None
            for name in (first, second)
        ]

    def forward(a: Arguments, first_tangent: Any, second_tangent: Any) -> Any:
        tangent = own_formula(a, first_tangent, getattr(a, second))
        if second_tangent is not None:
            tangent = tangent + own_formula(a, getattr(a, first), second_tangent)
        return tangent

    saved = (first, second, "index")
    only_for = {first: second, second: first}
    return Derivatives((first, second), saved, backward, forward, only_for)
