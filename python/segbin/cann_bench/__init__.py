"""A replacement for CANN's Python module ``cann_bench`` that computes on the CPU.

``python -m segbin.cann_bench script.py [ARGS]`` runs a script that was written for that module
without changes, and gives it the CPU wherever it asks for the ``npu`` device. Importing this module
changes nothing in torch. It needs the ``torch`` extra.
"""

from segbin._extras import require as _require

_require("torch", "segbin.cann_bench", "torch")

from segbin.cann_bench._segment_sum import unsorted_segment_sum  # noqa: E402

__all__ = ["unsorted_segment_sum"]
