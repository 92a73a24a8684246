"""The ways to each case's result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

import segbin
from bench.gpu.cases import Case
from bench.problems import Problem

Result = Tensor | tuple[Tensor, ...]
Way = Callable[..., Result]
Histogram = Callable[[Tensor, int], Tensor]


@dataclass(frozen=True)
class Contest:
    """Each way takes the inputs, on any device.

    Attributes:
        prepare: Makes segbin's arguments of the inputs, before it is timed.
        tolerance: For segbin against its own result on the CPU, as a share of each element.
        deterministic: Whether torch has a deterministic form of its way.
        unread_bytes: Those of the inputs that the result does not depend on.
        note: What a reader must know to compare the times.
    """

    inputs: tuple[Tensor, ...]
    segbin: Way
    torch: Way
    cub: Way | None = None
    prepare: Callable[..., tuple[object, ...]] = lambda *inputs: inputs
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


def _segment_reduction(case: Case, _: Histogram) -> Contest:
    problem = case.problem

    def index_add(data: Tensor, ids: Tensor) -> Tensor:  # In 16 bits, its sums would be wrong.
        sums = data.new_zeros(problem.result_shape, dtype=torch.float32)
        return sums.index_add_(0, ids, data.float()).to(data.dtype)

    def scatter_reduce(data: Tensor, ids: Tensor, reduce: str) -> Tensor:
        result, expanded = data.new_zeros(problem.result_shape), ids[:, None].expand_as(data)
        return result.scatter_reduce_(0, expanded, data, reduce, include_self=False)

    inputs = _draw(problem)
    if case.reduce == "mean":
        ours, theirs = partial(segbin.segment_mean, fill=0), partial(scatter_reduce, reduce="mean")
        contest = Contest(inputs, ours, theirs, tolerance=2**-23)
    elif case.reduce == "max":
        ours = partial(segbin.segment_max, fill=0, return_index=True)
        theirs = partial(scatter_reduce, reduce="amax")
        contest = Contest(inputs, ours, theirs, note="torch finds no index")
    else:
        note = "" if problem.dtype == "float32" else "torch's time includes widening the data"
        ours = partial(segbin.segment_sum, exact=case.exact)
        contest = Contest(inputs, ours, index_add, note=note)
    return _with_grouping(case, contest)


def _with_grouping(case: Case, contest: Contest) -> Contest:
    count = case.problem.segments

    def group(data: Tensor, ids: Tensor) -> tuple[Tensor, segbin.Segments]:
        if case.grouping == "offsets":
            offsets = torch.searchsorted(ids, torch.arange(count + 1, device=ids.device))
            return data, segbin.Segments.from_offsets(offsets)
        return data, segbin.Segments(ids, count, out_of_range=case.out_of_range)

    if case.grouping == "ids":
        ours = partial(contest.segbin, num_segments=count, out_of_range=case.out_of_range)
        return replace(contest, segbin=ours)
    note = "; ".join(filter(None, [contest.note, "the Segments are made beforehand"]))
    return replace(contest, prepare=group, note=note)


def _bincount(case: Case, cub: Histogram) -> Contest:
    problem = case.problem

    def scatter_add(ids: Tensor) -> Tensor:
        ones = ids.new_ones(()).expand_as(ids)
        return ids.new_zeros(problem.result_shape).scatter_add_(-1, ids.long(), ones)

    inputs = _draw(problem)
    if problem.dense:
        dense = partial(segbin.dense_bincount, size=problem.bins)
        return Contest(inputs, dense, scatter_add, note="torch's time includes widening the ids")
    ours = partial(segbin.bincount, length=problem.bins, out_of_range=case.out_of_range)
    theirs = partial(torch.bincount, minlength=problem.bins)
    if problem.weighted:
        ours, tolerance = partial(ours, exact=case.exact), 0 if case.exact else 2**-23
        return Contest(inputs, ours, theirs, tolerance=tolerance, deterministic=False)
    cubs = (lambda ids: cub(ids, problem.bins)) if problem.dtype == "int32" else None
    return Contest(inputs, ours, theirs, cubs)


def _exp_segsum(case: Case, _: Histogram) -> Contest:
    problem = case.problem

    def masked_cumsum(x: Tensor) -> Tensor:
        terms = x.float()[..., None].expand(problem.result_shape).tril(-1)
        return terms.cumsum_(-2).exp_().tril_().to(x.dtype)

    inputs = _draw(problem)
    tolerance = problem.tolerance((), strict=True).relative
    return Contest(inputs, segbin.exp_segsum, masked_cumsum, tolerance=tolerance)


def _exp_segsum_backward(case: Case, _: Histogram) -> Contest:
    problem = case.problem

    def masked_cumsum(grad: Tensor, y: Tensor) -> Tensor:
        return (grad * y).flip(-2).cumsum_(-2).flip(-2).tril_(-1).sum(-1)

    y = segbin.exp_segsum(*_draw(problem))
    grad = torch.rand(y.shape, generator=torch.Generator().manual_seed(0))
    tolerance = problem.tolerance((), strict=True).relative
    upper = y.nbytes + y.nbytes // y.shape[-1]  # The two triangles, with their diagonals.
    ours = segbin.exp_segsum_backward
    return Contest((grad, y), ours, masked_cumsum, tolerance=tolerance, unread_bytes=upper)


def _byte_histogram(case: Case, cub: Histogram) -> Contest:
    theirs = partial(torch.bincount, minlength=256)
    return Contest(_draw(case.problem), segbin.byte_histogram, theirs, lambda data: cub(data, 256))


_MAKERS: dict[str, Callable[..., Contest]] = {
    "segment_sum": _segment_reduction,
    "bincount": _bincount,
    "exp_segsum": _exp_segsum,
    "exp_segsum_backward": _exp_segsum_backward,
    "byte_histogram": _byte_histogram,
}


def make_contest(case: Case, cub: Histogram | None) -> Contest:
    contest = _MAKERS[case.problem.operator](case, cub)
    return contest if cub else replace(contest, cub=None)
