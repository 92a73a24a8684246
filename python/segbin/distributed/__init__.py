"""Reductions and counts over a ``torch.distributed`` group, in which each rank holds some rows.

Every rank of the group makes the same call with its own rows, as CPU tensors. Every rank then gets
the whole result, as if the inputs of all ranks had been concatenated in the order of the ranks.
Floats are combined in float64 and rounded once. This module needs the ``torch`` extra.

If the call fails on one rank, it raises on all of them. If the ranks disagree on the reductions or
on the result's shape or dtype, they all raise ``ValueError``. The group stays usable in both cases.
"""

from segbin._extras import require as _require

_require("torch", "segbin.distributed", "torch")

from segbin.distributed._operators import bincount, segment_reduce, segment_sum  # noqa: E402

__all__ = ["bincount", "segment_reduce", "segment_sum"]
