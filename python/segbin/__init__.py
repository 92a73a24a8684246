"""Fast, reproducible segment reductions, counts and histograms for NumPy and PyTorch.

A *segment* is the set of elements that share an integer id. A segment reduction gives one value
for each segment, such as its sum:

>>> import segbin
>>> segbin.segment_sum([1.0, 2.0, 4.0], [1, 0, 1], num_segments=2)
array([2., 5.])

**Inputs.** An array argument may be a NumPy array, a torch tensor, another DLPack producer, a
buffer, an object with ``__array__``, or a list. Arrays may have any strides, and are read without
being copied.

**Results.** The result is a torch tensor if any input is one, and a NumPy array otherwise. It is
the same, bit for bit, whatever the number of threads.

**Errors.** An unsupported dtype raises ``TypeError``, a wrong shape or value raises ``ValueError``,
and a result that is too large to allocate raises ``MemoryError``. The parts of the message are also
the error's attributes ``function``, ``argument``, ``position`` and ``problem``. A call that raises
leaves ``out`` unchanged.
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

# A pickle stores a class's module. Naming the public one lets the private modules be moved.
for _class in (Comparison, Graph, Info, Segments, SsdScanGradients):
    _class.__module__ = __name__
