"""Times calls with the default threads against calls with one, on a machine that is in use.

Each cell is the mean time of a call with one thread, over that with the default: above 1 the
threads help. It is the mean, as a median would hide the rare call that waits for the scheduler.
No environment variable is set. The last table has torch's operators and segbin's take turns.
"""

import argparse
import importlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

from bench import machine, report
from bench.arguments import positive
from bench.libraries import Call, segbin_ways
from bench.problems import Bincount, ExpSegsum, Problem, SegmentSum

PROBLEMS: dict[str, Problem] = {
    **{f"`bincount` of 2^{k} ids": Bincount((2**k,), "int64", 256) for k in (12, 14, 16, 18, 22)},
    "Sum of (1500, 128) in 700": SegmentSum((1500, 128), "float32", 700),
    "Sum of (2^18, 4) in 4096": SegmentSum((2**18, 4), "float32", 4096),
    "Sum of 2^22 in 32,768": SegmentSum((2**22,), "float32", 32768),
    "`exp_segsum` of (192, 256)": ExpSegsum((192, 256), "float32"),
}


def _start(threads: int | None, with_torch: bool) -> None:
    if with_torch:
        importlib.import_module("torch").ones(2**20).sin()  # So that it has its threads.
    if threads:
        importlib.import_module("segbin").set_num_threads(threads)


@cache
def _verified_call(problem: Problem) -> Call:
    inputs = problem.draw_inputs(np.random.default_rng(0))
    ((_, call),) = getattr(segbin_ways, problem.operator)(problem, *inputs)
    tolerance = problem.tolerance(inputs, strict=True)
    if fault := problem.fault(call(), problem.reference(*inputs), tolerance, strict=True):
        sys.exit(f"bench: WRONG RESULT in {problem}: {fault}")
    return call


def _mean_seconds(call: Callable[[], object], budget: float) -> float:
    start, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < budget or calls == 0:
        call()
        calls += 1
    machine.wait_for_other_threads()
    return seconds / calls


def _time(problem: Problem, budget: float) -> float:
    return _mean_seconds(_verified_call(problem), budget)


def _time_apart_over_in_turn(problem: Problem, budget: float) -> float:
    ours, values = _verified_call(problem), importlib.import_module("torch").ones(2**17)
    apart = _mean_seconds(ours, budget) + _mean_seconds(values.sin, budget)
    return apart / _mean_seconds(lambda: (values.sin(), ours()), budget)


def _caller(threads: int | None, with_torch: bool) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, _start, (threads, with_torch))


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def _gains(callers: int, rivals: int, with_torch: bool, args: argparse.Namespace) -> list[float]:
    def time_together(team: list[ProcessPoolExecutor], problem: Problem, budget: float) -> float:
        futures = [caller.submit(_time, problem, budget) for caller in team]
        return statistics.mean(future.result() for future in futures)

    with ExitStack() as stack:
        teams = [
            [stack.enter_context(_caller(threads, with_torch)) for _ in range(callers)]
            for threads in (1, None)
        ]
        for team in teams:
            for problem in PROBLEMS.values():
                time_together(team, problem, 0)
        for _ in range(rivals):
            stack.enter_context(_busy_process())
        gains = []
        for problem in PROBLEMS.values():
            rounds = [
                [time_together(team, problem, args.seconds) for team in teams]
                for _ in range(args.rounds)
            ]
            one, default = np.mean(rounds, axis=0)
            gains.append(one / default)
        return gains


def _gains_in_turn(args: argparse.Namespace) -> list[float]:
    with _caller(None, with_torch=True) as caller:
        return [
            statistics.median(
                caller.submit(_time_apart_over_in_turn, problem, args.seconds).result()
                for _ in range(args.rounds)
            )
            for problem in PROBLEMS.values()
        ]


def _table(title: str, columns: dict[str, list[float]]) -> str:
    return report.table(
        [
            {title: name, **{head: report.figure(gains[i], "x") for head, gains in columns.items()}}
            for i, name in enumerate(PROBLEMS)
        ]
    )


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "./dev bench busy", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--cores", type=positive, default=2, help="to keep to (default: 2)")
    add("--rounds", type=positive, default=12, help="more for steadier times")
    add("--seconds", type=float, default=0.05, help="of calls in each round (default: 0.05)")
    args = parser.parse_args(arguments)
    machine.keep_to_cores(args.cores)
    cores = len(os.sched_getaffinity(0))
    uses = {
        "Idle": (1, 0),
        "A caller on every core": (cores, 0),
        "Half the cores busy": (1, max(1, cores // 2)),
        "All the cores busy": (1, cores),
    }
    for title, with_torch in {"Without torch": False, "With torch": True}.items():
        columns = {name: _gains(*use, with_torch, args) for name, use in uses.items()}
        print(_table(title, columns), end="\n\n", flush=True)
    print(_table("In turn with torch", {"Time apart, over in turn": _gains_in_turn(args)}))
    print(f"\n{machine.describe(cores)}; segbin {segbin_ways.VERSION}")
