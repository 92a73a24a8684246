"""numpy_groupies with its Numba back end."""

from importlib.metadata import version

import numpy as np
from numpy_groupies import aggregate_nb

from bench.libraries import Ways
from bench.problems import Array, Bincount, SegmentSum
from bench.task_problems import Reduction

VERSION = f"{version('numpy_groupies')} with Numba {version('numba')}"


def segment_sum(problem: SegmentSum, data: Array, ids: Array) -> Ways:
    segments, axis = problem.segments, 0 if data.ndim > 1 else None

    def aggregate(values: Array) -> Array:
        return aggregate_nb(ids, values, "sum", segments, dtype=values.dtype, axis=axis)

    if problem.is_16_bit:
        yield "sum in float32", lambda: aggregate(data.astype(np.float32)).astype(data.dtype)
    else:
        yield "sum", lambda: aggregate(data)


def bincount(problem: Bincount, ids: Array, weights: Array | None = None) -> Ways:
    if problem.dense:
        return
    if weights is None:
        yield "len", lambda: aggregate_nb(ids, 1, "len", problem.bins)
    else:
        yield "sum", lambda: aggregate_nb(ids, weights, "sum", problem.bins)


def reduction(problem: Reduction, data: Array, ids: Array) -> Ways:
    data, name = problem.laid_out(data), problem.reduce.replace("count", "len")

    def aggregate(name: str, dtype: object = problem.result_dtype) -> Array:
        return aggregate_nb(ids, data, name, problem.segments, dtype=dtype)

    def with_index() -> tuple[Array, Array]:
        index = aggregate(f"arg{problem.reduce}", np.int64)
        return data[index], index

    if data.ndim == 1:
        yield name, with_index if problem.with_index else lambda: aggregate(name)
