"""UnsortedSegmentSum under CANN's rules, which are narrower than those of ``segment_sum``."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex

import torch

from segbin import segment_sum
from segbin._refusal import refusal

_NAME = "unsorted_segment_sum"
_DATA_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.int32, torch.int64)
_ID_DTYPES = (torch.int32, torch.int64)
_MAX_RANK = 8


def unsorted_segment_sum(
    data: torch.Tensor, segment_ids: torch.Tensor, num_segments: SupportsIndex
) -> torch.Tensor:
    """Sum the rows of ``data`` that share an id, as CANN's UnsortedSegmentSum does.

    The result is that of ``segbin.segment_sum``, bit for bit, but only the arguments that CANN's
    operator takes are accepted.

    Args:
        data: A float16, bfloat16, float32, int32 or int64 tensor with 1 to 8 axes.
        segment_ids: An int32 or int64 tensor with an id in ``[0, num_segments)`` for each row of
            ``data``.
        num_segments: The number of rows in the result, which must be positive.

    Returns:
        A tensor of ``data``'s dtype and of shape ``(num_segments, *data.shape[1:])``.

    Raises:
        TypeError: An array is not a tensor or has another dtype, or ``num_segments`` is not an
            integer.
        ValueError: A shape is wrong, ``num_segments`` is not positive, or an id is out of range.
    """
    _require_tensor("data", data, _DATA_DTYPES)
    _require_tensor("segment_ids", segment_ids, _ID_DTYPES)
    if not 1 <= data.ndim <= _MAX_RANK:
        problem = f"must have rank 1 to {_MAX_RANK}, got shape {tuple(data.shape)}"
        raise refusal(ValueError, _NAME, "data", problem)
    if segment_ids.shape != data.shape[:1]:
        problem = (
            f"must have shape ({len(data)},), one id for each row of data, "
            f"got {tuple(segment_ids.shape)}"
        )
        raise refusal(ValueError, _NAME, "segment_ids", problem)
    sums: torch.Tensor = segment_sum(data, segment_ids, _positive_count(num_segments))
    return sums


def _require_tensor(name: str, value: object, dtypes: Sequence[torch.dtype]) -> None:
    if not isinstance(value, torch.Tensor):
        raise refusal(TypeError, _NAME, name, f"must be a torch.Tensor, got {type(value).__name__}")
    if value.dtype not in dtypes:
        *others, last = map(str, dtypes)
        problem = f"must be {', '.join(others)} or {last}, got {value.dtype}"
        raise refusal(TypeError, _NAME, name, problem)


def _positive_count(num_segments: SupportsIndex) -> int:
    if isinstance(num_segments, bool) or not hasattr(num_segments, "__index__"):
        problem = f"must be an integer, got {type(num_segments).__name__}"
        raise refusal(TypeError, _NAME, "num_segments", problem)
    count = operator.index(num_segments)
    if count < 1:
        raise refusal(ValueError, _NAME, "num_segments", f"must be positive, got {count}")
    return count
