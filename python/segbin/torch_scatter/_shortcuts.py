"""Fast paths for sums and means of plain CPU tensors.

For inputs as small as one molecule, the general path's checks would cost more than the kernel
saves. These functions return None for any other call, and for bad input, which the general path
then reports.
"""

from typing import Any

import torch
from torch import Tensor

from segbin import _core
from segbin._groupings import Segments
from segbin._route import route
from segbin.torch._registry import OPERATORS

_MEAN_LIMIT = 1 << 18
"""With this many elements or more, a sum and a division beat the mean's float64 kernel."""


def by_index(src: Tensor, index: Tensor, dim: int, size: int | None, reduce: str) -> Tensor | None:
    if torch.jit.is_scripting():
        return None
    return _reduce(src, index, dim, size, reduce, False)


def by_offsets(src: Tensor, indptr: Tensor, reduce: str) -> Tensor | None:
    if torch.jit.is_scripting() or indptr.dim() != 1:
        return None
    return _reduce(src, indptr, 0, None, reduce, True)


@torch.jit.unused
def _reduce(
    src: Tensor, keys: Tensor, dim: int, size: int | None, reduce: str, are_offsets: bool
) -> Tensor | None:
    is_sum = reduce == "sum" or reduce == "add"
    if not is_sum and reduce != "mean":
        return None
    chosen = route(src, keys)
    if chosen is OPERATORS or not src.is_cpu or not src.is_floating_point():
        return None
    ids: Any = keys
    result: Tensor | None = None
    try:
        if are_offsets:
            ids = Segments._for_eager_calls(*_core.group_offsets(keys))
        elif keys.dim() != 1:
            shape, strides = keys.shape, keys.stride()
            is_expanded = shape == src.shape and not any(strides[1:]) and all(shape)
            if dim != 0 or not (is_expanded or (shape[1:] == (1,) and src.dim() > 1)):
                return None
            ids = keys.as_strided(shape[:1], strides[:1])
        if is_sum:
            result = chosen.segment_sum(
                src, ids, size, None, False, "raise", dim, False, False, None, False
            )
        elif src.numel() < _MEAN_LIMIT:
            result = chosen.segment_mean(src, ids, size, 0, "raise", dim, None, False, False, None)
    except (TypeError, ValueError, MemoryError):
        return None
    return result
