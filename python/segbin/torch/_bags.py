"""Embedding bags as a graph from the rows of a table to the bags, and their gradients."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from segbin import _core
from segbin._aggregate import aggregate, aggregate_weight_backward
from segbin._groupings import Graph, Segments
from segbin._segment_sum import segment_sum


class Lookup(NamedTuple):
    """What is fixed in a call."""

    bags: Graph
    mode: str
    sparse: bool
    scales_by_frequency: bool


class _Entries(NamedTuple):
    """The ids that are kept, bag by bag, and their ``positions`` in the input."""

    offsets: Tensor
    positions: Tensor | None  # None if no id was padding.
    ids: Tensor

    @classmethod
    def of(cls, bags: Graph) -> "_Entries":
        offsets, positions, ids = map(torch.from_numpy, bags._arrays)
        count = int(offsets[-1])
        return cls(offsets, positions[:count] if len(positions) else None, ids[:count])


class _ByRow(NamedTuple):
    """The entries ``order[offsets[i]:offsets[i + 1]]`` name the table's row ``rows[i]``."""

    rows: Tensor | None  # None for all.
    offsets: Tensor
    order: Tensor


def _group_by_row(ids: Tensor, table_rows: int, sparse: bool) -> _ByRow:
    if not sparse:
        offsets, _, order = map(torch.from_numpy, Segments(ids, table_rows)._arrays)
        return _ByRow(None, offsets, order)
    in_order, order = ids.sort(stable=True)
    rows, counts = in_order.unique_consecutive(return_counts=True)
    return _ByRow(rows.long(), torch.constant_pad_nd(counts.cumsum(0), (1, 0)), order)


def _sums_by_row(grad: Tensor, entries: _Entries, by_row: _ByRow, factors: Tensor | None) -> Any:
    """The lookup reversed: each row sums its bags' gradients, times a factor for each entry."""
    sizes = entries.offsets.diff()
    bag_of_entry = torch.repeat_interleave(sizes, output_size=len(entries.ids))
    bags = bag_of_entry.index_select(0, by_row.order)
    uses = Graph._for_eager_calls(*_core.group_bags(bags, by_row.offsets, len(grad), True, None))
    factors = None if factors is None else factors.index_select(0, by_row.order)
    return aggregate(grad, uses, factors)


def _maxima_by_row(grad: Tensor, ids: Tensor, by_row: _ByRow) -> Any:
    """``ids`` has the row that gave each maximum, or -1."""
    if by_row.rows is not None:
        ids = torch.where(ids < 0, -1, torch.searchsorted(by_row.rows, ids))
    return segment_sum(grad, ids, len(by_row.offsets) - 1, out_of_range="drop")


def _table_gradient(
    grad: Tensor, lookup: Lookup, shape: torch.Size, weights: Tensor | None, index: Tensor | None
) -> Any:
    entries = _Entries.of(lookup.bags)
    by_row = _group_by_row(entries.ids, shape[0], lookup.sparse)
    working = torch.promote_types(grad.dtype, torch.float32)
    if index is not None:
        # Its last element stays -1, and is what the index of an empty bag names.
        ids = entries.ids.new_full((len(lookup.bags._arrays[2]) + 1,), -1)
        ids[slice(len(entries.ids)) if entries.positions is None else entries.positions] = (
            entries.ids
        )
        values = _maxima_by_row(grad, ids[index], by_row)
    elif lookup.mode == "mean":
        shares = grad.to(working) / entries.offsets.diff().clamp(min=1)[:, None]
        values = _sums_by_row(shares, entries, by_row, None)
    else:
        if weights is not None and entries.positions is not None:
            weights = weights.index_select(0, entries.positions)
        values = _sums_by_row(grad, entries, by_row, weights)
    if lookup.scales_by_frequency:
        values = values.to(working).div_(by_row.offsets.diff().clamp(min=1)[:, None])
    values = values.to(grad.dtype)
    if by_row.rows is None:
        return values
    return torch.sparse_coo_tensor(
        by_row.rows[None], values, shape, is_coalesced=True, check_invariants=False
    )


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
        table, weights, index = ctx.saved_tensors
        for_table = for_weights = None
        grad = grad.contiguous()  # Each row is read many times.
        if ctx.needs_input_grad[0]:
            for_table = _table_gradient(grad, ctx.lookup, ctx.shape, weights, index)
            # Autograd rebuilds a sparse gradient that nothing else holds, and so forgets that it
            # is coalesced. One that is held it copies.
            ctx.held = for_table if ctx.lookup.sparse else None
        if ctx.needs_input_grad[1]:
            for_weights = aggregate_weight_backward(grad, table, ctx.lookup.bags)
        return for_table, for_weights, None
