"""Sums and counts over a ``torch.distributed`` process group, in which each rank holds some rows.

Every rank of the group makes the same call and gets the whole result. Partial results travel as
float64 or int64 and are rounded once. If the call fails on one rank, it raises on all of them.
"""

import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import segbin
from segbin import _pieces
from segbin._extras import require
from segbin._groupings import SegmentIds
from segbin._types import ArrayLike, DTypeLike, OutOfRange

if not TYPE_CHECKING:
    require("torch", "segbin.distributed", "torch")

import torch
import torch.distributed as dist

__all__ = ["bincount", "segment_sum"]

_ERRORS = (MemoryError, TypeError, ValueError, RuntimeError)
_LOW_HALF = (1 << 32) - 1


class _Partial(NamedTuple):
    """One rank's wide sums, and the dtype of the result."""

    sums: torch.Tensor
    dtype: torch.dtype
    may_overflow: bool = False


def segment_sum(
    data: torch.Tensor,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: torch.Tensor | None = None,
    accumulate: bool = False,
    precise: bool = False,
    out_of_range: OutOfRange = "raise",
    group: "dist.ProcessGroup | None" = None,
) -> torch.Tensor:
    """``segbin.segment_sum`` of the rows of all ranks. Floats are added in float64.

    The gradient is that of the sum of all ranks' losses, as for ``SyncBatchNorm``, so every rank
    must run the backward pass.
    """

    def local() -> _Partial:
        has_floats = _tensor("segment_sum: data", data).is_floating_point()
        sums = segbin.segment_sum(
            data,
            segment_ids,
            num_segments,
            dtype=torch.float64 if has_floats else torch.int64,
            precise=precise,
            out_of_range=out_of_range,
        )
        outputs = _outputs("segment_sum", dtype, out, accumulate)
        return _Partial(sums, segbin.segment_sum(data[:0], [], len(sums), **outputs).dtype)

    sums, result_dtype, _ = _agreed("segment_sum", local, group)
    totals = _AllReduce.apply(sums, group)
    return _deliver(totals + out if accumulate else totals, result_dtype, out)


def bincount(
    x: torch.Tensor,
    weights: torch.Tensor | None = None,
    minlength: SupportsIndex = 0,
    *,
    length: SupportsIndex | None = None,
    mask: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    out: torch.Tensor | None = None,
    accumulate: bool = False,
    out_of_range: OutOfRange = "raise",
    group: "dist.ProcessGroup | None" = None,
) -> torch.Tensor:
    """``segbin.bincount`` of all ranks' values, as if they were joined along the last axis.

    Without ``length`` or ``out``, the largest value on any rank sets the number of bins. Float
    weights get a gradient, as ``segment_sum``'s data does.
    """
    is_open = length is None and out is None

    def local() -> _Partial:
        # These have no values, but the true batch shape.
        ids = torch.atleast_1d(_tensor("bincount: x", x))[..., :0]
        addends = None
        if weights is not None:
            addends = _tensor("bincount: weights", weights).new_empty(ids.shape)
            addends.requires_grad_(weights.requires_grad)
        outputs = _outputs("bincount", dtype, out, accumulate)
        model = segbin.bincount(ids, addends, minlength, length=length, **outputs)
        has_floats = weights is not None and weights.is_floating_point()
        counts = segbin.bincount(
            x,
            weights,
            minlength,
            length=None if is_open else model.shape[-1],
            mask=mask,
            dtype=torch.float64 if has_floats else torch.int64,
            out_of_range=out_of_range,
        )
        return _Partial(counts, model.dtype, may_overflow=weights is not None and not has_floats)

    counts, result_dtype, may_overflow = _agreed("bincount", local, group, pad_last_axis=is_open)
    if may_overflow:
        totals = _joined(_AllReduce.apply(_halves(counts), group))
    else:
        totals = _AllReduce.apply(counts, group)
    if accumulate and out is not None:
        totals = totals + out.double() if out.is_floating_point() else _add_exactly(totals, out)
    if result_dtype == torch.int32 and not torch.equal(totals.int().long(), totals):
        raise _pieces.overflow_error("int32")
    return _deliver(totals, result_dtype, out)


def _tensor(where: str, value: object) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        raise TypeError(f"{where} must be a tensor, got {type(value).__name__}")
    return value


def _outputs(
    operation: str, dtype: DTypeLike | None, out: torch.Tensor | None, accumulate: bool
) -> dict[str, Any]:
    """Options with which a call on no rows checks ``dtype`` and ``out``, and changes nothing."""
    if out is None:
        return {"dtype": dtype, "accumulate": accumulate}
    return {"dtype": dtype, "out": _tensor(f"{operation}: out", out), "accumulate": True}


def _agreed(
    operation: str,
    local: Callable[[], _Partial],
    group: "dist.ProcessGroup | None",
    *,
    pad_last_axis: bool = False,
) -> _Partial:
    """Returns ``local()`` once it is known that all ranks have results that can be added."""
    rank = dist.get_rank(group)
    if rank < 0:
        raise ValueError(f"{operation}: this process is not a member of group")
    try:
        partial = local()
    except Exception as error:
        _exchange(group, error=error)
        raise
    sums = partial.sums
    shape = (*sums.shape[:-1], "any") if pad_last_axis else tuple(sums.shape)
    form = f"shape {shape}, {partial.dtype}, requires_grad={sums.requires_grad}"
    whole_form = f"{operation} {form} {sums.dtype} {partial.may_overflow}".encode()
    digest = int.from_bytes(hashlib.blake2b(whole_form, digest_size=7).digest(), "little")
    is_same, bins = _exchange(group, digest=digest, bins=sums.shape[-1])
    if not is_same:
        raise ValueError(f"{operation}: every rank must make the same call; rank {rank} has {form}")
    if bins == sums.shape[-1]:
        return partial
    return partial._replace(sums=torch.nn.functional.pad(sums, (0, bins - sums.shape[-1])))


def _exchange(
    group: "dist.ProcessGroup | None",
    *,
    error: Exception | None = None,
    digest: int = 0,
    bins: int = 0,
) -> tuple[bool, int]:
    """Returns whether all digests are equal, and the most bins; or raises another rank's error."""
    ranks = dist.get_world_size(group)
    text = b"" if error is None else _encoded(error)
    failed = ranks if error is None else dist.get_rank(group)
    # One reduction of constant size, in which a minimum is the maximum of the negatives.
    header = torch.tensor([-failed, -digest, digest, len(text), bins])
    dist.all_reduce(header, dist.ReduceOp.MAX, group)
    first_failed, least_digest = (-header[:2]).tolist()
    greatest_digest, longest_text, most_bins = header[2:].tolist()
    if first_failed < ranks:
        message = torch.tensor(list(text.ljust(longest_text)), dtype=torch.uint8)
        dist.broadcast(message, group=group, group_src=first_failed)
        if error is None:
            kind, *characters = message.tolist()
            raise _ERRORS[kind](f"{bytes(characters).decode().rstrip()} (on rank {first_failed})")
    return least_digest == greatest_digest, most_bins


def _encoded(error: Exception) -> bytes:
    """The index of its type in ``_ERRORS``, then its text. Nothing is pickled."""
    kind = next((known for known in _ERRORS if isinstance(error, known)), RuntimeError)
    return bytes([_ERRORS.index(kind)]) + str(error).encode(errors="replace")


class _AllReduce(torch.autograd.Function):
    """A sum over ranks, which is its own adjoint."""

    @staticmethod
    def forward(ctx: Any, partial: torch.Tensor, group: Any) -> torch.Tensor:
        ctx.group = group
        total = partial.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _AllReduce.apply(grad, ctx.group), None


class _RoundToOdd(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, totals: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(_pieces.round_to_odd(totals.detach().numpy()))

    @staticmethod
    def backward(_: Any, grad: torch.Tensor) -> torch.Tensor:
        return grad.double()


def _halves(values: torch.Tensor) -> torch.Tensor:
    """Sums of these cannot wrap, as sums of the values might."""
    return torch.stack([values >> 32, values & _LOW_HALF])


def _joined(halves: torch.Tensor) -> torch.Tensor:
    high = halves[0] + (halves[1] >> 32)
    if not torch.equal(high.int().long(), high):
        raise _pieces.overflow_error("int64")
    return high << 32 | halves[1] & _LOW_HALF


def _add_exactly(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    return _joined(_halves(first) + _halves(second.long()))


def _deliver(totals: torch.Tensor, dtype: torch.dtype, out: torch.Tensor | None) -> torch.Tensor:
    if dtype.itemsize == 2:
        totals = _RoundToOdd.apply(totals)
    return totals.to(dtype) if out is None else out.copy_(totals)
