"""Embedding bags as a graph from the rows of a table to the bags, and their gradients."""

import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from segbin import _core, _torch_internals
from segbin._aggregate import aggregate, aggregate_weight_backward
from segbin._groupings import Graph
from segbin._segment_sum import segment_sum


class Lookup(NamedTuple):
    """The arguments of a call that have no gradient."""

    bags: Graph
    mode: str
    sparse: bool
    scales_by_frequency: bool


def _sizes(graph: Graph) -> Tensor:
    """Each target's number of edges."""
    return torch.from_numpy(graph._arrays[0]).diff()


def _maxima_by_row(grad: Tensor, uses: Graph, index: Tensor) -> Any:
    """``index`` has the position of the id that gave each maximum, or -1 for an empty bag."""
    sizes, positions = _sizes(uses), torch.from_numpy(uses._arrays[1])
    rows = torch.repeat_interleave(sizes)
    row_at = rows.new_full((len(positions) + 1,), -1)  # The last stays -1.
    row_at[positions[: len(rows)]] = rows
    return segment_sum(grad, row_at[index], len(sizes), out_of_range="drop")


def _table_gradient(
    grad: Tensor, lookup: Lookup, weights: Tensor | None, index: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Returns the table's gradient, and for a sparse one the table rows that it covers."""
    grouping, rows = _core.reverse_bags(lookup.bags, lookup.sparse)
    uses = Graph._for_eager_calls(*grouping)
    working = torch.promote_types(grad.dtype, torch.float32)
    if index is not None:
        values = _maxima_by_row(grad, uses, index)
    elif lookup.mode == "mean":
        values = aggregate(grad.to(working) / _sizes(lookup.bags).clamp(min=1)[:, None], uses)
    else:
        values = aggregate(grad, uses, weights)
    if lookup.scales_by_frequency:
        values = values.to(working).div_(_sizes(uses).clamp(min=1)[:, None])
    return values.to(grad.dtype), torch.from_numpy(rows)


def _gradients_by_operators(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
    """The backward pass in torch's operators, for a batched or traced ``grad``."""
    table, weights, index = ctx.saved_tensors
    lookup: Lookup = ctx.lookup
    offsets, order, rows = (torch.from_numpy(array).long() for array in lookup.bags._arrays)
    sizes = offsets.diff()
    bags = torch.repeat_interleave(sizes)
    rows = rows[: len(bags)]
    positions = order[: len(bags)] if len(order) > 0 else torch.arange(len(bags))
    terms = grad.to(torch.promote_types(grad.dtype, torch.float32)).index_select(0, bags)
    for_table = for_weights = None
    if ctx.needs_input_grad[1]:
        products = (terms * table[rows]).sum(1).to(weights.dtype)
        for_weights = products.new_zeros(weights.shape).index_add(0, positions, products)
    if ctx.needs_input_grad[0]:
        if index is not None:
            terms = torch.where(index[bags] == positions[:, None], terms, 0)
        elif lookup.mode == "mean":
            terms = terms / sizes[bags, None]
        elif weights is not None:
            terms = terms * weights[positions, None]
        if lookup.scales_by_frequency:
            terms = terms / torch.bincount(rows)[rows, None]
        if lookup.sparse:
            for_table = torch.sparse_coo_tensor(
                rows[None], terms.to(grad.dtype), ctx.shape, check_invariants=False
            )
        else:
            for_table = terms.new_zeros(ctx.shape).index_add(0, rows, terms).to(grad.dtype)
    return for_table, for_weights


def _keep_coalesced(ctx: Any, rows: Tensor) -> None:
    """Autograd forgets that a gradient is coalesced when it makes it a leaf's ``grad``."""
    accumulator = ctx.next_functions[0][0]
    leaf = getattr(accumulator, "variable", None)
    if leaf is None:
        return

    def mark(*_: Any) -> None:
        _torch_internals.mark_coalesced(leaf.grad, rows)

    # The accumulator may outlive this call's graph.
    weakref.finalize(ctx, accumulator.register_hook(mark).remove)


class EmbeddingBags(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, weights: Tensor | None, lookup: Lookup) -> Any:
        is_max = lookup.mode == "max"
        result: Any = _core.aggregate(table, lookup.bags, weights, lookup.mode, is_max, None)
        result, index = result if is_max else (result, None)
        # A table that is saved could not be changed before the backward pass, as max_norm does.
        ctx.save_for_backward(table if ctx.needs_input_grad[1] else None, weights, index)
        ctx.lookup, ctx.shape = lookup, table.shape
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        if _torch_internals.is_traced() or _core.torch_needs((grad,)) == _core.NEEDS_OPERATOR:
            return *_gradients_by_operators(ctx, grad), None
        table, weights, index = ctx.saved_tensors
        for_table = for_weights = None
        grad = grad.contiguous()  # Each row is read many times.
        if ctx.needs_input_grad[0]:
            for_table, rows = _table_gradient(grad, ctx.lookup, weights, index)
            if ctx.lookup.sparse:
                for_table = torch.sparse_coo_tensor(
                    rows[None], for_table, ctx.shape, is_coalesced=True, check_invariants=False
                )
                _keep_coalesced(ctx, rows)
        if ctx.needs_input_grad[1]:
            for_weights = aggregate_weight_backward(grad, table, ctx.lookup.bags)
        return for_table, for_weights, None
