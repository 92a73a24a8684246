"""The signatures. Each passes ``locals()``, which at its start are just its arguments."""

from typing import Any, SupportsIndex

import torch
import torch.distributed as dist

from segbin._groupings import SegmentIds
from segbin._segment_reduce import Reduce
from segbin._types import ArrayLike, Axis, DTypeLike, OutOfRange
from segbin.distributed._driver import results


def segment_reduce(
    data: torch.Tensor,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    reduce: Reduce | tuple[Reduce, ...] = "sum",
    *,
    axis: Axis = 0,
    skip_nan: bool = False,
    mask: ArrayLike | None = None,
    fill: float | None = None,
    ddof: float = 0,
    q: float | ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    precise: bool = False,
    out: torch.Tensor | None = None,
    out_of_range: OutOfRange = "raise",
    exact: bool = False,
    group: "dist.ProcessGroup | None" = None,
) -> Any:
    """``segbin.segment_reduce`` of all ranks' data, joined along the first reduced axis.

    A position counts through the ranks in their order. Floats are combined in float64. Without
    ``num_segments`` or ``out``, the largest id on any rank sets the number of segments. There is no
    gradient, so data that requires one is refused for a float result. So are a median and a
    quantile, which cannot be merged from the ranks' own.
    """
    found = results("segment_reduce", **locals())
    return found[0] if isinstance(reduce, str) else found


def segment_sum(
    data: torch.Tensor,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None = None,
    *,
    axis: Axis = 0,
    dtype: DTypeLike | None = None,
    out: torch.Tensor | None = None,
    accumulate: bool = False,
    precise: bool = False,
    exact: bool = False,
    skip_nan: bool = False,
    out_of_range: OutOfRange = "raise",
    group: "dist.ProcessGroup | None" = None,
) -> torch.Tensor:
    """``segbin.segment_sum`` of all ranks' data, computed as by ``segment_reduce``.

    The gradient is that of the sum of all ranks' losses, as for ``SyncBatchNorm``, so every rank
    must run the backward pass.
    """
    return results("segment_sum", **locals())[0]


def bincount(
    x: torch.Tensor,
    weights: torch.Tensor | None = None,
    minlength: SupportsIndex = 0,
    *,
    axis: Axis = -1,
    length: SupportsIndex | None = None,
    mask: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    exact: bool = False,
    out: torch.Tensor | None = None,
    accumulate: bool = False,
    out_of_range: OutOfRange = "raise",
    group: "dist.ProcessGroup | None" = None,
) -> torch.Tensor:
    """``segbin.bincount`` of all ranks' values, joined along the first counted axis.

    Without ``length`` or ``out``, the largest value on any rank sets the number of bins. Float
    weights get a gradient, as ``segment_sum``'s data does.
    """
    return results("bincount", **locals())[0]
