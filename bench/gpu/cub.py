"""Calls the library that nvcc makes of cub_histogram.cu."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import torch
from torch import Tensor

from bench.runner import BenchmarkError


class CubHistogram:
    def __init__(self, library: Path) -> None:
        self._function = ctypes.CDLL(str(library.resolve())).cub_histogram
        scratch, samples = [c_void_p, POINTER(c_size_t)], [c_void_p, c_int, c_int64]
        self._function.argtypes = [*scratch, *samples, c_void_p, c_int, c_void_p]
        self._function.restype = c_char_p

    def __call__(self, samples: Tensor, bins: int) -> Tensor:
        """Counts uint8 or int32 samples into int32, on the default stream."""
        counts = samples.new_empty(bins, dtype=torch.int32)
        size = c_size_t()

        def call(scratch: int | None) -> None:
            source = samples.data_ptr(), samples.itemsize, samples.numel()
            error = self._function(scratch, size, *source, counts.data_ptr(), bins, None)
            if error:
                raise BenchmarkError(f"CUB: {error.decode()}")

        call(None)
        scratch = samples.new_empty(max(size.value, 1), dtype=torch.uint8)
        call(scratch.data_ptr())
        return counts
