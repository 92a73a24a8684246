"""``torch.nn.functional.embedding_bag`` and ``torch.nn.EmbeddingBag``, on segbin's kernels."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from segbin import _core, _torch_internals
from segbin._groupings import Graph
from segbin._refusal import refusal, reworded
from segbin._torch_internals import has_tangent
from segbin.torch._bags import EmbeddingBags, Lookup

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_LIMIT = 2**31 - 1


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Look up the rows of a table for each bag of ids, and reduce them to one row for each bag.

    It replaces ``torch.nn.functional.embedding_bag`` and takes the same arguments. It calls torch's
    function for tensors that are not on the CPU, for tensor subclasses, and under
    ``torch.compile``, ``torch.export``, ``torch.func`` or forward-mode differentiation.

    Args:
        input: The ids. With one axis, ``offsets`` divides them into bags. With two axes, each row
            is a bag.
        weight: The table, as floats with a row for each id.
        offsets: The position in ``input`` at which each bag starts. The first must be 0.
        max_norm: If given, each row that is used and has a larger norm is first scaled down to this
            norm, in place.
        norm_type: The ``p`` of the p-norm that ``max_norm`` limits.
        scale_grad_by_freq: If true, divide each row's gradient by the number of times it is used.
        mode: ``"sum"``, ``"mean"`` or ``"max"``. An empty bag gives zeros.
        sparse: If true, the gradient of ``weight`` is a coalesced sparse tensor that holds only the
            rows that were used.
        per_sample_weights: For ``"sum"``, a factor for each id, in the shape of ``input``.
        include_last_offset: If true, ``offsets`` has one more entry, where the last bag ends.
        padding_idx: An id that is left out of its bag, and whose row gets no gradient.

    Returns:
        A tensor of ``weight``'s dtype with a row for each bag.

    Raises:
        TypeError: A tensor has an unsupported dtype.
        ValueError: A shape or an option is invalid, or an id or an offset is out of range.
        NotImplementedError: ``per_sample_weights`` is given and ``mode`` is not ``"sum"``.

    Example:
        >>> table = torch.tensor([[1.0, 2.0], [10.0, 20.0]])
        >>> segbin.torch.embedding_bag(torch.tensor([[0, 1], [1, 1]]), table, mode="sum")
        tensor([[11., 22.],
                [20., 40.]])
    """
    if not _has_kernel(input, weight, offsets, per_sample_weights):
        return torch.nn.functional.embedding_bag(
            input,
            weight,
            offsets,
            max_norm,
            norm_type,
            scale_grad_by_freq,
            mode,
            sparse,
            per_sample_weights,
            include_last_offset,
            padding_idx,
        )
    if mode not in ("sum", "mean", "max"):
        raise _refused("mode", f"must be 'sum', 'mean' or 'max', got {mode!r}")
    if weight.dim() != 2:
        raise _refused("weight", f"must have 2 axes, got shape {tuple(weight.shape)}")
    bags = _group(input, offsets, weight.shape[0], include_last_offset, padding_idx)
    factors = None if per_sample_weights is None else _factors(per_sample_weights, input, mode)
    if max_norm is not None:
        torch.embedding_renorm_(weight.detach(), input.long(), max_norm, norm_type)
    needs_gradient = weight.requires_grad or (factors is not None and factors.requires_grad)
    result: Any
    if needs_gradient and torch.is_grad_enabled():
        result = EmbeddingBags.apply(
            weight, factors, Lookup(bags, mode, bool(sparse), scale_grad_by_freq)
        )
    else:
        result = _core.aggregate(weight, bags, factors, mode, False, None)
    return cast(Tensor, result)


class EmbeddingBag(torch.nn.EmbeddingBag):
    """A replacement for ``torch.nn.EmbeddingBag`` that computes with ``embedding_bag``.

    It is a subclass of torch's module, with the same arguments and the same ``state_dict``.
    """

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        """Return one row for each bag. ``embedding_bag`` describes the arguments."""
        return embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )


def _has_kernel(input: Tensor, weight: Tensor, *others: Tensor | None) -> bool:
    if _torch_internals.is_traced() or _torch_internals.is_transformed():
        return False
    for tensor in (input, weight, *[other for other in others if other is not None]):
        if not _core.is_plain_tensor(tensor) or not tensor.is_cpu or has_tangent(tensor):
            return False
    return (
        weight.dtype in _FLOATS and input.numel() < _LIMIT and max(weight.shape, default=0) < _LIMIT
    )


def _refused(argument: str, problem: str, kind: type[Exception] = ValueError) -> Exception:
    return refusal(kind, "embedding_bag", argument, problem)


def _group(
    input: Tensor, offsets: Any, rows: int, includes_end: bool, padding_idx: int | None
) -> Graph:
    rank = input.dim()
    if rank == 2:
        if offsets is not None:
            raise _refused(
                "offsets", "must be None where input has 2 axes, as its rows are the bags"
            )
        offsets, includes_end = np.arange(input.shape[0]) * input.shape[1], False
    elif rank != 1:
        raise _refused("input", f"must have 1 or 2 axes, got shape {tuple(input.shape)}")
    elif offsets is None:
        raise _refused("offsets", "must be given where input has 1 axis")
    if padding_idx is not None:
        if not -rows <= padding_idx < rows:
            raise _refused("padding_idx", f"must name one of the {rows} rows, got {padding_idx}")
        padding_idx %= rows
    try:
        grouped = _core.group_bags(input, offsets, rows, bool(includes_end), padding_idx)
    except (TypeError, ValueError) as error:
        raise reworded(error, "embedding_bag", {"sources": "input"}) from None
    return Graph._for_eager_calls(*grouped)


def _factors(per_sample_weights: Tensor, input: Tensor, mode: str) -> Tensor:
    name, shape = "per_sample_weights", tuple(per_sample_weights.shape)
    if shape != input.shape:
        raise _refused(name, f"must have input's shape, {tuple(input.shape)}, got {shape}")
    if mode != "sum":
        raise _refused(name, f"needs mode='sum', got {mode!r}", NotImplementedError)
    if per_sample_weights.dtype not in _FLOATS:
        raise _refused(name, f"must hold floats, got {per_sample_weights.dtype}", TypeError)
    return per_sample_weights if len(shape) == 1 else per_sample_weights.flatten()
