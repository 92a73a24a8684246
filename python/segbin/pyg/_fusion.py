"""What the layers share: whether a call can be fused, and the groupings that they reuse."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary
from torch_geometric.nn import Linear, MessagePassing, aggr

from segbin import Graph, _core, _torch_internals, aggregate
from segbin._types import Aggregation

_T = TypeVar("_T")

_REDUCTIONS: dict[str, Aggregation] = {
    "add": "sum",
    "sum": "sum",
    "mean": "mean",
    "max": "max",
    "min": "min",
}
_AGGREGATIONS = {
    "sum": aggr.SumAggregation,
    "mean": aggr.MeanAggregation,
    "max": aggr.MaxAggregation,
    "min": aggr.MinAggregation,
}
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_STEPS = ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
_HOOKS = [f"_{step}_forward_{when}hooks" for step in _STEPS for when in ("pre_", "")]
_METHODS = ("message", "aggregate", "message_and_aggregate", "update", "edge_update")


class Adjacency(NamedTuple):
    """What a fused layer gives ``message_and_aggregate`` in place of a sparse matrix."""

    graph: Graph
    weight: Tensor | None = None

    def aggregate(self, layer: MessagePassing, x: Tensor) -> Tensor:
        # PyG multiplies by the weights first, so it sums in their dtype if that is wider.
        has_float64_weights = self.weight is not None and self.weight.dtype == torch.float64
        if x.dtype == torch.float16 or has_float64_weights:
            x = promoted(x, self.weight)
        result: Tensor = aggregate(x, self.graph, self.weight, _REDUCTIONS[layer.aggr])
        return result


def can_fuse(layer: MessagePassing, base: type, edge_index: Any, *features: Any) -> bool:
    """Whether ``layer`` would do just what ``base`` does, and on tensors that segbin takes.

    ``features`` are matrices with a row for each node, or None.
    """
    return (
        not _torch_internals.is_traced()  # A trace would keep the grouping of its first edges.
        and isinstance(layer.aggr, str)
        and layer.aggr in _REDUCTIONS
        and is_unmodified(layer.aggr_module, _AGGREGATIONS[_REDUCTIONS[layer.aggr]])
        and layer.flow == "source_to_target"
        and layer.node_dim in (0, -2)
        and layer.decomposed_layers == 1
        and not layer.explain
        and not any(getattr(layer, hooks) for hooks in _HOOKS)
        and not _overrides_a_step(layer, base)
        and is_plain(edge_index)
        and edge_index.dtype in (torch.int32, torch.int64)
        and edge_index.ndim == 2
        and len(edge_index) == 2
        and _core.is_plain_tensor(edge_index)  # Not a wrapper of a transform.
        and all(x is None or (holds_floats(x) and x.ndim == 2) for x in features)
    )


def _overrides_a_step(layer: MessagePassing, base: type) -> bool:
    # PyG gives each class a generated `propagate`, unless the class has one of its own.
    origin = layer.propagate.__module__
    return not (origin.startswith("torch_geometric.") or origin.endswith("_propagate")) or any(
        name in vars(layer) or getattr(type(layer), name) is not getattr(base, name)
        for name in _METHODS
    )


def is_unmodified(module: Any, kind: type) -> bool:
    """Whether ``module`` is of just that class, and no hook sees its calls."""
    return type(module) is kind and not _torch_internals.has_hooks(module)


def is_plain(value: Any) -> bool:
    is_tensor = type(value) in (Tensor, torch.nn.Parameter)
    return is_tensor and value.is_cpu and value.layout == torch.strided


def holds_floats(value: Any) -> bool:
    return is_plain(value) and value.dtype in _FLOATS


def _computes_in_float16(weight: Tensor) -> bool:
    is_cast = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.float16
    return is_cast or weight.dtype == torch.float16


def is_plain_linear(module: Any) -> bool:
    """Whether the layer's weight matrix can be used directly, without calling the layer."""
    # The weight is of another type while it is lazy.
    return is_unmodified(module, Linear) and type(module.weight) is torch.nn.Parameter


def commutes(layer: MessagePassing, linear: Any) -> bool:
    """Whether the weight matrix of ``linear`` can be applied before or after the aggregation."""
    return (
        _REDUCTIONS[layer.aggr] in ("sum", "mean")
        and is_plain_linear(linear)
        and not _computes_in_float16(linear.weight)  # It may overflow in one order alone.
    )


def pair(x: Any) -> tuple[Any, Any]:
    """The features of the sources and of the targets."""
    return (x[0], x[1]) if isinstance(x, tuple | list) else (x, x)


def node_counts(sources: Tensor, targets: Tensor | None, size: Any) -> tuple[int, int] | None:
    """The numbers of sources and targets. None if ``size`` contradicts them, for PyG to report."""
    given = (None, None) if size is None else size
    num_targets = given[1] if targets is None else len(targets)
    counts = len(sources), len(sources) if num_targets is None else num_targets
    return counts if all(given[i] in (None, counts[i]) for i in (0, 1)) else None


_derived = WeakTensorKeyDictionary()


def remembered(edge_index: Tensor, key: Hashable, derive: Callable[[], _T]) -> _T:
    """Shares ``derive()`` among layers and steps, while ``edge_index`` lives and is not changed.

    The result must not refer to ``edge_index``, which it would keep alive.
    """
    changes = _torch_internals.count_of_changes(edge_index)
    if changes is None:
        return derive()
    state = (changes, edge_index.data_ptr(), edge_index.shape, edge_index.stride())
    known_state, results = _derived.get(edge_index, (None, {}))
    if known_state != state:
        results = {}
        _derived[edge_index] = (state, results)
    if key not in results:
        # The cached value must also work in later calls that train or run outside a transform.
        with torch.inference_mode(False), _torch_internals.outside_transforms():
            results[key] = derive()
    result: _T = results[key]
    return result


def graph_of(edge_index: Tensor, counts: tuple[int, int]) -> Graph:
    return remembered(edge_index, counts, lambda: Graph(edge_index, counts))


def promoted(result: Tensor, *operands: Tensor | None) -> Tensor:
    """``result`` in the dtype that PyG's arithmetic with ``operands`` gives, as under autocast."""
    for operand in operands:
        if operand is not None:
            result = result.to(torch.promote_types(result.dtype, operand.dtype))
    return result


def add_to_new(result: Tensor, addend: Tensor) -> Tensor:
    """``result + addend``, in place if that gives the same, to spare a large array."""
    if result.dtype != addend.dtype or _torch_internals.is_transformed():
        return result + addend
    return result.add_(addend)
