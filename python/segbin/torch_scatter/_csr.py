"""Reductions and gathers over ranges of rows."""

import torch
from torch import Tensor

from segbin.torch_scatter import _kernels, _shortcuts
from segbin.torch_scatter._groups import (
    Groups,
    aligned,
    last_axis_of,
    refuse,
    require_expands,
    require_integers,
    require_out,
    resized,
    size_of_out,
)
from segbin.torch_scatter._portable import padded
from segbin.torch_scatter._reductions import extreme_values, extremes, gather, means, sums


def _axis(function: str, src: Tensor, indptr: Tensor) -> int:
    dim = last_axis_of(function, src, "indptr", indptr)
    if dim > 0:
        shape = list(src.shape[:dim]) + list(indptr.shape[dim:])
        require_expands(function, "indptr", indptr, shape, src)
    return dim


def _has_kernel(function: str, src: Tensor, indptr: Tensor) -> bool:
    """Whether the kernels can serve the call. They take only a single list of offsets."""
    return _kernels.reduces(src, function) and indptr.numel() == max(indptr.size(-1), 1)


def _by_offsets(function: str, indptr: Tensor, dim: int) -> Groups:
    return Groups(function, indptr.flatten() if dim > 0 else indptr, dim, None, True)


def _by_ids(function: str, src: Tensor, indptr: Tensor, length: int) -> Groups:
    """Turns offsets into an id for each of ``length`` rows.

    Unless the ranges are known to cover all rows, range ``g`` gets the id ``g + 1``. The rows
    before the first range then get id 0, and those after the last range get the last id.
    """
    require_integers(function, "indptr", indptr)
    dim, size = indptr.dim() - 1, max(indptr.size(-1), 1) + 1
    can_check = _kernels.serves(src) and _kernels.can_read(src, indptr) and indptr.numel() > 0
    if can_check and _check_ranges(function, indptr, length):
        indptr, size = indptr[..., 1:], size - 2
    steps = indptr.new_zeros(resized(indptr, dim, length + 1), dtype=torch.int64)
    steps.scatter_add_(dim, indptr.long(), torch.ones_like(indptr, dtype=torch.int64))
    ids = steps.narrow(dim, 0, length).cumsum(dim)
    return Groups(function, aligned(ids, src.dim(), dim) if dim > 0 else ids, dim, size, False)


@torch.jit.unused
def _check_ranges(function: str, indptr: Tensor, length: int) -> bool:
    """Checks the offsets, and returns whether they cover all rows. NumPy is faster at this size."""
    offsets = indptr.numpy()
    if (offsets[..., 1:] < offsets[..., :-1]).any():
        refuse(function, "indptr", "must not fall along its last axis")
    firsts, lasts = offsets[..., 0], offsets[..., -1]
    if firsts.min() < 0 or lasts.max() > length:
        found = f"{firsts.min()} to {lasts.max()}"
        refuse(function, "indptr", f"must lie between 0 and the {length} rows, got {found}")
    return bool(firsts.max() == 0 and lasts.min() == length)


def _groups(function: str, src: Tensor, indptr: Tensor, out: Tensor | None) -> Groups:
    dim = _axis(function, src, indptr)
    if out is not None and src.numel() > 0:
        require_out(function, out, src, resized(src, dim, max(indptr.size(dim) - 1, 0)))
    if _has_kernel(function, src, indptr):
        return _by_offsets(function, indptr, dim)
    return _by_ids(function, src, indptr, src.size(dim))


def _finish(result: Tensor, src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    dim, count = indptr.dim() - 1, max(indptr.size(-1) - 1, 0)
    if result.size(dim) != count:
        result = result.narrow(dim, 1, count).contiguous()
    if out is None:
        return result
    return out.copy_(result) if src.numel() > 0 else out


def _reduce(function: str, src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str) -> Tensor:
    result = _shortcuts.by_offsets(src, indptr, reduce) if out is None else None
    if result is not None:
        return result
    groups = _groups(function, src, indptr, out)
    if reduce in ("sum", "add"):
        return _finish(sums(src, groups), src, indptr, out)
    if reduce == "mean":
        return _finish(means(src, groups, None, "trunc"), src, indptr, out)
    if reduce not in ("min", "max"):
        refuse(function, "reduce", f"must be sum, add, mean, min or max, got '{reduce}'")
    return _finish(extreme_values(src, groups, None, reduce), src, indptr, out)


def _extremes(
    function: str, src: Tensor, indptr: Tensor, out: Tensor | None, name: str
) -> tuple[Tensor, Tensor]:
    groups = _groups(function, src, indptr, out)
    values, arg = extremes(src, groups, None, name)
    return _finish(values, src, indptr, out), _finish(arg, src, indptr, None)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce the rows from ``indptr[g]`` up to ``indptr[g + 1]``, for each group ``g``.

    Args:
        src: The values.
        indptr: Offsets that do not decrease along their last axis, which is the axis of ``src`` to
            reduce. Their other axes are broadcast to those of ``src``. They need not cover all
            rows.
        out: A tensor to overwrite with the result.
        reduce: ``"sum"`` or its synonym ``"add"``, ``"mean"``, ``"min"`` or ``"max"``.

    Returns:
        A tensor of ``src``'s dtype with an entry for each group. An empty group gives 0.
    """
    return _reduce("segment_csr", src, indptr, out, reduce)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Return the sum of each range of rows. ``segment_csr`` describes the arguments."""
    return _reduce("segment_sum_csr", src, indptr, out, "sum")


def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Return the sum of each range of rows. This is the same as ``segment_sum_csr``."""
    return _reduce("segment_add_csr", src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Return the mean of each range of rows. ``segment_csr`` describes the arguments.

    The mean of integers is rounded towards zero.
    """
    return _reduce("segment_mean_csr", src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return each range's minimum and its position, as ``scatter_min`` does.

    A position counts from the start of ``src``. ``segment_csr`` describes the arguments.
    """
    return _extremes("segment_min_csr", src, indptr, out, "min")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return each range's maximum and its position, as ``scatter_max`` does.

    A position counts from the start of ``src``. ``segment_csr`` describes the arguments.
    """
    return _extremes("segment_max_csr", src, indptr, out, "max")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Copy row ``g`` of ``src`` to the rows from ``indptr[g]`` up to ``indptr[g + 1]``.

    Args:
        src: A row for each group.
        indptr: The offsets, as for ``segment_csr``. There is one more than ``src`` has rows.
        out: A tensor to write the result to. Its rows outside every range keep their values.

    Returns:
        ``out``, or else a new tensor whose number of rows is the last offset. In a new tensor, the
        rows outside every range are 0.
    """
    dim = _axis("gather_csr", src, indptr)
    count = src.size(dim)
    if count > 0 and indptr.size(dim) != count + 1:
        problem = (
            f"must have {count + 1} offsets for the {count} rows of src, got {indptr.size(dim)}"
        )
        refuse("gather_csr", "indptr", problem)
    if out is not None:
        length = size_of_out("gather_csr", out, src, dim)
    else:
        length = int(indptr.flatten()[-1]) if src.numel() > 0 else 0
    if src.numel() == 0:
        return src.reshape(resized(src, dim, 0)).clone() if out is None else out
    if out is None and src.is_floating_point() and _has_kernel("gather_csr", src, indptr):
        return _kernels.gather(src, _by_offsets("gather_csr", indptr, dim), length)
    groups = _by_ids("gather_csr", src, indptr, length)
    size = groups.size
    if size is not None and size == count:
        return gather(src, groups) if out is None else out.copy_(gather(src, groups))
    result = gather(padded(src, dim, 1, 1), groups)
    if out is None:
        return result
    ids = aligned(groups.keys, src.dim(), dim)
    return out.copy_(torch.where((ids > 0) & (ids <= count), result, out))
