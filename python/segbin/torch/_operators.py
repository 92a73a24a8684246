"""The dispatcher's counterpart of ``segbin._core``."""

from segbin.torch._aggregate import aggregate, aggregate_backward, aggregate_weight_backward
from segbin.torch._bincount import bincount, byte_histogram, confusion_matrix, dense_bincount
from segbin.torch._exp_segsum import exp_segsum, exp_segsum_backward
from segbin.torch._segment_reductions import (
    segment_max,
    segment_mean,
    segment_min,
    segment_reduce_backward,
    segment_softmax,
    segment_softmax_backward,
)
from segbin.torch._segment_sum import segment_sum
from segbin.torch._ssd_scan import ssd_scan, ssd_scan_backward

__all__ = [
    "aggregate",
    "aggregate_backward",
    "aggregate_weight_backward",
    "bincount",
    "byte_histogram",
    "confusion_matrix",
    "dense_bincount",
    "exp_segsum",
    "exp_segsum_backward",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_reduce_backward",
    "segment_softmax",
    "segment_softmax_backward",
    "segment_sum",
    "ssd_scan",
    "ssd_scan_backward",
]
