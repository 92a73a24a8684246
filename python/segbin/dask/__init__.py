"""segbin's operators on Dask arrays, for data beyond one machine's memory.

Each function takes the arguments of its namesake, less ``out`` and ``accumulate``, checks them at
once, and returns a lazy array. Any chunking works. Counts are exact. Floats are added in float64
and rounded once, so their last bits may depend on the chunks, but not on how tasks are scheduled.
With ``exact=True`` they depend on neither.

>>> import dask.array as da
>>> import segbin.dask
>>> x = da.from_array([0, 2, 2, 1], chunks=2)
>>> segbin.dask.bincount(x, length=3).compute()
array([1, 1, 2])
"""

from segbin._extras import require as _require

_require("dask.array", "segbin.dask", "dask")

from segbin.dask._histograms import histogram, histogramdd  # noqa: E402
from segbin.dask._operators import (  # noqa: E402
    bincount,
    byte_histogram,
    confusion_matrix,
    dense_bincount,
    exp_segsum,
    segment_reduce,
    segment_sum,
)

__all__ = [
    "bincount",
    "byte_histogram",
    "confusion_matrix",
    "dense_bincount",
    "exp_segsum",
    "histogram",
    "histogramdd",
    "segment_reduce",
    "segment_sum",
]
