"""The cases and their targets. Most move several times a GPU's L2 cache."""

import math
from dataclasses import dataclass
from typing import Literal

from bench.problems import Bincount, ByteHistogram, ExpSegsum, Problem, SegmentSum

COPY, TORCH, DETERMINISTIC_TORCH, CUB = "a copy", "torch", "deterministic torch", "CUB"


@dataclass(frozen=True)
class ExpSegsumBackward(ExpSegsum):
    operator = "exp_segsum_backward"


@dataclass(frozen=True)
class Case:
    """A problem, and how segbin is called.

    Attributes:
        reduce: What to do with the inputs of a `SegmentSum`. A max comes with its index.
        grouping: Whether the call takes the ids, `Segments` of them, or `Segments` of offsets.
    """

    problem: Problem
    reduce: Literal["sum", "mean", "max"] = "sum"
    grouping: Literal["ids", "segments", "offsets"] = "ids"
    out_of_range: Literal["drop", "raise"] = "drop"
    exact: bool = False

    @property
    def targets(self) -> dict[str, float]:
        """The least speed-up over each peer that is wanted on an H100."""
        problem = self.problem
        if problem.operator == "segment_sum" and self.reduce == "sum":
            width = math.prod(problem.shape[1:])
            is_level = width >= 64 or (width == 1 and self.exact)
            return {DETERMINISTIC_TORCH: 3} | ({TORCH: 1} if is_level else {})
        if problem.operator == "exp_segsum":
            return {COPY: 0.8}
        is_like_bytes = isinstance(problem, Bincount) and problem.bins == 256
        return {CUB: 1} if problem.operator == "byte_histogram" or is_like_bytes else {}


_ROWS = SegmentSum((2**21, 64), "float32", 2**17)
_MIDDLING_ROWS = SegmentSum((2**16, 64), "float32", 2**12)
_GRAPH = SegmentSum((1200000, 64), "float32", 170000, skew="skewed")
_SORTED = SegmentSum((2**20, 128), "float32", 4096, skew="sorted")
_VALUES = SegmentSum((2**22,), "float32", 2**15)
_IDS = Bincount((2**26,), "int32", 256)
_WEIGHTS = Bincount((2**24,), "int32", 4096, weighted=True)

# One of each kind comes first, as a run may be stopped before its end.
CASES: dict[str, Case] = {
    "sum-64": Case(_ROWS),
    "sum-1d-exact": Case(_VALUES, exact=True),
    "sum-segments": Case(_GRAPH, grouping="segments"),
    "mean-graph": Case(_GRAPH, "mean"),
    "max-graph": Case(_GRAPH, "max"),
    "count-256": Case(_IDS),
    "segsum-256": Case(ExpSegsum((8, 24, 8, 256), "float32")),
    "bytes-random": Case(ByteHistogram((2**28,))),
    "sum-128": Case(SegmentSum((2**20, 128), "float32", 2**15)),
    "sum-graph": Case(_GRAPH),
    "sum-sorted": Case(_SORTED),
    "sum-offsets": Case(_SORTED, grouping="offsets"),
    "sum-embedding": Case(SegmentSum((2**17, 1024), "bfloat16", 2**15, skew="skewed")),
    "sum-wide-f16": Case(SegmentSum((2**14, 8193), "float16", 512)),
    "sum-voxel": Case(SegmentSum((2**22, 7), "float32", 2**14)),
    "sum-1d": Case(_VALUES),
    "sum-tiny": Case(SegmentSum((256, 16), "float32", 32)),
    "sum-small": Case(SegmentSum((2**12, 64), "float32", 2**8)),
    "sum-middling": Case(_MIDDLING_ROWS),
    "sum-middling-raise": Case(_MIDDLING_ROWS, out_of_range="raise"),
    "sum-64-raise": Case(_ROWS, out_of_range="raise"),
    "max-segments": Case(_GRAPH, "max", "segments"),
    "count-256-raise": Case(_IDS, out_of_range="raise"),
    "count-middling": Case(Bincount((2**18,), "int32", 1000)),
    "count-8k": Case(Bincount((2**26,), "int32", 8192)),
    "count-32k": Case(Bincount((2**26,), "int32", 2**15)),
    "count-1m": Case(Bincount((2**25,), "int64", 2**20)),
    "count-equal": Case(Bincount((2**26,), "int32", 1000, skew="equal")),
    "count-weighted": Case(_WEIGHTS),
    "count-weighted-exact": Case(_WEIGHTS, exact=True),
    "count-integers-2": Case(Bincount((2**24,), "int32", 2, weighted=True, weight_dtype="int32")),
    "count-integers-4k": Case(
        Bincount((2**24,), "int32", 4096, weighted=True, weight_dtype="int32")
    ),
    "count-experts": Case(Bincount((2**14, 4096), "int32", 64)),
    "segsum-64": Case(ExpSegsum((32, 32, 16, 64), "float32")),
    "segsum-bf16": Case(ExpSegsum((8, 24, 8, 256), "bfloat16")),
    "segsum-middling": Case(ExpSegsum((1, 24, 4, 256), "float32")),
    "segsum-backward": Case(ExpSegsumBackward((4, 24, 8, 256), "float32")),
    "bytes-skewed": Case(ByteHistogram((2**28,), skew="skewed")),
    "bytes-equal": Case(ByteHistogram((2**28,), skew="equal")),
}
