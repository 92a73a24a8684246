"""The reductions in torch's own operators, which run on any device and under TorchScript."""

import torch
from torch import Tensor

from segbin.torch_scatter._groups import Groups, aligned, refuse, require_integers, resized


def widened(src: Tensor) -> Tensor:
    """16-bit floats are combined in float32, as the kernels do."""
    return src.float() if src.is_floating_point() and src.element_size() < 4 else src


def padded(src: Tensor, dim: int, before: int, after: int) -> Tensor:
    """Pads with zeros along ``dim``. Under autocast, ``torch.cat`` would refuse some dtypes."""
    if src.numel() == 0:  # torch 2.6 refuses to leave an empty axis among those that it pads.
        return torch.constant_pad_nd(src.transpose(dim, -1), [before, after]).transpose(dim, -1)
    return torch.constant_pad_nd(src, [0, 0] * (src.dim() - 1 - dim) + [before, after])


def expanded_ids(groups: Groups, shape: list[int]) -> Tensor:
    require_integers(groups.function, "index", groups.keys)
    return aligned(groups.keys.long(), len(shape), groups.dim).expand(shape)


def _result_shape(src: Tensor, groups: Groups) -> list[int]:
    size = groups.size
    if size is None:
        size = int(groups.keys.max()) + 1 if groups.keys.numel() > 0 else 0
    elif size < 0:
        refuse(groups.function, "dim_size", f"must not be negative, got {size}")
    return resized(src, groups.dim, size)


def sums(src: Tensor, groups: Groups) -> Tensor:
    wide, ids = widened(src), expanded_ids(groups, list(src.shape))
    result = wide.new_zeros(_result_shape(src, groups)).scatter_add_(groups.dim, ids, wide)
    return result.to(src.dtype)


def products(src: Tensor, groups: Groups) -> Tensor:
    wide, ids = widened(src), expanded_ids(groups, list(src.shape))
    ones = wide.new_ones(_result_shape(src, groups))
    return ones.scatter_reduce_(groups.dim, ids, wide, "prod").to(src.dtype)


def extremes(src: Tensor, groups: Groups, name: str) -> tuple[Tensor, Tensor]:
    """The values are gathered from their positions, so that one of equals gets all the gradient."""
    dim, length = groups.dim, src.size(groups.dim)
    ids, shape = expanded_ids(groups, list(src.shape)), _result_shape(src, groups)
    values = candidates = src.detach()
    if src.is_floating_point():
        candidates = values.masked_fill(values.isnan(), -torch.inf if name == "max" else torch.inf)
    best = values.new_zeros(shape)
    best = best.scatter_reduce(dim, ids, candidates, "a" + name, include_self=False)
    positions = aligned(torch.arange(length, device=src.device), src.dim(), dim)
    positions = torch.where(values == best.gather(dim, ids), positions, length)
    arg = ids.new_full(shape, length).scatter_reduce(dim, ids, positions, "amin")
    return padded(src, dim, 0, 1).gather(dim, arg), arg


def gather(table: Tensor, groups: Groups) -> Tensor:
    shape = resized(table, groups.dim, groups.keys.size(min(groups.dim, groups.keys.dim() - 1)))
    return table.gather(groups.dim, expanded_ids(groups, shape))
