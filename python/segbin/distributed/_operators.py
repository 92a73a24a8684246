"""Each operator as a call on one rank's rows, and a sum over the ranks."""

from typing import Any, SupportsIndex

import torch
import torch.distributed as dist

import segbin
from segbin import _pieces
from segbin._groupings import SegmentIds
from segbin._types import ArrayLike, DTypeLike, OutOfRange
from segbin.distributed._agreement import Partial, agreed

_LOW_HALF = (1 << 32) - 1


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

    def local() -> Partial:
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
        return Partial(sums, segbin.segment_sum(data[:0], [], len(sums), **outputs).dtype)

    sums, result_dtype, _ = agreed("segment_sum", local, group)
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

    def local() -> Partial:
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
        return Partial(counts, model.dtype, may_overflow=weights is not None and not has_floats)

    counts, result_dtype, may_overflow = agreed("bincount", local, group, pad_last_axis=is_open)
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
    if value.is_cuda:
        raise ValueError(f"{where} must be on the CPU in segbin.distributed, got {value.device}")
    return value


def _outputs(
    operation: str, dtype: DTypeLike | None, out: torch.Tensor | None, accumulate: bool
) -> dict[str, Any]:
    """Options with which a call on no rows checks ``dtype`` and ``out``, and changes nothing."""
    if out is None:
        return {"dtype": dtype, "accumulate": accumulate}
    return {"dtype": dtype, "out": _tensor(f"{operation}: out", out), "accumulate": True}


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
