"""Moves values between the elements of a call's data and its segments, differentiably.

Each function first takes the arguments of a segment function, and honours their ``axis`` and
their kind of ids.
"""

from typing import Any

import torch

from segbin._segment_reduce import Reduce, segment_reduce
from segbin._segment_reductions import segment_reduce_backward
from segbin._shapes import Arguments, axes_of
from segbin._types import Aggregation
from segbin.torch._derivatives.gathers import gather_bins, merge_axes, redirect_to_zero, take_rows


def _data_shape(a: Arguments) -> Any:
    return (a.data if hasattr(a, "data") else a.result).shape


def _axes(a: Arguments) -> list[int]:
    return axes_of(a.axis, len(_data_shape(a)))


def _num_segments(a: Arguments) -> Any:
    """Reuses the number that the call inferred, so that a tracer knows the two sizes are equal."""
    if a.num_segments is not None or not isinstance(a.segment_ids, torch.Tensor):
        return a.num_segments
    if not hasattr(a, "reduce"):  # No array of a softmax has an axis of segments.
        return None
    return (a.result if hasattr(a, "data") else a.grad).shape[min(_axes(a), default=0)]


def kept(a: Arguments) -> Any:
    """Which elements ``mask`` and ``skip_nan`` keep, or None for all. It broadcasts to the data."""
    mask = getattr(a, "mask", None)
    if not a.skip_nan:
        return mask if mask is None else mask != 0
    return ~a.data.isnan() if mask is None else ~a.data.isnan() & (mask != 0)


def reduce(a: Arguments, values: torch.Tensor, name: Reduce = "sum", **options: Any) -> Any:
    """Reduces ``values``, which have the data's shape. ``options`` are ``segment_reduce``'s."""
    # The ids were checked by the forward call, and a second check would wait for a GPU again.
    return segment_reduce(
        values, a.segment_ids, _num_segments(a), name, axis=a.axis, out_of_range="drop", **options
    )


def spread(a: Arguments, values: torch.Tensor, name: Aggregation = "sum", index: Any = None) -> Any:
    """Gives each element the float in ``values`` for its segment, or zero if it was dropped.

    With another ``name``, it is the transpose of that reduction and not of a sum.
    """
    ids, shape, axes = a.segment_ids, _data_shape(a), _axes(a)
    # torch's gathers also run on a GPU, and a compiler can fuse them.
    if name == "sum" and isinstance(ids, torch.Tensor):
        are_shared = tuple(ids.shape) == tuple(shape[axis] for axis in axes)
        if are_shared and axes == [0]:
            ids = ids.long()
            if a.out_of_range == "drop":
                values, ids = redirect_to_zero(values, 0, values.shape[0], ids)
            return take_rows(values, ids)
        if not ids.is_cpu:
            if are_shared:
                ids = ids.reshape([size if i in axes else 1 for i, size in enumerate(shape)])
            return gather_bins(values.movedim(min(axes, default=0), -1), ids.expand(shape), axes)
    return segment_reduce_backward(
        values, ids, axis=a.axis, reduce=name, index=index, shape=shape, out_of_range="drop"
    )


def pick(a: Arguments, values: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """Gives each segment the element of ``values`` at its position in ``index``, or zero for -1."""
    first = min(_axes(a), default=0)
    merged = merge_axes(values, _axes(a), first)
    padded, positions = redirect_to_zero(merged, first, merged.shape[first], index)
    return padded.gather(first, positions)
