"""segbin's functions for Dask arrays, which may be larger than one machine's memory.

Each function takes the arguments of the ``segbin`` function of the same name, except ``out`` and
``accumulate``, and returns a lazy Dask array. The inputs may have any chunks, and NumPy arrays may
be mixed in. This module needs the ``dask`` extra.

>>> import dask.array as da
>>> import segbin.dask
>>> x = da.from_array([0, 2, 2, 1], chunks=2)
>>> segbin.dask.bincount(x, length=3).compute()
array([1, 1, 2])

**Errors.** A wrong dtype, shape or option raises ``TypeError`` or ``ValueError`` at once. An id
that is out of range raises ``ValueError`` when the array is computed.

**Rounding.** Counts are exact. Floats are added in float64 and rounded once, so their last bits may
depend on the chunks, but not on how the tasks are scheduled. With ``exact=True`` they do not depend
on the chunks either.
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
