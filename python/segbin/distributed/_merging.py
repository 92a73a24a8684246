"""Merges the partial results of all ranks, in the order of the ranks."""

from typing import Any

import torch
import torch.distributed as dist

from segbin._pieces import Partial, Piecewise
from segbin.distributed._agreement import agreement


def merged(
    call: Piecewise, partial: Partial, slots: int, group: "dist.ProcessGroup | None"
) -> Partial:
    """Each rank merges a share of the cells and sends it to all, so none receives over two copies.

    Fields travel as bytes, as a process group may know neither their dtype nor how they merge.
    """
    if partial[0].shape[call.slot_axis] < slots:
        partial = call.widened(partial, slots)
    ranks, shape, cells = dist.get_world_size(group), partial[0].shape, partial[0].numel()
    if cells == 0:
        return partial
    share = -(-cells // ranks)
    tables = []
    for field in partial:
        sent = field.reshape(-1)
        if cells < ranks * share:
            sent = torch.nn.functional.pad(sent, (0, ranks * share - cells))
        table = sent.new_empty((ranks, share))
        dist.all_to_all_single(_bytes(table).view(-1), _bytes(sent), group=group)
        tables.append(table)
    total = [table[0].clone() for table in tables]
    with agreement(call.function, group):  # A count may overflow in one rank's share alone.
        for rank in range(1, ranks):
            call.merge(total, [table[rank] for table in tables])
    for table, field in zip(tables, total, strict=True):
        dist.all_gather(list(_bytes(table)), _bytes(field), group)
    return [table.view(-1)[:cells].view(shape) for table in tables]


def first_position(count: int, group: "dist.ProcessGroup | None") -> int:
    """The sum of the ``count`` of all lower ranks."""
    counts = torch.empty((dist.get_world_size(group), 1), dtype=torch.int64)
    dist.all_gather(list(counts), torch.tensor([count]), group)
    return int(counts[: dist.get_rank(group)].sum())


def _bytes(tensor: torch.Tensor) -> Any:
    return tensor.view(torch.uint8)
