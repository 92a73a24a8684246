"""The reductions on segbin's kernels. TorchScript skips those that are marked ``unused``."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import segbin.torch  # noqa: F401 (registers the operator of `softmax_in_script`)
from segbin import _core, _torch_internals
from segbin._bincount import bincount
from segbin._groupings import Segments
from segbin._refusal import reworded
from segbin._segment_reduce import segment_reduce
from segbin._segment_reductions import (
    segment_max,
    segment_min,
    segment_reduce_backward,
    segment_softmax,
)
from segbin._segment_sum import segment_sum
from segbin.torch_scatter import _cuda
from segbin.torch_scatter._groups import Groups, require_integers, resized

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool)
_DTYPES = frozenset((*_FLOATS, *_INTEGERS))
_NAMES = {
    "data": "src",
    "grad": "src",
    "segment_ids": "index",
    "offsets": "indptr",
    "num_segments": "dim_size",
}


def serves(src: Tensor) -> bool:
    """Whether the CPU kernels take ``src``.

    Under ``torch.jit`` they do not, so that a saved program can load without segbin.
    """
    if torch.jit.is_scripting():
        return False
    else:  # noqa: RET505 (TorchScript skips only a branch)
        return src.is_cpu and src.dtype in _DTYPES and not torch.jit.is_tracing()


def reduces(src: Tensor, function: str) -> bool:
    """As ``serves``, for the sums, counts and extremes of ``function``, which CUDA also has."""
    if torch.jit.is_scripting():
        return False
    else:  # noqa: RET505 (TorchScript skips only a branch)
        return serves(src) or (
            _cuda.serves(src, function) and src.dtype in _DTYPES and not torch.jit.is_tracing()
        )


@torch.jit.unused
def can_read(src: Tensor, keys: Tensor) -> bool:
    """Whether Python may branch on their values, which a tracer or ``vmap`` would not allow."""
    if torch.compiler.is_dynamo_compiling():
        return False
    return _core.torch_needs((src, keys)) != _core.NEEDS_OPERATOR


def _strides_are_known() -> bool:
    """Of the tracers, only ``torch.compile`` checks that later inputs have the same strides."""
    if torch.compiler.is_dynamo_compiling():
        return hasattr(torch.compiler, "is_exporting") and not torch.compiler.is_exporting()
    return not _torch_internals.is_traced()


def _unexpanded(ids: Tensor, dim: int) -> Tensor:
    """Undoes any expansion, so that the elements with one id are taken together as a row."""
    shape, strides = ids.shape, ids.stride()
    is_known = _strides_are_known()
    others = [axis for axis in range(len(shape) - 1, -1, -1) if axis != dim]
    alike = [a for a in others if shape[a] == 1 or (is_known and strides[a] == 0 and shape[a] > 0)]
    for axis in alike:
        ids = ids.select(axis, 0) if len(alike) == len(others) else ids.narrow(axis, 0, 1)
    return ids


def _call(kernel: Callable[..., Any], src: Tensor, groups: Groups, **options: Any) -> Any:
    function, keys, dim, size, are_offsets = groups
    try:
        if are_offsets:
            return kernel(src, Segments.from_offsets(keys), axis=dim, **options)
        ids = keys if keys.dim() == 1 else _unexpanded(keys, dim)
        return kernel(src, ids, size, axis=dim, **options)
    except (TypeError, ValueError, MemoryError) as error:
        raise reworded(error, function, _NAMES) from None


@torch.jit.unused
def require_ids_in_range(src: Tensor, groups: Groups) -> None:
    """torch's operators would not name a bad id, and would stop with ``out`` half written."""
    function, keys, dim, size, _ = groups
    if keys.numel() == 0 or size is None or not can_read(src, keys):
        return
    require_integers(function, "index", keys)
    lowest, highest = torch.aminmax(keys if keys.dim() == 1 else _unexpanded(keys, dim))
    if lowest.item() < 0 or highest.item() >= size:
        sums(keys, Groups(function, keys, dim if keys.dim() > 1 else 0, size, False))


@torch.jit.unused
def sums(src: Tensor, groups: Groups) -> Tensor:
    result: Tensor = _call(segment_sum, src, groups)
    return result if result.dtype == src.dtype else result.to(src.dtype)


@torch.jit.unused
def products(src: Tensor, groups: Groups) -> Tensor:
    result: Tensor = _call(segment_reduce, src, groups, reduce="prod")
    return result.to(src.dtype)


@torch.jit.unused
def counts(ids: Tensor, size: int) -> Tensor:
    """The size of each group. The ids have already been checked."""
    result: Tensor = bincount(ids, length=size)
    return result


@torch.jit.unused
def extremes(src: Tensor, groups: Groups, name: str) -> tuple[Tensor, Tensor]:
    """An empty group has the position -1."""
    kernel = segment_max if name == "max" else segment_min
    may_hold_nan = src.is_floating_point()
    if not may_hold_nan or (src.is_cpu and can_read(src, groups.keys)):
        # Skipping NaNs is slower, so try without first. Any NaN shows up in the result.
        values, arg = _call(kernel, src, groups, return_index=True)
        if not may_hold_nan or not math.isnan(values.detach().sum()):
            return values, arg
    values, arg = _call(kernel, src, groups, return_index=True, skip_nan=True)
    return values, arg


@torch.jit.unused
def softmax(src: Tensor, groups: Groups) -> Tensor:
    result: Tensor = _call(segment_softmax, src, groups)
    return result


def softmax_in_script(src: Tensor, groups: Groups) -> Tensor:
    """Calls segbin's operator, since torch's would round differently from an eager call."""
    result: Tensor = torch.ops.segbin.segment_softmax_v2(
        src, groups.keys, groups.size, "raise", [groups.dim]
    )
    return result


@torch.jit.unused
def gather(table: Tensor, groups: Groups, length: int) -> Tensor:
    """Gathers floats as the backward pass of a sum, so that its own gradient is a segment sum."""
    shape = resized(table, groups.dim, length)
    result: Tensor = _call(segment_reduce_backward, table, groups, shape=shape)
    return result
