"""Operators that make a ``Segments`` or a ``Graph`` under a tracer or a transform.

The functions are called like those of ``_core``, but return tensors and no C++ object.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from segbin import _core
from segbin._table import Parameter
from segbin.torch._fake import known
from segbin.torch._fitting import fit
from segbin.torch._schema import LIBRARY, NOT_CAPTURED, TAGS
from segbin.torch._vmap import call_for_each_sample

_POLICY = Parameter("out_of_range", "out_of_range")
_IDS = (
    Parameter("segment_ids", "array", list_kind="ids"),
    Parameter("num_segments", "integer", None),
    _POLICY,
)
_OFFSETS = (Parameter("offsets", "array", list_kind="ids"),)
_EDGES = (
    Parameter("edge_index", "array", list_kind="ids"),
    *[Parameter("num_nodes", "integer")] * 2,
    _POLICY,
)


def _register(
    name: str, declarations: str, count: int, shapes: Callable[..., Sequence[Sequence[Any]]]
) -> Any:
    """The operator gives the first ``count`` arrays that ``_core``'s function does."""

    def run(*items: Any) -> Any:
        _, arrays = getattr(_core, name)(*items)
        if isinstance(arrays[0], torch.Tensor):  # On a GPU, where they are new.
            return _as_results(list(arrays[:count]))
        if name == "group_ids":
            # With room for the rows that were dropped, so that its size is known to a tracer.
            offsets, ids, order = arrays
            arrays = offsets, ids, np.pad(order, (0, ids.size - order.size))
        # Copies, as the results of an operator must be tensors like any other.
        return _as_results([torch.from_numpy(array).clone() for array in arrays[:count]])

    def run_fake(*items: Any) -> Any:
        return _as_results([items[0].new_empty(s, dtype=torch.int32) for s in shapes(*items)])

    def run_vmap(info: Any, axes: Sequence[Any], ids: torch.Tensor, *rest: Any) -> Any:
        batches = {"ids": ids.movedim(axes[0], 0)}
        each = call_for_each_sample(
            lambda sample: op(sample["ids"], *rest), batches, batches, info.batch_size
        )
        return each, 0

    results = ", ".join(["Tensor"] * count)
    LIBRARY.define(f"_{name}({declarations}) -> ({results})", tags=TAGS + NOT_CAPTURED)
    op = getattr(torch.ops.segbin, f"_{name}").default
    LIBRARY.impl(op, run, "CompositeExplicitAutograd")
    torch.library.register_fake(op, run_fake, lib=LIBRARY)
    torch.library.register_vmap(op, run_vmap, lib=LIBRARY)
    return op


def _as_results(tensors: list[torch.Tensor]) -> Any:
    return tensors[0] if len(tensors) == 1 else tuple(tensors)


def _graph_shapes(edge_index: Any, num_sources: Any, num_targets: Any, *_: Any) -> list[list[Any]]:
    edges = edge_index.numel() // 2
    return [[num_sources + 1], [edges], [edges], [num_targets + 1], [edges], [edges], [2, edges]]


_group_ids = _register(
    "group_ids",
    "Tensor segment_ids, SymInt? num_segments, str out_of_range",
    3,
    lambda ids, count, _: [[known(None) if count is None else count + 1], ids.shape, [ids.numel()]],
)
_group_offsets = _register("group_offsets", "Tensor offsets", 1, lambda given: [[given.numel()]])
_group_edges = _register(
    "group_edges",
    "Tensor edge_index, SymInt num_sources, SymInt num_targets, str out_of_range",
    7,
    _graph_shapes,
)


def group_ids(*given: Any) -> tuple[None, Any]:
    return None, _group_ids(*fit("Segments", _IDS, given))


def group_offsets(*given: Any) -> tuple[None, Any]:
    return None, (_group_offsets(*fit("Segments.from_offsets", _OFFSETS, given)), None, None)


def group_edges(*given: Any) -> tuple[None, Any]:
    return None, _group_edges(*fit("Graph", _EDGES, given))
