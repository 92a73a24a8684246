"""The dispatcher's counterpart of ``segbin._core``."""

from segbin.torch._bincount import bincount, byte_histogram, confusion_matrix, dense_bincount
from segbin.torch._exp_segsum import exp_segsum, exp_segsum_backward
from segbin.torch._segment_sum import segment_sum
from segbin.torch._ssd_scan import ssd_scan, ssd_scan_backward

__all__ = [
    "bincount",
    "byte_histogram",
    "confusion_matrix",
    "dense_bincount",
    "exp_segsum",
    "exp_segsum_backward",
    "segment_sum",
    "ssd_scan",
    "ssd_scan_backward",
]
