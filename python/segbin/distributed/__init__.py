"""Reductions and counts over a ``torch.distributed`` group, in which each rank holds some rows.

Every rank of the group makes the same call and gets the whole result. Floats are combined in
float64 and rounded once. If the call fails on one rank, it raises on all of them.
"""

from segbin._extras import require as _require

_require("torch", "segbin.distributed", "torch")

from segbin.distributed._operators import bincount, segment_reduce, segment_sum  # noqa: E402

__all__ = ["bincount", "segment_reduce", "segment_sum"]
