"""The public functions.

Each passes ``locals()`` on, which holds only its arguments as long as nothing is assigned first.
"""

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
    """Compute a statistic of each segment over the data of all ranks.

    The ranks' data is treated as concatenated along the first reduced axis, so a position counts
    through the ranks in their order. Without ``num_segments`` or ``out``, the largest id on any
    rank sets the number of segments. Floats are always combined in float64.

    The parameters are those of ``segbin.segment_reduce``, and ``group``.

    Args:
        group: The process group. The default is the group of all processes.

    Returns:
        The whole result on every rank, as a tensor, or as a tuple of tensors for a tuple of names.

    Raises:
        ValueError: ``reduce`` is a median or a quantile, which cannot be merged from the results of
            the ranks. Or ``data`` requires a gradient and a result is a float, since this function
            has no gradient.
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
    """Sum the rows that share an id, over the data of all ranks.

    The ranks' data is combined as in ``segbin.distributed.segment_reduce``. The gradient is that of
    the sum of all ranks' losses, as for ``SyncBatchNorm``, so every rank must run the backward
    pass.

    The parameters are those of ``segbin.segment_sum``, and ``group``.

    Args:
        group: The process group. The default is the group of all processes.

    Returns:
        The sums, on every rank.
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
    """Count how often each integer occurs on all ranks together, or sum its weights.

    The ranks' values are treated as concatenated along the first counted axis. Without ``length``
    or ``out``, the largest value on any rank sets the number of bins. Float weights get a gradient
    in the same way as the data of ``segbin.distributed.segment_sum``.

    The parameters are those of ``segbin.bincount``, and ``group``.

    Args:
        group: The process group. The default is the group of all processes.

    Returns:
        The counts, on every rank.
    """
    return results("bincount", **locals())[0]
