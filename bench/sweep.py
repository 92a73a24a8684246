"""Looks between the named cases for points where a peer wins or the speed falls off a cliff."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, get_args

from bench import report
from bench.libraries import SEGBIN_OUT
from bench.problems import Bincount, ByteHistogram, ExpSegsum, Problem, SegmentSum, Skew
from bench.results import CaseResult, Run
from bench.task_problems import Reduce, Reduction

# A neighbour that is this many times as fast per byte makes a cliff.
_CLIFF = 2
# A call that takes less is mostly overhead, whose cost per byte says nothing.
_OVERHEAD_SECONDS = 5e-6

_ELEMENTS = 1 << 21  # Per point, on the axes other than size.
_WIDTHS = (1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 64, 65, 127, 256, 1023, 4097, 16384)
_BINS = (1, 2, *(4**k for k in range(1, 13)))
_SIZES = (100, 400, 1600, 6400, 25000, 10**5, 400_000, 1_600_000, 6_400_000)
_LENGTHS = (1, 2, 3, 4, 7, 8, 9, 16, 17, 33, 64, 127, 256, 1023, 4096)
_ROWS = ((3, 1 << 20), (16, 1 << 17), (256, 8192), (4096, 511), (32768, 64), (1 << 17, 17))
_STRIDES = (250, 256, 1000, 1024, 4096)
_SKEWS = get_args(Skew)
_FLOATS = ("float16", "bfloat16", "float32", "float64")
_NUMBERS = (*_FLOATS, "int64", "int32")


def _sum(width: int, segments: int = 1024, dtype: str = "float32", **options: Any) -> Problem:
    shape = (_ELEMENTS,) if width == 1 else (_ELEMENTS // width, width)
    return SegmentSum(shape, dtype, segments, **options)


def _count(bins: int, dtype: str = "int32", **options: Any) -> Problem:
    return Bincount((_ELEMENTS,), dtype, bins, **options)


def _reduce(reduce: Reduce, width: int = 1, segments: int = 64, **options: Any) -> Problem:
    shape = (_ELEMENTS,) if width == 1 else (_ELEMENTS // width, width)
    return Reduction(shape, "float32", segments, reduce, **options)


def _transposed(reduce: Reduce, width: int) -> Problem:
    return _reduce(reduce, width, strides=(1, _ELEMENTS // width))


def _last_axis(reduce: Reduce, length: int) -> Problem:
    shape = (max(2, _ELEMENTS // length), length)
    return Reduction(shape, "float32", min(64, length // 16 + 1), reduce, axes=(1,))


def _strided(reduce: Reduce, width: int, stride: int) -> Problem:
    """Some columns of a wider matrix. At a power of two, all its rows share a few cache sets."""
    return Reduction((8192, width), "float32", 64, reduce, strides=(stride, 1))


# Each series varies one thing, and consecutive points are neighbours.
_SERIES: dict[str, tuple[Iterable[Any], Callable[[Any], Problem]]] = {
    "sum-width": (_WIDTHS, lambda width: _sum(width, min(1024, _ELEMENTS // width // 4))),
    "sum-width-f16": ((1, 3, 8, 17, 65, 1023), lambda width: _sum(width, 256, "float16")),
    "sum-segments-1d": (_BINS, lambda segments: _sum(1, segments)),
    "sum-segments-w8": (_BINS[:12:2], lambda segments: _sum(8, segments)),
    "sum-segments-w64": (_BINS[:10], lambda segments: _sum(64, segments)),
    "sum-skew-1d": (_SKEWS, lambda skew: _sum(1, skew=skew)),
    "sum-skew-w64": (_SKEWS, lambda skew: _sum(64, skew=skew)),
    "sum-dtype-1d": (_NUMBERS, lambda dtype: _sum(1, dtype=dtype)),
    "sum-dtype-w64": (_NUMBERS, lambda dtype: _sum(64, dtype=dtype)),
    "sum-size-1d": (_SIZES, lambda size: SegmentSum((size,), "float32", 32)),
    "sum-size-w20": (_SIZES, lambda size: SegmentSum((size // 20, 20), "float32", 32)),
    "count-bins": (_BINS, _count),
    "count-bins-weighted": (_BINS[1::2], lambda bins: _count(bins, weighted=True)),
    "count-bins-int-weights": (
        _BINS[1::2],
        lambda bins: _count(bins, weighted=True, weight_dtype="int64"),
    ),
    "count-bins-binary": (_BINS[1::2], lambda bins: _count(bins, binary=True)),
    "count-skew": (_SKEWS, lambda skew: _count(4096, skew=skew)),
    "count-skew-weighted": (_SKEWS, lambda skew: _count(4096, skew=skew, weighted=True)),
    "count-dtype": (("uint8", "int16", "int32", "int64"), lambda dtype: _count(200, dtype)),
    "count-rows": ((*_ROWS, (10**6, 8)), lambda shape: Bincount(shape, "int32", 16)),
    "count-rows-1000-bins": (_ROWS[:4], lambda shape: Bincount(shape, "int32", 1000)),
    "count-size": (_SIZES, lambda size: Bincount((size,), "int32", 100)),
    "segsum-n": (_LENGTHS[:-1], lambda n: ExpSegsum((_ELEMENTS // n**2, n), "float32")),
    "segsum-n-f16": (_LENGTHS[:-2], lambda n: ExpSegsum((_ELEMENTS // n**2, n), "float16")),
    "segsum-single": ((1, *_LENGTHS[6:]), lambda n: ExpSegsum((n,), "float32")),
    "segsum-dtype": (_FLOATS, lambda dtype: ExpSegsum((128, 128), dtype)),
    "bytes-size": ((*_SIZES, 25_600_000), lambda size: ByteHistogram((size,))),
    "bytes-size-masked": (_SIZES[::2], lambda size: ByteHistogram((size,), masked=True)),
    "bytes-skew": (_SKEWS, lambda skew: ByteHistogram((_ELEMENTS,), skew=skew)),
}
for _name in get_args(Reduce):
    if _name != "sum":
        _SERIES[f"{_name}-width"] = ((1, 2, 3, 5, 8, 17, 64, 1023), partial(_reduce, _name))
        _SERIES[f"{_name}-segments"] = ((1, 16, 1024, 65536), partial(_reduce, _name, 1))
        _SERIES[f"{_name}-skew"] = (_SKEWS[1:4], lambda skew, n=_name: _reduce(n, skew=skew))
    _SERIES[f"{_name}-transposed"] = ((2, 3, 16, 17, 64, 1024), partial(_transposed, _name))
    _SERIES[f"{_name}-last-axis"] = ((4, 31, 500, 512, 4096, 2**20), partial(_last_axis, _name))
for _name in ("sum", "max"):
    for _width in (1, 16, 200):
        _SERIES[f"{_name}-stride-w{_width}"] = (_STRIDES, partial(_strided, _name, _width))


def _label(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)


POINTS: dict[str, Problem] = {
    f"{series}/{_label(value)}": make(value)
    for series, (values, make) in _SERIES.items()
    for value in values
}


def _rate(case: CaseResult, seconds: float | None) -> float | None:
    """Gigabytes of inputs and result per second."""
    return case.working_set / seconds / 1e9 if seconds else None


def cliffs(cases: list[CaseResult]) -> Iterator[tuple[CaseResult, CaseResult, float]]:
    """Each slow point, its fast neighbour, and how many times as fast that is per byte."""
    for pair in pairwise(cases):
        if len({case.name.partition("/")[0] for case in pair}) > 1:
            continue
        cost = {case.name: (case.seconds() or 0) / case.working_set for case in pair}
        fast, slow = sorted(pair, key=lambda case: cost[case.name])
        ratio = cost[slow.name] / cost[fast.name]
        if ratio > _CLIFF and (slow.seconds() or 0) > _OVERHEAD_SECONDS:
            yield slow, fast, ratio


def _with_sizes(case: CaseResult) -> str:
    return f"{case.name} ({report.size(case.working_set)}, result {report.size(case.result_bytes)})"


def _caches_left(run: Run, slow: CaseResult, fast: CaseResult) -> str:
    """The cache levels that hold the fast point and not the slow one, which may explain it."""
    levels = [
        level
        for level, size in run.cache_bytes.items()
        if fast.working_set <= size < slow.working_set
        or fast.result_bytes <= size < slow.result_bytes
    ]
    return f"; it outgrows {' and '.join(levels)}" if levels else ""


def sweep_report(run: Run) -> list[str]:
    rows = [
        {
            "Point": case.name,
            "Working set": report.size(case.working_set),
            "Result": report.size(case.result_bytes),
            "GB/s": report.figure(_rate(case, case.seconds())),
            "`out=` GB/s": report.figure(_rate(case, case.seconds(SEGBIN_OUT.name))),
            **report.versus_peer(case),
        }
        for case in run.cases
    ]
    steps = [
        f"{_with_sizes(slow)} is {ratio:.1f}x slower than {_with_sizes(fast)}"
        + _caches_left(run, slow, fast)
        for slow, fast, ratio in cliffs(run.cases)
    ]
    losses = [
        f"{case.name}: {report.figure(case.speedup())}x the speed of {peer.library}, {peer.way}"
        for case in run.cases
        if case.is_loss() and (peer := case.fastest_peer())
    ]
    title = f"Cliffs per byte, among calls over {_OVERHEAD_SECONDS * 1e6:g} microseconds"
    sections = [report.table(rows), report.listing(title, steps)]
    return [*sections, report.listing("Losses", losses)] if run.libraries("peer") else sections
