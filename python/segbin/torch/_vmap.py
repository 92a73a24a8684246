"""The operators' rule for ``torch.vmap``. A *batch* has its samples along its first axis."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import torch

from segbin._groupings import Segments
from segbin._shapes import Arguments, axes_of, data_rank
from segbin._table import Batching, Row

Batches: TypeAlias = Mapping[str, torch.Tensor]
OneCall: TypeAlias = tuple[dict[str, Any], int]
"""The arguments that change for one call on all samples, and the axis of samples in its results."""


def call_once(row: Row, arguments: Arguments, batches: Batches, size: int) -> OneCall | None:
    """Plans one call for the whole batch, or returns None if each sample needs its own call.

    Invalid arguments also return None, so that the error describes a sample and not the batch.
    """
    batching = row.batching
    if batching is None or not batches.keys() <= {*batching.arrays, "segment_ids"}:
        return None
    widened = {
        name: batches[name] if name in batches else value.expand(size, *value.shape)
        for name, value in vars(arguments).items()
        if name in batching.arrays and value is not None
    }
    if batching.layout == "reduced" and "mask" in widened:  # It broadcasts from the last axis.
        lacking = widened["data"].ndim - widened["mask"].ndim
        widened["mask"] = widened["mask"][(slice(None), *[None] * lacking)]
    if any(batch.ndim <= batching.least_rank for batch in widened.values()):
        return None
    if not hasattr(arguments, "axis"):
        return {name: b.movedim(0, batching.axis) for name, b in widened.items()}, batching.axis

    # From here on, `a` describes one sample.
    samples = {
        name: torch.empty(b.shape[1:], device="meta") for name, b in {**widened, **batches}.items()
    }
    a = Arguments(**vars(arguments) | samples)
    rank = data_rank(vars(a))
    axes = axes_of(a.axis, rank)
    if not axes or len(set(axes)) < len(axes) or axes[0] < 0 or axes[-1] >= rank:
        return None
    if batching.layout == "leading":
        return widened | {"axis": [axis - rank for axis in axes]}, 0
    if "segment_ids" not in batches:
        return _with_shared_ids(batching, a, widened, axes, rank)
    if isinstance(arguments.segment_ids, Segments):
        return None
    return _with_ids_for_each_sample(batching, a, widened, axes, rank, batches["segment_ids"])


def _with_shared_ids(
    batching: Batching, a: Arguments, widened: Batches, axes: list[int], rank: int
) -> OneCall | None:
    """The samples become columns, straight after the reduced axes, so the ids are read once."""
    in_data = axes[-1] + 1
    in_segments = in_data - len(axes) + 1
    source = in_segments if batching.layout == "spread" else in_data
    if any(batch.ndim <= source for batch in widened.values()):
        return None
    changes = {name: batch.movedim(0, source) for name, batch in widened.items()}
    changes |= _axes_and_shape(a, widened, axes, in_data)
    if not isinstance(a.segment_ids, Segments) and not _are_shared(batching, a, axes):
        if a.segment_ids.ndim != rank:
            return None
        changes["segment_ids"] = a.segment_ids.unsqueeze(in_data)
    return changes, in_segments if batching.layout == "reduced" else in_data


def _with_ids_for_each_sample(
    batching: Batching, a: Arguments, widened: Batches, axes: list[int], rank: int, ids: Any
) -> OneCall | None:
    """The samples go first, and the ids become one for each element."""
    if _are_shared(batching, a, axes):
        ids = ids[(slice(None), *(slice(None) if i in axes else None for i in range(rank)))]
    elif a.segment_ids.ndim != rank:
        return None
    shifted = [axis + 1 for axis in axes]
    return {**widened, "segment_ids": ids, **_axes_and_shape(a, widened, shifted, 0)}, 0


def _are_shared(batching: Batching, a: Arguments, axes: list[int]) -> bool:
    shape = a.shape if batching.layout == "spread" else getattr(a, batching.arrays[0]).shape
    if shape is None:
        return bool(a.segment_ids.ndim == len(axes))
    return tuple(a.segment_ids.shape) == tuple(shape[axis] for axis in axes)


def _axes_and_shape(a: Arguments, widened: Batches, axes: list[int], place: int) -> dict[str, Any]:
    """The arguments ``axis`` and ``shape``, for data that has the samples along axis ``place``."""
    if getattr(a, "shape", None) is None:
        return {"axis": axes}
    size = next(iter(widened.values())).shape[0]
    return {"axis": axes, "shape": [*a.shape[:place], size, *a.shape[place:]]}


def call_for_each_sample(
    call: Callable[[dict[str, Any]], Any], items: Mapping[str, Any], batches: Batches, size: int
) -> Any:
    """Calls ``call`` with each sample of ``batches``, and stacks the results."""
    if size == 0:
        return _call_without_samples(call, items, batches)
    results = [call({name: batch[i] for name, batch in batches.items()}) for i in range(size)]
    if isinstance(results[0], tuple):
        return tuple(map(torch.stack, zip(*results, strict=True)))
    return torch.stack(results)


def _call_without_samples(
    call: Callable[[dict[str, Any]], Any], items: Mapping[str, Any], batches: Batches
) -> Any:
    """Learns the shapes of one sample's results from meta tensors."""

    def on_meta(name: str, item: torch.Tensor) -> torch.Tensor:
        shape = batches[name].shape[1:] if name in batches else item.shape
        return torch.empty(shape, dtype=item.dtype, device="meta")

    def no_samples(result: torch.Tensor) -> torch.Tensor:
        return next(iter(batches.values())).new_empty((0, *result.shape), dtype=result.dtype)

    results = call({k: on_meta(k, v) for k, v in items.items() if isinstance(v, torch.Tensor)})
    return tuple(map(no_samples, results)) if isinstance(results, tuple) else no_samples(results)
