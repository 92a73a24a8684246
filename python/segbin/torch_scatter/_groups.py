"""Checks a call's arguments, and says which elements go together.

Like all of this package but ``_kernels``, it keeps to what TorchScript can compile.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from segbin._refusal import refusal


class Groups(NamedTuple):
    """How a call groups its ``src``.

    Attributes:
        function: The name of the call, for errors.
        keys: Ids or offsets along ``dim``. They have one axis, or else they are ids that have the
            rank of ``src``, its size along ``dim``, and its size or 1 along every other axis.
        dim: The axis to reduce, counted from the front.
        size: The number of groups, or None for the largest id plus one.
        are_offsets: Whether ``keys`` are offsets, which only segbin's kernels take.
    """

    function: str
    keys: Tensor
    dim: int
    size: int | None
    are_offsets: bool


def refuse(function: str, argument: str, problem: str, is_dtype: bool = False) -> None:
    if not torch.jit.is_scripting():
        raise refusal(TypeError if is_dtype else ValueError, function, argument, problem)
    raise ValueError(f"{function}: {argument} {problem}")


def axis_of(function: str, src: Tensor, dim: int) -> int:
    rank = src.dim()
    if dim < -rank or dim >= rank:
        refuse(function, "dim", f"must be an axis of shape {list(src.shape)}, got {dim}")
    return dim + rank if dim < 0 else dim


def last_axis_of(function: str, src: Tensor, name: str, keys: Tensor) -> int:
    if keys.dim() == 0 or keys.dim() > src.dim():
        problem = f"must have from 1 to {src.dim()} axes, as src has, got shape {list(keys.shape)}"
        refuse(function, name, problem)
    return keys.dim() - 1


def aligned(index: Tensor, rank: int, dim: int) -> Tensor:
    """Adds axes of size 1 until it has ``rank``."""
    if index.dim() == 1:
        for _ in range(dim):
            index = index.unsqueeze(0)
    for _ in range(index.dim(), rank):
        index = index.unsqueeze(-1)
    return index


def resized(src: Tensor, dim: int, size: int) -> list[int]:
    shape = list(src.shape)
    shape[dim] = size
    return shape


def require_integers(function: str, name: str, keys: Tensor) -> None:
    if keys.is_floating_point() or keys.is_complex():
        refuse(function, name, f"must hold integers, got {keys.dtype}", True)


def require_expands(function: str, name: str, keys: Tensor, shape: list[int], src: Tensor) -> None:
    fits = keys.dim() == len(shape)
    for axis in range(min(keys.dim(), len(shape))):
        fits = fits and (keys.size(axis) == shape[axis] or keys.size(axis) == 1)
    if not fits:
        problem = f"must expand to {shape} for src of shape {list(src.shape)}, "
        refuse(function, name, problem + f"but lies along its axes as {list(keys.shape)}")


def require_out(function: str, out: Tensor, src: Tensor, shape: list[int]) -> None:
    if out.dtype != src.dtype:
        refuse(function, "out", f"must have src's dtype, {src.dtype}, got {out.dtype}", True)
    if list(out.shape) != shape:
        refuse(function, "out", f"must have shape {shape}, got {list(out.shape)}")


def size_of_out(function: str, out: Tensor, src: Tensor, dim: int) -> int:
    """Checks ``out``, and returns its size along ``dim``, the one axis that may differ from src."""
    size = out.size(dim) if dim < out.dim() else 0
    require_out(function, out, src, resized(src, dim, size))
    return size


def by_index(
    function: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Groups:
    dim = axis_of(function, src, dim)
    if out is not None:
        dim_size = size_of_out(function, out, src, dim)
    if index.dim() != 1 or index.shape[0] != src.shape[dim]:
        index = aligned(index, src.dim(), dim)
        if index.shape != src.shape:
            require_expands(function, "index", index, list(src.shape), src)
            index = index.expand(resized(index, dim, src.size(dim)))
    return Groups(function, index, dim, dim_size, False)
