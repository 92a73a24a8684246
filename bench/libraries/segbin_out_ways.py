"""segbin writing into an existing array, which is the call to compare with the memory limit."""

import numpy as np

from bench.libraries import Ways, segbin_ways
from bench.problems import Array, Problem, numpy_dtype

VERSION = segbin_ways.VERSION


def _into_out(problem: Problem, *inputs: Array) -> Ways:
    # Not zeros, so that an element left unwritten is found.
    out = np.full(problem.result_shape, -77, numpy_dtype(problem.result_dtype))
    yield from getattr(segbin_ways, problem.operator)(problem, *inputs, out=out)


segment_sum = bincount = exp_segsum = byte_histogram = _into_out
