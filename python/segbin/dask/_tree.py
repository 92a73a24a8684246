"""Computes a partial result for each chunk, and adds them up in a tree that the chunks fix."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.typing import NDArray

from segbin import _pieces
from segbin._errors import positions_from

_FAN_IN = 8
"""Not Dask's ``split_every`` setting, as the order of the additions must be the same everywhere."""


def map_chunks(
    function: Callable[..., Any], *arguments: Any, dtype: Any, chunks: Sequence[Any], **options: Any
) -> Any:
    """``map_blocks``, but with no trial call of ``function``."""
    meta = np.empty((0,) * len(chunks), dtype)
    return da.map_blocks(function, *arguments, chunks=tuple(chunks), meta=meta, **options)


def _partial_result(
    kernel: Callable[..., Any], axes: Sequence[int], *blocks: Any, block_info: Any
) -> Any:
    with positions_from([start for start, _ in block_info[0]["array-location"]]):
        return np.expand_dims(kernel(*blocks), tuple(axes))


def _unchanged(block: NDArray[Any], **_: Any) -> NDArray[Any]:
    return block


def widened(block: NDArray[Any], bins: int) -> NDArray[Any]:
    """A copy with zeros appended to the last axis."""
    result = np.zeros((*block.shape[:-1], bins), block.dtype)
    result[..., : block.shape[-1]] = block
    return result


def _add(blocks: Any, axis: Sequence[int], keepdims: bool, *, exact: bool) -> NDArray[Any]:
    first, *others = flatten(blocks) if isinstance(blocks, list) else [blocks]
    # Where each chunk chose its own number of bins, the last axes differ.
    total = widened(first, max(block.shape[-1] for block in (first, *others)))
    for block in others:
        part = total[..., : block.shape[-1]]
        with np.errstate(over="ignore", invalid="ignore"):
            part += block
        # A sum has wrapped if it moved against the sign of what was added.
        if exact and ((part < part - block) != (block < 0)).any():
            raise _pieces.overflow_error(total.dtype)
    return total if keepdims else total.squeeze(tuple(axis))


def sum_over_chunks(
    name: str,
    kernel: Callable[..., NDArray[Any]],
    arrays: Sequence[Any],
    *,
    summed: range,
    kept: Sequence[tuple[Any, ...]],
    new_axes: Sequence[float],
    dtype: np.dtype[Any],
    exact: bool = False,
) -> Any:
    """Sums ``kernel(*blocks)`` over the chunks along the ``summed`` axes.

    Args:
        name: Of the tasks that add.
        kernel: Gives a block in which ``new_axes`` stand in place of the summed ones.
        arrays: Chunked alike, or None.
        summed: Adjacent axes.
        kept: The result's chunks along the other axes.
        new_axes: Their lengths; NaN if unknown.
        dtype: What ``kernel`` gives.
        exact: Raise if an integer sum wraps.
    """
    partials = map_chunks(
        partial(_partial_result, kernel, summed),
        *arrays,
        dtype=dtype,
        chunks=[
            *kept[: summed.start],
            *((1,) * arrays[0].numblocks[axis] for axis in summed),
            *((length,) for length in new_axes),
            *kept[summed.start :],
        ],
        new_axis=list(range(summed.stop, summed.stop + len(new_axes))),
    )
    if not summed:
        return partials
    return da.reduction(
        partials,
        _unchanged,
        partial(_add, exact=exact),
        axis=tuple(summed),
        dtype=dtype,
        split_every=_FAN_IN,
        concatenate=False,
        name=f"{name}-sum",
        meta=np.empty((0,) * (partials.ndim - len(summed)), dtype),
    )
