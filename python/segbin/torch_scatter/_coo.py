"""Reductions and gathers along the last axis of an index."""

from torch import Tensor

from segbin.torch_scatter import _shortcuts
from segbin.torch_scatter._groups import (
    Groups,
    aligned,
    by_index,
    last_axis_of,
    refuse,
    require_expands,
    require_out,
    resized,
)
from segbin.torch_scatter._reductions import extreme_values, extremes, gather, means, sums


def _groups(
    function: str, src: Tensor, index: Tensor, out: Tensor | None, dim_size: int | None
) -> Groups:
    dim = last_axis_of(function, src, "index", index)
    return by_index(function, src, index, dim, out, dim_size)


def _reduce(
    function: str, src: Tensor, index: Tensor, out: Tensor | None, dim_size: int | None, reduce: str
) -> Tensor:
    dim = index.dim() - 1
    result = _shortcuts.by_index(src, index, dim, dim_size, reduce) if out is None else None
    if result is not None:
        return result
    groups = _groups(function, src, index, out, dim_size)
    if reduce in ("sum", "add"):
        return sums(src, groups, out)
    if reduce == "mean":
        return means(src, groups, out, "trunc")
    if reduce not in ("min", "max"):
        refuse(function, "reduce", f"must be sum, add, mean, min or max, got '{reduce}'")
    return extreme_values(src, groups, out, reduce)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the elements of ``src`` that share an id, along the last axis of ``index``.

    Args:
        src: The values.
        index: The group of each element. Its axes match the leading axes of ``src``. torch_scatter
            needs the ids to be sorted, but here they may have any order.
        out: A tensor to write the result to. Its existing values take part in the reduction.
        dim_size: The number of groups, unless ``out`` gives it. The default is the largest id plus
            one.
        reduce: ``"sum"`` or its synonym ``"add"``, ``"mean"``, ``"min"`` or ``"max"``.

    Returns:
        A tensor of ``src``'s dtype with an entry for each group. An empty group gives 0.
    """
    return _reduce("segment_coo", src, index, out, dim_size, reduce)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Return the sum of each group. ``segment_coo`` describes the arguments."""
    return _reduce("segment_sum_coo", src, index, out, dim_size, "sum")


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Return the sum of each group. This is the same as ``segment_sum_coo``."""
    return _reduce("segment_add_coo", src, index, out, dim_size, "sum")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Return the mean of each group. ``segment_coo`` describes the arguments.

    The mean of integers is rounded towards zero.
    """
    return _reduce("segment_mean_coo", src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Return each group's minimum and its position, as ``scatter_min`` does.

    ``segment_coo`` describes the arguments.
    """
    return extremes(src, _groups("segment_min_coo", src, index, out, dim_size), out, "min")


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Return each group's maximum and its position, as ``scatter_max`` does.

    ``segment_coo`` describes the arguments.
    """
    return extremes(src, _groups("segment_max_coo", src, index, out, dim_size), out, "max")


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Copy each group's row of ``src`` to every element of that group.

    Args:
        src: A row for each group, along the axis that matches the last axis of ``index``.
        index: The group of each element. Its axes match the leading axes of ``src``.
        out: A tensor to overwrite with the result.

    Returns:
        A tensor with a row for each id. For an ``index`` of one axis, it equals ``src[index]``.
    """
    dim = last_axis_of("gather_coo", src, "index", index)
    shape = resized(src, dim, index.size(dim))
    if out is not None:
        require_out("gather_coo", out, src, shape)
    if dim > 0:
        index = aligned(index, src.dim(), dim)
        require_expands("gather_coo", "index", index, shape, src)
    result = gather(src, Groups("gather_coo", index, dim, None, False))
    return result if out is None else out.copy_(result)
