"""The functions of ``torch_scatter.composite``, which make several passes over each group."""

import torch
from torch import Tensor

from segbin.torch_scatter import _kernels
from segbin.torch_scatter._groups import Groups, by_index, refuse
from segbin.torch_scatter._portable import widened
from segbin.torch_scatter._reductions import counts, extreme_values, gather, sized_as, sums

__all__ = ["scatter_log_softmax", "scatter_logsumexp", "scatter_softmax", "scatter_std"]


def _groups_of_floats(
    function: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Groups:
    if not src.is_floating_point():
        refuse(function, "src", f"must hold floats, got {src.dtype}")
    return by_index(function, src, index, dim, out, dim_size)


def _below_peaks(src: Tensor, groups: Groups) -> tuple[Tensor, Groups]:
    """Each element less its group's maximum. A group of nothing but ``-inf`` stays so."""
    peaks = extreme_values(src, groups, None, "max")
    groups = sized_as(peaks, groups)
    return src - gather(peaks.masked_fill(peaks == -torch.inf, 0), groups), groups


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """Compute the softmax of the floats in ``src`` within each group.

    ``scatter`` describes the arguments.

    Returns:
        A tensor of ``src``'s shape and dtype. A group that holds only ``-inf`` gives zeros.
    """
    groups = _groups_of_floats("scatter_softmax", src, index, dim, None, dim_size)
    if _kernels.serves(src):
        return _kernels.softmax(src, groups)
    if torch.jit.is_scripting() and src.is_cpu:
        return _kernels.softmax_in_script(src, groups)
    shifted, groups = _below_peaks(widened(src), groups)
    terms = shifted.exp()
    totals = sums(terms, groups)
    return (terms / gather(totals.masked_fill(totals == 0, 1), groups)).to(src.dtype)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """Compute the logarithm of the softmax of the floats in ``src`` within each group.

    That is ``src - max - log(sum(exp(src - max)) + eps)``, where ``max`` and ``sum`` are taken over
    the group. ``scatter`` describes the other arguments.

    Returns:
        A tensor of ``src``'s shape and dtype.
    """
    groups = _groups_of_floats("scatter_log_softmax", src, index, dim, None, dim_size)
    shifted, groups = _below_peaks(widened(src), groups)
    logs = (sums(shifted.exp(), groups) + eps).log()
    return (shifted - gather(logs, groups)).to(src.dtype)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """Compute the logarithm of the sum of the exponentials in each group, leaving out NaNs.

    That is ``max + log(sum(exp(src - max)) + eps)``, where ``max`` and ``sum`` are taken over the
    group. A value of ``out`` counts as one more element, and stays unchanged where the group's own
    result would not be finite. ``scatter`` describes the other arguments.

    Returns:
        A tensor with an entry for each group. Without ``out``, a group that is empty or holds only
        ``-inf`` gives 0.
    """
    groups = _groups_of_floats("scatter_logsumexp", src, index, dim, out, dim_size)
    values = widened(src).masked_fill(src.isnan(), -torch.inf)
    peaks = extreme_values(values, groups, None, "max")
    groups = sized_as(peaks, groups)
    shifted = values - gather(peaks, groups)  # NaN where a peak is infinite.
    totals = sums(shifted.masked_fill(shifted.isnan(), -torch.inf).exp(), groups)
    is_void = (totals == 0) & (peaks != torch.inf)
    result = (totals.masked_fill(totals == 0, 1) + eps).log() + peaks
    if out is None:
        return result.masked_fill(is_void, 0).to(src.dtype)
    keeps = is_void | result.isinf() | out.isnan() | (out == torch.inf)
    joined = torch.logaddexp(result.masked_fill(keeps, 0), widened(out).masked_fill(keeps, 0))
    return out.copy_(torch.where(keeps, out, joined.to(src.dtype)))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Compute the standard deviation of each group.

    That is ``sqrt(squares / (d + 1e-6))``, where ``squares`` is the sum of the squared deviations
    from the group's mean. ``d`` is the group's size, minus one if ``unbiased`` is true, and at
    least 1. If ``out`` is given, the squares are added to it, and the new total is used.
    ``scatter`` describes the other arguments.

    Returns:
        A new tensor with an entry for each group, even if ``out`` is given.
    """
    groups = by_index("scatter_std", src, index, dim, out, dim_size)
    values = widened(src) if src.is_floating_point() or src.is_complex() else src.float()
    totals = sums(values, groups)
    groups = sized_as(totals, groups)
    sizes = counts(src, groups, totals.size(groups.dim))
    deviations = values - gather(totals / sizes.clamp(min=1), groups)
    squares = sums(deviations * deviations, groups)
    if out is not None:
        squares = squares + out
        out.copy_(squares)
    divisors = (sizes - 1 if unbiased else sizes).clamp(min=1).to(squares.dtype) + 1e-6
    is_flat = squares == 0  # The square root's gradient would be NaN there.
    result = (squares.masked_fill(is_flat, 1) / divisors).sqrt().masked_fill(is_flat, 0)
    return result.to(src.dtype) if src.is_floating_point() else result
