"""Times ways to one torch result against each other, and measures their peak memory."""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

import segbin
from bench import machine, report
from bench.arguments import positive
from bench.runner import BenchmarkError
from bench.worker import median_seconds

Call = Callable[[], Sequence[Tensor]]
Cases = Mapping[str, Callable[[], dict[str, Call]]]


def median_times(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    np.empty(32_000_000, np.uint8)  # Lets glibc keep freed blocks, as in a long-running process.
    times: list[list[float]] = []
    for _ in range(rounds):
        # Short turns, so that a change in the machine's speed meets every way alike.
        end = time.perf_counter() + 0.1 * len(calls)
        while time.perf_counter() < end:
            times.append([median_seconds(call, 0.01) for call in calls.values()])
    return dict(zip(calls, map(statistics.median, zip(*times, strict=True)), strict=True))


def require_agreement(ways: dict[str, Call]) -> None:
    """Calls each way once, as a call may change what the next one gives."""
    expected = ways["segbin"]()
    for way in ways.keys() - {"segbin"}:
        for ours, theirs in zip(expected, ways[way](), strict=True):
            if not (ours - theirs).norm() <= 1e-3 * theirs.norm():
                raise BenchmarkError(f"segbin and {way} disagree")


def time_ways(make_ways: Callable[[], dict[str, Call]], rounds: int) -> dict[str, float]:
    ways = make_ways()
    require_agreement(ways)
    return median_times(ways, rounds)


def peak_bytes(make_ways: Callable[[], dict[str, Call]], way: str) -> int:
    return machine.peak_memory_rise(make_ways()[way])


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(
    case: str, make_ways: Callable[[], dict[str, Call]], rounds: int, *, peaks: bool
) -> dict[str, str]:
    times = in_new_process(time_ways, make_ways, rounds)
    ours = times.pop("segbin")
    peer = min(times, key=times.__getitem__)
    print(f"{case}: {report.milliseconds(ours)} ms", file=sys.stderr)
    row = {
        "Case": case,
        "segbin (ms)": report.milliseconds(ours),
        "Fastest peer": peer,
        "Peer (ms)": report.milliseconds(times[peer]),
        "Speed-up": report.figure(times[peer] / ours, "x"),
    }
    if peaks:
        for head, way in {"segbin's peak": "segbin", "Peer's peak": peer}.items():
            row[head] = report.size(in_new_process(peak_bytes, make_ways, way))
    return row


def make_parser(mode: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"./dev bench {mode}",
        description=description,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add("--threads", type=positive, default=2, help="for every way (default: 2)")
    add("--rounds", type=positive, default=5, help="more for steadier times")
    return parser


def use_threads(count: int) -> None:
    """For the processes that are started from now on."""
    machine.keep_to_cores(count)
    os.environ["OMP_NUM_THREADS"] = str(count)


def rows_of(cases: Cases, args: argparse.Namespace, *, peaks: bool) -> list[dict[str, str]]:
    """Each case makes its ways, of which one is named "segbin"."""
    use_threads(args.threads)
    try:
        return [measure(*case, args.rounds, peaks=peaks) for case in cases.items()]
    except BenchmarkError as error:
        sys.exit(f"bench: {error}")


def table_of(cases: Cases, args: argparse.Namespace, *, peaks: bool = True) -> str:
    return report.table(rows_of(cases, args, peaks=peaks))


def footnote(threads: int) -> str:
    versions = f"segbin on {segbin.info()['isa']}, torch {torch.__version__}"
    return f"{machine.describe(threads)}; {versions}"
