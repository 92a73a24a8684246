"""The memory limit: the threads read the inputs once and store over an existing output."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.libraries import Call, Ways
from bench.problems import Array, Problem, numpy_dtype

VERSION = "cached vector loads and stores"


def _compile() -> ctypes.CDLL:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    flags = ["-std=c++20", "-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, "move_bytes.so"))
        source = str(Path(__file__).parents[1] / "limit" / "move_bytes.cc")
        subprocess.run([*compiler, *flags, source, "-o", library], check=True)
        return ctypes.CDLL(library)


_move_bytes = _compile().move_bytes
_move_bytes.restype = ctypes.c_uint8


def mover(*arrays: Array, parallel: bool = True) -> Call:
    """A call that reads all but the last of these dense arrays, and overwrites that one."""
    words = [word for array in arrays for word in (array.ctypes.data, array.nbytes)]
    buffers = (ctypes.c_size_t * len(words))(*words)
    return lambda: _move_bytes(buffers, len(arrays), parallel)  # Naming `arrays` keeps them alive.


def _limit(problem: Problem, *inputs: Array) -> Ways:
    out = np.ones(problem.result_shape, numpy_dtype(problem.result_dtype))
    yield "all threads", mover(*inputs, out)
    if sum(array.nbytes for array in (*inputs, out)) < 1 << 20:
        yield "one thread", mover(*inputs, out, parallel=False)  # Starting more may take longer.


segment_sum = bincount = exp_segsum = byte_histogram = _limit
