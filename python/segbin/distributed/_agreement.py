"""Makes all ranks continue or all ranks raise, so that none is left waiting for another."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.distributed as dist

from segbin._errors import fields_of
from segbin._refusal import refusal

_ERRORS = (MemoryError, TypeError, ValueError, RuntimeError)


@dataclass
class Terms:
    """What each rank reports to the others.

    Attributes:
        form: A description of the call, which must be the same on all ranks.
        slots: This rank's number of slots. Afterwards it is the maximum over all ranks.
    """

    form: str = ""
    slots: int = 0


@contextlib.contextmanager
def agreement(function: str, group: "dist.ProcessGroup | None") -> Iterator[Terms]:
    """Ends once the block has ended on every rank, and raises if it has raised on any."""
    terms = Terms()
    try:
        yield terms
    except Exception as error:
        _exchange(group, error=error)
        raise
    hashed = hashlib.blake2b(f"{function} {terms.form}".encode(), digest_size=7)
    digest = int.from_bytes(hashed.digest(), "little")
    is_same, terms.slots = _exchange(group, digest=digest, slots=terms.slots)
    if not is_same:
        problem = (
            f"every rank must make the same call; rank {dist.get_rank(group)} has {terms.form}"
        )
        raise refusal(ValueError, function, None, problem)


def _exchange(
    group: "dist.ProcessGroup | None",
    *,
    error: Exception | None = None,
    digest: int = 0,
    slots: int = 0,
) -> tuple[bool, int]:
    """Returns whether all digests are equal, and the most slots; or raises another rank's error."""
    ranks = dist.get_world_size(group)
    text = b"" if error is None else _encoded(error)
    failed = ranks if error is None else dist.get_rank(group)
    # One reduction of constant size, in which a minimum is the maximum of the negatives.
    header = torch.tensor([-failed, -digest, digest, len(text), slots])
    dist.all_reduce(header, dist.ReduceOp.MAX, group)
    first_failed, least_digest = (-header[:2]).tolist()
    greatest_digest, longest_text, most_slots = header[2:].tolist()
    if first_failed < ranks:
        message = torch.tensor(list(text.ljust(longest_text)), dtype=torch.uint8)
        dist.broadcast(message, group=group, group_src=first_failed)
        if error is None:
            raise _decoded(bytes(message.tolist()), first_failed)
    return least_digest == greatest_digest, most_slots


def _encoded(error: Exception) -> bytes:
    """Serialises an error as JSON, so that no rank has to unpickle another's data."""
    kind = next((known for known in _ERRORS if isinstance(error, known)), RuntimeError)
    return json.dumps([_ERRORS.index(kind), str(error), fields_of(error)], default=str).encode()


def _decoded(text: bytes, rank: int) -> Exception:
    kind, message, fields = json.loads(text)
    error: Exception = _ERRORS[kind](f"{message} (on rank {rank})")
    if fields["position"] is not None:
        fields["position"] = tuple(fields["position"])
    vars(error).update(fields)
    return error
