"""Has all ranks go on to add their results, or all raise, so that none is left waiting."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.distributed as dist

_ERRORS = (MemoryError, TypeError, ValueError, RuntimeError)


class Partial(NamedTuple):
    """One rank's wide sums, and the dtype of the result."""

    sums: torch.Tensor
    dtype: torch.dtype
    may_overflow: bool = False


def agreed(
    operation: str,
    local: Callable[[], Partial],
    group: "dist.ProcessGroup | None",
    *,
    pad_last_axis: bool = False,
) -> Partial:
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
