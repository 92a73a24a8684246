"""Fast, reproducible binning and segment reductions.

Every function takes NumPy arrays, torch tensors, other DLPack producers, buffers, objects with
``__array__``, and lists, with any strides and without copying them. The result is a tensor if an
input is one, and a NumPy array otherwise. It has the same bits at every thread count.

A wrong dtype raises ``TypeError``, a wrong shape or value ``ValueError``, and a result too large to
allocate ``MemoryError``. Each has the parts of its message as ``function``, ``argument``,
``position`` and ``problem``. A call that raises leaves ``out`` as it was.

>>> import segbin
>>> segbin.segment_sum([1.0, 2.0, 4.0], [1, 0, 1], num_segments=2)
array([2., 5.])
"""

from segbin import _openmp  # noqa: F401 (chooses the OpenMP runtime before _core needs one)

# isort: split
from segbin._aggregate import aggregate, aggregate_backward, aggregate_weight_backward
from segbin._bincount import bincount, confusion_matrix, dense_bincount
from segbin._binned_reduce import bin_ids, binned_reduce
from segbin._byte_histogram import byte_histogram
from segbin._compare import Comparison, compare
from segbin._core import __version__
from segbin._exp_segsum import exp_segsum, exp_segsum_backward
from segbin._factorize import factorize
from segbin._groupings import Graph, Segments
from segbin._histogram import histogram, histogram2d, histogramdd
from segbin._runtime import Info, get_num_threads, info, release_memory, set_num_threads
from segbin._segment_reduce import segment_reduce
from segbin._segment_reductions import (
    segment_max,
    segment_mean,
    segment_min,
    segment_reduce_backward,
    segment_softmax,
    segment_softmax_backward,
)
from segbin._segment_sum import segment_sum, unsorted_segment_sum
from segbin._ssd_scan import SsdScanGradients, ssd_scan, ssd_scan_backward

__all__ = [
    "Comparison",
    "Graph",
    "Info",
    "Segments",
    "SsdScanGradients",
    "__version__",
    "aggregate",
    "aggregate_backward",
    "aggregate_weight_backward",
    "bin_ids",
    "bincount",
    "binned_reduce",
    "byte_histogram",
    "compare",
    "confusion_matrix",
    "dense_bincount",
    "exp_segsum",
    "exp_segsum_backward",
    "factorize",
    "get_num_threads",
    "histogram",
    "histogram2d",
    "histogramdd",
    "info",
    "release_memory",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_reduce",
    "segment_reduce_backward",
    "segment_softmax",
    "segment_softmax_backward",
    "segment_sum",
    "set_num_threads",
    "ssd_scan",
    "ssd_scan_backward",
    "unsorted_segment_sum",
]

# A pickle names a class by its module, and must outlive any move of the private ones.
for _class in (Comparison, Graph, Info, Segments, SsdScanGradients):
    _class.__module__ = __name__
