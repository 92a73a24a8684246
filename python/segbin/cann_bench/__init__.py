"""Stands in for CANN's Python module ``cann_bench``, and computes on the host.

``python -m segbin.cann_bench script.py [ARGS]`` runs a script that was written for that module,
with the CPU as its ``npu`` device. Importing this module changes nothing in torch.
"""

from segbin._extras import require as _require

_require("torch", "segbin.cann_bench", "torch")

from segbin.cann_bench._segment_sum import unsorted_segment_sum  # noqa: E402

__all__ = ["unsorted_segment_sum"]
