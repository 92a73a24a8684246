"""The libraries that are timed. Each has a module here, which only its own process imports.

A module has a `VERSION`, and a function named after each operator that it offers. The function
takes the problem and its NumPy inputs, converts them to the library's own arrays, and yields its
ways to the result: a name, and a call that does all the rest. A `to_numpy` function, if there is
one, converts a result for checking. A tuple of results is checked as one stacked array.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bench.problems import Array

Call = Callable[[], Any]
Ways = Iterator[tuple[str, Call]]
Role = Literal["segbin", "baseline", "limit", "peer"]


@dataclass(frozen=True)
class Library:
    name: str
    module: str
    role: Role = "peer"
    environment: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None  # Searched ahead of the installed packages.

    def on_isa(self, isa: str) -> "Library":
        return replace(self, environment={"SEGBIN_ISA": isa})


SEGBIN = Library("segbin", f"{__name__}.segbin_ways", "segbin")
SEGBIN_OUT = Library("out=", f"{__name__}.segbin_out_ways", "segbin")
LIMIT = Library("limit", f"{__name__}.memory_limit", "limit")

_JAX_ON_CPU = {"JAX_PLATFORMS": "cpu"}
_QUIET_TENSORFLOW_ON_CPU = {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}

# The general array and image libraries. Speed-ups are reported over these, and over all peers.
MAIN_PEERS = {
    "torch": Library("torch", f"{__name__}.torch_ways"),
    "numpy": Library("NumPy", f"{__name__}.numpy_ways"),
    "jax": Library("JAX", f"{__name__}.jax_ways", "peer", _JAX_ON_CPU),
    "tensorflow": Library(
        "TensorFlow", f"{__name__}.tensorflow_ways", "peer", _QUIET_TENSORFLOW_ON_CPU
    ),
    "opencv": Library("OpenCV", f"{__name__}.opencv_ways"),
}
PEERS = MAIN_PEERS | {
    "pillow": Library("Pillow", f"{__name__}.pillow_ways"),
    "ihist": Library("ihist", f"{__name__}.ihist_ways"),
    "groupies": Library("numpy_groupies", f"{__name__}.groupies_ways"),
}

# Timed only on request, because it is not the same function: see its module.
PREFIX_DIFFERENCE = Library(
    "prefix difference", f"{__name__}.prefix_difference", "peer", _JAX_ON_CPU
)
ALL_PEERS = PEERS | {
    "prefix-difference": PREFIX_DIFFERENCE,
    # These offer only some of the everyday tasks.
    "numbagg": Library("numbagg", f"{__name__}.numbagg_ways"),
    "flox": Library("flox", f"{__name__}.flox_ways"),
    "polars": Library("Polars", f"{__name__}.polars_ways"),
    "scipy": Library("SciPy", f"{__name__}.scipy_ways"),
    "boost": Library("boost-histogram", f"{__name__}.boost_ways"),
    "fast-histogram": Library("fast-histogram", f"{__name__}.fast_histogram_ways"),
    "default-sum": Library("the default sum", f"{__name__}.default_sum_ways"),
    "duckdb": Library("DuckDB", f"{__name__}.duckdb_ways"),
}


def baseline(folder: Path) -> Library:
    """Another build of segbin, which the folder holds and gives its name to."""
    return Library(f"segbin at {folder.name}", SEGBIN.module, "baseline", folder=folder)


def thread_count() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line, as a framework's own arrays do and NumPy's need not."""
    buffer = np.empty(array.nbytes + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    copy = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def as_image(array: Array) -> Array:
    """A 2-D uint8 view of bytes or a mask, since image libraries share out their work by rows."""
    width = np.gcd(array.size, 4096)
    return array.view(np.uint8).reshape(-1, width if width >= 256 else array.size)


def monthly(data: Array) -> Any:
    """An xarray ``DataArray`` whose first axis is months from a January on."""
    import xarray

    months = (np.datetime64("1981-01") + np.arange(len(data))).astype("datetime64[ns]")
    return xarray.DataArray(data, {"time": months}, ("time", "lat", "lon"))


def count_by_zeroing(count: Callable[[Array], Array], data: Array, mask: Array) -> Array:
    """A masked byte histogram from an unmasked one, with no branch on the mask to mispredict."""
    counts = count(data * mask).astype(np.int64)
    counts[0] -= mask.size - np.count_nonzero(mask.view(np.bool_))
    return counts
