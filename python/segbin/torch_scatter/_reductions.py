"""Each reduction, on segbin's kernels or torch's operators. The values in ``out`` take part."""

import torch
from torch import Tensor

from segbin.torch_scatter import _kernels, _portable
from segbin.torch_scatter._groups import Groups, aligned
from segbin.torch_scatter._portable import expanded_ids, widened


def sums(src: Tensor, groups: Groups, out: Tensor | None = None) -> Tensor:
    has_kernel = _kernels.reduces(src, groups.function)
    if out is None:
        return _kernels.sums(src, groups) if has_kernel else _portable.sums(src, groups)
    # A small `src` is added to `out` in place, which saves a second table. That is not done for
    # 16-bit values, which would be rounded at each step, nor where segbin's GPU kernels were
    # chosen, as torch's order of addition varies from run to run there.
    if src.element_size() >= 4 and (not has_kernel or (src.is_cpu and src.numel() < out.numel())):
        if has_kernel:
            _kernels.require_ids_in_range(src, groups)
        return out.scatter_add_(groups.dim, expanded_ids(groups, list(src.shape)), src)
    wide = widened(src)
    if has_kernel:
        return out.add_(_kernels.sums(wide, groups))
    return out.add_(_portable.sums(wide, groups))


def counts(src: Tensor, groups: Groups, size: int) -> Tensor:
    """The integer sizes of the ``size`` groups, in a shape that broadcasts to the result's."""
    function, keys, dim, _, are_offsets = groups
    if are_offsets:
        found = keys.diff()
    elif keys.dim() == 1 and _kernels.reduces(src, function):
        found = _kernels.counts(keys, size)
    else:
        along = Groups(function, keys, dim if keys.dim() > 1 else 0, size, False)
        found = sums(torch.ones_like(keys, dtype=torch.int64), along)
    return aligned(found, src.dim(), dim)


def sized_as(result: Tensor, groups: Groups) -> Groups:
    """``groups`` with the size of ``result``, so later passes need not find the largest id."""
    function, keys, dim, _, are_offsets = groups
    return Groups(function, keys, dim, result.size(dim), are_offsets)


def means(src: Tensor, groups: Groups, out: Tensor | None, rounding: str) -> Tensor:
    """A plain sum over a count, as in torch_scatter. ``rounding`` is for integers."""
    is_integer = not (src.is_floating_point() or src.is_complex())
    totals = sums(src.long() if is_integer else widened(src), groups)
    if out is not None:
        totals = totals + out
    divisors = counts(src, groups, totals.size(groups.dim)).clamp(min=1)
    result = totals.div_(divisors, rounding_mode=rounding) if is_integer else totals.div_(divisors)
    if out is not None:
        return out.copy_(result)
    return result if result.dtype == src.dtype else result.to(src.dtype)


def products(src: Tensor, groups: Groups, out: Tensor | None) -> Tensor:
    if src.requires_grad:  # torch_scatter gives a factor of zero no gradient.
        src = torch.where(src == 0, src.detach(), src)
    if _kernels.serves(src):
        result = _kernels.products(src, groups)
    else:
        result = _portable.products(src, groups)
    if out is not None:
        return out.mul_(result)
    return result if src.numel() > 0 else result * torch.zeros_like(result)


def extremes(src: Tensor, groups: Groups, out: Tensor | None, name: str) -> tuple[Tensor, Tensor]:
    length = src.size(groups.dim)
    if _kernels.reduces(src, groups.function):
        values, arg = _kernels.extremes(src, groups, name)
        arg = torch.where(arg < 0, length, arg)
    else:
        values, arg = _portable.extremes(src, groups, name)
    if out is None:
        return values, arg
    wins = (values > out if name == "max" else values < out) & (arg != length)
    return out.copy_(torch.where(wins, values, out)), torch.where(wins, arg, length)


def extreme_values(src: Tensor, groups: Groups, out: Tensor | None, name: str) -> Tensor:
    if out is None and _kernels.reduces(src, groups.function):
        return _kernels.extremes(src, groups, name)[0]
    return extremes(src, groups, out, name)[0]


def gather(table: Tensor, groups: Groups) -> Tensor:
    """Gives each id its group's entry of ``table``."""
    if _kernels.serves(table):
        if table.is_floating_point():
            length = groups.keys.size(groups.dim if groups.keys.dim() > 1 else 0)
            return _kernels.gather(table, sized_as(table, groups), length)
        _kernels.require_ids_in_range(table, sized_as(table, groups))
    return _portable.gather(table, groups)
