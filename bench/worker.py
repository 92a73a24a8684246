"""What runs in a library's own process: it loads a problem, verifies each way, and times it."""

import importlib
import os
import statistics
import sys
import time
import timeit
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

import numpy as np

from bench import machine
from bench.libraries import Call, Library
from bench.problems import Array, Problem, Shape, numpy_dtype

# Calls shorter than this are timed in batches, so that reading the clock does not count.
_LEAST_SAMPLE_SECONDS = 20e-6
# In a call this long, cold caches and sleeping threads do not show.
_LONG_CALL_SECONDS = 0.1


@dataclass(frozen=True)
class StoredArray:
    """An array in a file, made once for all the processes."""

    path: Path
    dtype: str  # An unpickled dtype is not NumPy's own object, and misses fast paths.
    shape: Shape

    @classmethod
    def write(cls, path: Path, array: Array) -> "StoredArray":
        array.tofile(path)
        return cls(path, array.dtype.name, array.shape)

    def read(self) -> Array:
        """An ordinary NumPy array, as a user would have."""
        return np.fromfile(self.path, numpy_dtype(self.dtype)).reshape(self.shape)

    def map(self) -> Array:
        return np.asarray(np.memmap(self.path, numpy_dtype(self.dtype), "r", shape=self.shape))


def median_seconds(call: Call, budget: float) -> float:
    """The median time of the calls that fit in `budget` seconds, and of one at least."""
    timer = timeit.Timer(call)
    deadline = time.perf_counter() + budget
    samples = [timer.timeit(1)]
    batch = 1
    while time.perf_counter() < deadline:
        samples.append(timer.timeit(batch) / batch)
        batch = 1 + int(_LEAST_SAMPLE_SECONDS / samples[-1])
    return statistics.median(samples)


class Worker:
    def __init__(self, library: Library, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)
        if library.folder:
            sys.path.insert(0, str(library.folder))
            sys.meta_path.insert(0, PathFinder)  # Or an editable installation would come first.
        self._library = library
        self._module = importlib.import_module(library.module)
        # glibc keeps freed blocks for reuse up to the largest size it has seen, and 32 MiB at most.
        # Reach that state now, so that a case's page faults do not depend on the cases before it.
        np.empty(32_000_000, np.uint8)
        self.unload()

    def version(self) -> str:
        return str(self._module.VERSION)

    def load(self, problem: Problem, stored: list[StoredArray]) -> None:
        self._problem = problem
        self._inputs = tuple(array.read() for array in stored)
        self._ways = dict(getattr(self._module, problem.operator)(problem, *self._inputs))

    def unload(self) -> None:
        self._inputs = ()
        self._ways = {}

    def supports(self, operator: str) -> bool:
        return hasattr(self._module, operator)

    def verify(self, reference: StoredArray) -> dict[str, str | None]:
        """Calls each way once, which also compiles it, and says what is wrong with each."""
        if self._library.role == "limit":  # It moves the bytes and computes nothing.
            return dict.fromkeys(self._ways)
        strict = self._library.role == "segbin"
        tolerance = self._problem.tolerance(self._inputs, strict=strict)
        to_numpy = getattr(self._module, "to_numpy", np.asarray)
        faults: dict[str, str | None] = {}
        for way, call in self._ways.items():
            try:
                parts = call()
                is_tuple = isinstance(parts, tuple)
                result = np.stack([*map(to_numpy, parts)]) if is_tuple else to_numpy(parts)
            except Exception as error:  # Each library refuses in its own manner.
                first_line = str(error).strip().partition("\n")[0]
                faults[way] = f"{type(error).__name__}: {first_line[:120]}"
            else:
                faults[way] = self._problem.fault(result, reference.map(), tolerance, strict=strict)
        return faults

    def time(self, way: str, budget: float, warm_up: float | None = None) -> float:
        call = self._ways[way]
        seconds = 0.0 if warm_up is None else median_seconds(call, warm_up)
        if seconds < _LONG_CALL_SECONDS:
            seconds = median_seconds(call, budget)
        machine.wait_for_other_threads()  # Or their spinning would slow the next library.
        return seconds

    def peak_bytes(self) -> int:
        """How far one call of each way raises the resident memory. True of a first call only."""
        return machine.peak_memory_rise(lambda: [call() for call in self._ways.values()])
