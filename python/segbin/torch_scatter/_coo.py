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
    """As ``scatter`` along the last axis of ``index``, without ``"mul"``.

    torch_scatter needs the ids to ascend. Here they may have any order.
    """
    return _reduce("segment_coo", src, index, out, dim_size, reduce)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """As ``scatter_sum`` along the last axis of ``index``."""
    return _reduce("segment_sum_coo", src, index, out, dim_size, "sum")


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The same as ``segment_sum_coo``."""
    return _reduce("segment_add_coo", src, index, out, dim_size, "sum")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """As ``scatter_mean`` along the last axis of ``index``, but integers round towards zero."""
    return _reduce("segment_mean_coo", src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As ``scatter_min`` along the last axis of ``index``."""
    return extremes(src, _groups("segment_min_coo", src, index, out, dim_size), out, "min")


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As ``scatter_max`` along the last axis of ``index``."""
    return extremes(src, _groups("segment_max_coo", src, index, out, dim_size), out, "max")


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Give each id the row of ``src`` that it names, along the last axis of ``index``."""
    dim = last_axis_of("gather_coo", src, "index", index)
    shape = resized(src, dim, index.size(dim))
    if out is not None:
        require_out("gather_coo", out, src, shape)
    if dim > 0:
        index = aligned(index, src.dim(), dim)
        require_expands("gather_coo", "index", index, shape, src)
    result = gather(src, Groups("gather_coo", index, dim, None, False))
    return result if out is None else out.copy_(result)
