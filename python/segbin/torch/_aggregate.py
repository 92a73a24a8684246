"""``aggregate`` and its two gradients.

With the index of any extreme held fixed, ``(aggregate(x, weight) * grad).sum()`` is linear in each
of ``x``, ``weight`` and ``grad``. Each operator is its derivative for one of the three, so every
derivative of one operator is another of them.
"""

from collections.abc import Callable
from typing import Any

import torch

from segbin.torch._autograd import Derivatives
from segbin.torch._indexed import EXTREMES, RETURN_INDEX, IndexedOperator, pick_rows
from segbin.torch._operator import Operator
from segbin.torch._parameters import REDUCE, Arguments, flag, optional_tensor, size, tensor
from segbin.torch._segment_sum import redirect_to_zero

_ops = torch.ops.segbin
_GRAPH = (tensor("edge_index", "ids"), size("num_sources"), size("num_targets"))
_WEIGHT = optional_tensor("weight", "float")
_INDEX = optional_tensor("index", "ids")


def _graph(a: Arguments) -> tuple[Any, ...]:
    return a.edge_index, a.num_sources, a.num_targets


def _index(a: Arguments) -> Any:
    return a.index if a.reduce in EXTREMES else None


def _for_grad(a: Arguments, x: torch.Tensor, weight: torch.Tensor | None) -> Any:
    if a.reduce not in EXTREMES:
        return _ops.aggregate(x, *_graph(a), weight, a.reduce)[0]
    count = a.edge_index.shape[1]
    sources, edges = redirect_to_zero(a.edge_index[0].long(), 0, count, a.index)
    rows = pick_rows(x, torch.where(edges == a.index, sources[edges], -1))
    if weight is None:
        return rows
    weight, edges = redirect_to_zero(weight, 0, count, a.index)
    if weight.ndim == 1:
        return (weight[edges] * rows).to(x.dtype)
    heads = torch.arange(x.shape[1]).view(-1, *[1] * (x.ndim - 2))
    return (weight[edges, heads] * rows).to(x.dtype)


def _for_x(a: Arguments, grad: torch.Tensor, weight: torch.Tensor | None) -> Any:
    return _ops.aggregate_backward(grad, *_graph(a), weight, a.reduce, _index(a))


def _for_weight(a: Arguments, grad: torch.Tensor, x: torch.Tensor) -> Any:
    per_head = a.per_head if hasattr(a, "per_head") else len(a.weight.shape) == 2
    return _ops.aggregate_weight_backward(grad, x, *_graph(a), a.reduce, per_head, _index(a))


_FORMULAS: dict[str, tuple[Callable[..., Any], tuple[str, str]]] = {
    "grad": (_for_grad, ("x", "weight")),
    "x": (_for_x, ("grad", "weight")),
    "weight": (_for_weight, ("grad", "x")),
}
"""The derivative for each of the three, and the other two, which it takes."""


def _derivatives_of_operator_for(role: str, results: tuple[str, ...] = ()) -> Derivatives:
    own_formula, (first, second) = _FORMULAS[role]

    def backward(a: Arguments, grad: torch.Tensor, *_: None) -> list[Any]:
        known = vars(a) | {role: grad}
        return [
            _FORMULAS[name][0](a, *map(known.get, _FORMULAS[name][1])) if name in a.needed else None
            for name in (first, second)
        ]

    def forward(a: Arguments, first_tangent: Any, second_tangent: Any) -> Any:
        tangent = own_formula(a, first_tangent, getattr(a, second))
        if second_tangent is not None:
            tangent = tangent + own_formula(a, getattr(a, first), second_tangent)
        return (tangent, None) if results else tangent

    saved = (first, second, "edge_index", "index")
    only_for = {first: second, second: first}
    return Derivatives((first, second), saved, backward, forward, results, only_for)


aggregate = IndexedOperator(
    "aggregate",
    [tensor("x", "float"), *_GRAPH, _WEIGHT, REDUCE, RETURN_INDEX],
    finds_extreme=lambda a: a.reduce in EXTREMES,
    shape=lambda a: (a.num_targets, *a.x.shape[1:]),
    derivatives=_derivatives_of_operator_for("grad", results=("result", "index")),
)

aggregate_backward = Operator(
    "aggregate_backward",
    [tensor("grad", "float"), *_GRAPH, _WEIGHT, REDUCE, _INDEX],
    shape=lambda a: (a.num_sources, *a.grad.shape[1:]),
    derivatives=_derivatives_of_operator_for("x"),
)

aggregate_weight_backward = Operator(
    "aggregate_weight_backward",
    [tensor("grad", "float"), tensor("x", "float"), *_GRAPH, REDUCE, flag("per_head"), _INDEX],
    shape=lambda a: (a.edge_index.shape[1], *a.x.shape[1 : 2 if a.per_head else 1]),
    derivatives=_derivatives_of_operator_for("weight"),
)
