"""Everyday tasks, each against the libraries that people use for it, and the goals to reach."""

from dataclasses import dataclass
from typing import Any

from bench import report
from bench.exact_problems import AccurateSum
from bench.key_problems import BinIds, ByKey, Histogram
from bench.problems import Problem
from bench.results import CaseResult, Run
from bench.statistic_problems import Climatology, Statistics
from bench.task_problems import (
    Accumulation,
    Aggregation,
    ChannelCounts,
    OffsetSum,
    Reduction,
    Softmax,
)


@dataclass(frozen=True)
class Task:
    problem: Problem
    peers: tuple[str, ...]  # Keys of `ALL_PEERS`.
    goal: float | None = None  # The least speed-up over the fastest of them that is acceptable.


_TORCH = ("torch",)
_GENERAL = ("numpy", "torch")
_SKIPPING = ("numbagg", "flox")
_BINNING = ("numpy", "boost", "fast-histogram")
_GROUPING = ("duckdb", "polars")
_LINE = (1, 10**7)
_IMAGE = (3000, 4000, 3)
_CUBE = (480, 180, 360)  # Forty years of months, on a grid of one degree.


def _aggregate(features: int, **options: Any) -> Task:
    return Task(Aggregation((170_000, features), "float32", 1_200_000, **options), _TORCH, 1.2)


def _sum(*problem: Any, most_time: float | None = None, **options: Any) -> Task:
    return Task(AccurateSum(*problem, **options), ("default-sum",), most_time and 1 / most_time)


# A name starts with its family.
TASKS = {
    "engine/mean": Task(Reduction((10**7,), "float64", 1000, "mean"), ("groupies",), 1.5),
    "engine/max": Task(Reduction((10**7,), "float64", 1000, "max"), ("groupies", "numpy"), 2),
    "engine/cluster-means": Task(
        Reduction((10**7, 3), "float32", 16, "mean", id_dtype="int32"), ("scipy",), 1.3
    ),
    "engine/softmax": Task(Softmax((2**21,), "float32", 16), _TORCH, 2),
    "engine/last-axis-12": Task(
        Reduction((180, 360, 480), "float32", 12, axes=(2,)), ("numbagg",), 1.3
    ),
    "engine/last-axis-256": Task(Reduction((16, 64, 4096), "float32", 256, axes=(2,)), _TORCH, 1.3),
    "engine/accumulate": Task(Accumulation((256, 64), "float32", 10**6), _TORCH, 1),
    **{
        f"engine/aggregate-{features}{suffix}": _aggregate(features, weights=weights)
        for suffix, weights in {
            "": "none",
            "-weighted": "shuffled",
            "-weighted-sorted": "sorted",
        }.items()
        for features in (1, 2, 3, 4)
    },
    "engine/aggregate-64-transposed": _aggregate(64, transposed=True),
    "statistics/monthly-mean": Task(
        Statistics(_CUBE, "float32", 12, ("mean",), "months", 0.3), _SKIPPING, 3
    ),
    "statistics/monthly-std": Task(
        Statistics(_CUBE, "float32", 12, ("std",), "months", 0.3), _SKIPPING, 3
    ),
    "statistics/regions": Task(
        Statistics((4096, 4096), "uint16", 4096, ("mean", "std"), "blobs"), ("numpy", "scipy"), 12
    ),
    "statistics/median": Task(
        Statistics((10**7,), "float64", 1000, ("median",), "uniform"), ("polars",), 2
    ),
    "statistics/monthly-median": Task(
        Statistics(_CUBE, "float32", 12, ("median",), "months"), ("numpy",), 2
    ),
    "statistics/xarray": Task(
        Climatology(_CUBE, "float32", 12, ("mean",), "months", 0.3), ("flox",), 2.5
    ),
    "histograms/equal": Task(Histogram(_LINE, 256), _BINNING, 2),
    "histograms/weighted": Task(Histogram(_LINE, 256, total="weight"), _BINNING, 1.3),
    "histograms/uneven": Task(Histogram(_LINE, 100, spacing="uneven"), ("numpy", "boost"), 4),
    "histograms/2d": Task(Histogram((2, 10**7), 128), _BINNING[1:], 2.5),
    "histograms/mean": Task(Histogram(_LINE, 256, total="mean"), _BINNING, 3),
    "histograms/rgb": Task(ChannelCounts(_IMAGE), ("ihist",), 1.3),
    "histograms/on-edges": Task(Histogram(_LINE, 80, on_edges=True), ("numpy",), 1),
    "histograms/float32": Task(Histogram(_LINE, 256, "float32"), ("numpy",)),
    "histograms/no-range": Task(Histogram(_LINE, 256, spacing="automatic"), ("numpy",)),
    "histograms/small": Task(Histogram((1, 1000), 20), _BINNING),
    "histograms/3d": Task(Histogram((3, 10**7), 32), _BINNING[1:]),
    "histograms/bin-ids": Task(BinIds(_LINE, 100, spacing="uneven"), ("numpy",)),
    "histograms/rgb-noise": Task(ChannelCounts(_IMAGE, "noise"), ("ihist",)),
    "histograms/rgb-16-bit": Task(ChannelCounts(_IMAGE, bits=16), ("ihist",)),
    "keys/few": Task(ByKey((10**7,), 10**4), _GROUPING, 1.3),
    "keys/many": Task(ByKey((10**7,), 10**6), _GROUPING, 1.3),
    "keys/voxels": Task(ByKey((120_000, 3), 40_000), _TORCH, 4),
    **{
        f"sums/{name}": task
        for dtype, most in (("float32", 1.25), ("float64", 2.5))
        for name, task in {
            f"{dtype}-1024": _sum((10**7,), dtype, 1024, most_time=most),
            f"{dtype}-32768": _sum((10**7,), dtype, 32768, most_time=most),
            f"{dtype}-million": _sum((10**7,), dtype, 10**6),
            f"{dtype}-all-exponents": _sum((10**7,), dtype, 1024, spans_all_exponents=True),
        }.items()
    },
    "sums/dominant": _sum((10**7,), "float32", 1024, skew="dominant"),
    "sums/rows-long-groups": _sum((2**18, 64), "float32", 1024, most_time=4),
    "sums/rows-short-groups": _sum((2**18, 64), "float32", 32768, most_time=4),
    "sums/precise": _sum((10**7,), "float32", 1024, option="precise"),
    "sums/precise-rows": _sum((2**18, 64), "float32", 1024, option="precise"),
    "other/prod": Task(Reduction((2**22,), "float32", 1000, "prod"), (*_GENERAL, "groupies")),
    "other/min-with-index": Task(
        Reduction((2**22,), "float32", 1000, "min", with_index=True), ("torch", "groupies")
    ),
    "other/offsets": Task(OffsetSum((2**18, 32), "float32", 4096), _GENERAL),
    "other/id-per-element": Task(
        Reduction((32, 2**16, 3), "float32", 512, axes=(1,), id_shape=(32, 2**16, 1)), _TORCH
    ),
    "other/label-image": Task(
        Reduction((2048, 2048, 3), "float32", 4096, "mean", (0, 1), "int32"), _GENERAL
    ),
}


def _is_below_goal(case: CaseResult) -> bool:
    speedup = case.speedup()
    return bool(speedup and case.goal and speedup < case.goal)


def tasks_report(run: Run) -> list[str]:
    rows = [
        {
            "Task": case.name,
            **report.versus_peer(case),
            "Goal": f"{case.goal:.3g}x" if case.goal else "",
            "Note": "BELOW" if _is_below_goal(case) else "",
        }
        for case in run.cases
    ]
    return [report.table(rows)]
