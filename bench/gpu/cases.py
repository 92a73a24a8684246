"""The cases, and the ways to each one's result. Most move several times a GPU's L2 cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

import segbin
from bench.problems import Bincount, ByteHistogram, ExpSegsum, Problem, SegmentSum

Way = Callable[..., Tensor]
Histogram = Callable[[Tensor, int], Tensor]


@dataclass(frozen=True)
class ExpSegsumBackward(ExpSegsum):
    operator = "exp_segsum_backward"


CASES: dict[str, Problem] = {
    "sum-64": SegmentSum((2**21, 64), "float32", 2**17),
    "sum-128": SegmentSum((2**20, 128), "float32", 2**15),
    "sum-graph": SegmentSum((1200000, 64), "float32", 170000, skew="skewed"),
    "sum-sorted": SegmentSum((2**20, 128), "float32", 4096, skew="sorted"),
    "sum-embedding": SegmentSum((2**17, 1024), "bfloat16", 2**15, skew="skewed"),
    "sum-wide-f16": SegmentSum((2**14, 8193), "float16", 512),
    "sum-voxel": SegmentSum((2**22, 7), "float32", 2**14),
    "sum-1d": SegmentSum((2**22,), "float32", 2**15),
    "sum-tiny": SegmentSum((256, 16), "float32", 32),
    "count-256": Bincount((2**26,), "int32", 256),
    "count-8k": Bincount((2**26,), "int32", 8192),
    "count-1m": Bincount((2**25,), "int64", 2**20),
    "count-equal": Bincount((2**26,), "int32", 1000, skew="equal"),
    "count-weighted": Bincount((2**24,), "int32", 4096, weighted=True),
    "count-experts": Bincount((2**14, 4096), "int32", 64),
    "segsum-256": ExpSegsum((8, 24, 8, 256), "float32"),
    "segsum-64": ExpSegsum((32, 32, 16, 64), "float32"),
    "segsum-bf16": ExpSegsum((8, 24, 8, 256), "bfloat16"),
    "segsum-backward": ExpSegsumBackward((4, 24, 8, 256), "float32"),
    "bytes-random": ByteHistogram((2**28,)),
    "bytes-skewed": ByteHistogram((2**28,), skew="skewed"),
    "bytes-equal": ByteHistogram((2**28,), skew="equal"),
}


@dataclass(frozen=True)
class Contest:
    """Each way takes the inputs, on any device.

    Attributes:
        tolerance: For segbin against its own result on the CPU, as a share of each element.
        deterministic: Whether torch has a deterministic form of its way.
        unread_bytes: Those of the inputs that the result does not depend on.
        note: What a reader must know to compare the times.
    """

    inputs: tuple[Tensor, ...]
    segbin: Way
    torch: Way
    cub: Way | None = None
    tolerance: float = 0
    deterministic: bool = True
    unread_bytes: int = 0
    note: str = ""


def _draw(problem: Problem) -> tuple[Tensor, ...]:
    """On the CPU. Draws bfloat16 as float32, so as not to need ml_dtypes."""
    if getattr(problem, "dtype", None) == "bfloat16":
        first, *rest = _draw(replace(problem, dtype="float32"))
        return first.bfloat16(), *rest
    return tuple(map(torch.from_numpy, problem.draw_inputs(np.random.default_rng(0))))


def _segment_sum(problem: SegmentSum, _: Histogram) -> Contest:
    def index_add(data: Tensor, ids: Tensor) -> Tensor:  # In 16 bits, its sums would be wrong.
        sums = data.new_zeros(problem.result_shape, dtype=torch.float32)
        return sums.index_add_(0, ids, data.float()).to(data.dtype)

    ours = partial(segbin.segment_sum, num_segments=problem.segments, out_of_range="drop")
    note = "" if problem.dtype == "float32" else "torch's time includes widening the data"
    return Contest(_draw(problem), ours, index_add, note=note)


def _bincount(problem: Bincount, cub: Histogram) -> Contest:
    def scatter_add(ids: Tensor) -> Tensor:
        ones = ids.new_ones(()).expand_as(ids)
        return ids.new_zeros(problem.result_shape).scatter_add_(-1, ids.long(), ones)

    inputs = _draw(problem)
    if problem.dense:
        dense = partial(segbin.dense_bincount, size=problem.bins)
        return Contest(inputs, dense, scatter_add, note="torch's time includes widening the ids")
    ours = partial(segbin.bincount, length=problem.bins, out_of_range="drop")
    theirs = partial(torch.bincount, minlength=problem.bins)
    if problem.weighted:
        return Contest(inputs, ours, theirs, tolerance=2**-23, deterministic=False)
    cubs = (lambda ids: cub(ids, problem.bins)) if problem.dtype == "int32" else None
    return Contest(inputs, ours, theirs, cubs)


def _exp_segsum(problem: ExpSegsum, _: Histogram) -> Contest:
    def masked_cumsum(x: Tensor) -> Tensor:
        terms = x.float()[..., None].expand(problem.result_shape).tril(-1)
        return terms.cumsum_(-2).exp_().tril_().to(x.dtype)

    inputs = _draw(problem)
    tolerance = problem.tolerance((), strict=True).relative
    return Contest(inputs, segbin.exp_segsum, masked_cumsum, tolerance=tolerance)


def _exp_segsum_backward(problem: ExpSegsum, _: Histogram) -> Contest:
    def masked_cumsum(grad: Tensor, y: Tensor) -> Tensor:
        return (grad * y).flip(-2).cumsum_(-2).flip(-2).tril_(-1).sum(-1)

    y = segbin.exp_segsum(*_draw(problem))
    grad = torch.rand(y.shape, generator=torch.Generator().manual_seed(0))
    tolerance = problem.tolerance((), strict=True).relative
    upper = y.nbytes + y.nbytes // y.shape[-1]  # The two triangles, with their diagonals.
    ours = segbin.exp_segsum_backward
    return Contest((grad, y), ours, masked_cumsum, tolerance=tolerance, unread_bytes=upper)


def _byte_histogram(problem: ByteHistogram, cub: Histogram) -> Contest:
    theirs = partial(torch.bincount, minlength=256)
    return Contest(_draw(problem), segbin.byte_histogram, theirs, lambda data: cub(data, 256))


_MAKERS: dict[str, Callable[..., Contest]] = {
    "segment_sum": _segment_sum,
    "bincount": _bincount,
    "exp_segsum": _exp_segsum,
    "exp_segsum_backward": _exp_segsum_backward,
    "byte_histogram": _byte_histogram,
}


def make_contest(problem: Problem, cub: Histogram | None) -> Contest:
    contest = _MAKERS[problem.operator](problem, cub)
    return contest if cub else replace(contest, cub=None)
