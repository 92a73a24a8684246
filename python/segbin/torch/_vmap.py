"""The operators' rule for ``torch.vmap``."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from segbin.torch._parameters import Arguments


@dataclass(frozen=True)
class Batching:
    """Says that an operator takes a whole batch as one more axis of some of its tensors.

    Attributes:
        tensors: Those that get the axis. A batch of any other takes one call for each sample.
        axis: Where it goes, in them and in the result.
        least_rank: The axes that a sample must have, for want of which the batch would be misread.
    """

    tensors: tuple[str, ...]
    axis: int = 0
    least_rank: int = 1


def call_batched(
    op: Any,
    batching: Batching | None,
    arguments: Arguments,
    batch_axes: Mapping[str, int],
    size: int,
) -> tuple[Any, int]:
    """Returns the results, and the axis along which they lie."""
    values = vars(arguments)
    batches = {name: values[name].movedim(axis, 0) for name, axis in batch_axes.items()}
    if batching and batches.keys() <= set(batching.tensors):
        widened = {
            name: batches[name] if name in batches else value.expand(size, *value.shape)
            for name, value in values.items()
            if name in batching.tensors and value is not None
        }
        if all(batch.ndim > batching.least_rank for batch in widened.values()):
            placed = {name: batch.movedim(0, batching.axis) for name, batch in widened.items()}
            return op(*(values | placed).values()), batching.axis

    if size == 0:
        return _call_without_samples(op, values, batches), 0
    samples = ({name: batch[i] for name, batch in batches.items()} for i in range(size))
    results = [op(*(values | sample).values()) for sample in samples]
    if isinstance(results[0], tuple):
        return tuple(map(torch.stack, zip(*results, strict=True))), 0
    return torch.stack(results), 0


def _call_without_samples(
    op: Any, values: Mapping[str, Any], batches: Mapping[str, torch.Tensor]
) -> Any:
    """Learns the shapes of one sample's results from meta tensors."""

    def on_meta(name: str, value: torch.Tensor) -> torch.Tensor:
        shape = batches[name].shape[1:] if name in batches else value.shape
        return torch.empty(shape, dtype=value.dtype, device="meta")

    def no_samples(result: torch.Tensor) -> torch.Tensor:
        return next(iter(batches.values())).new_empty((0, *result.shape), dtype=result.dtype)

    results = op(*(on_meta(k, v) if isinstance(v, torch.Tensor) else v for k, v in values.items()))
    return tuple(map(no_samples, results)) if isinstance(results, tuple) else no_samples(results)
