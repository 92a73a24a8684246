"""Takes the measurements: one process per library, which take turns on the same inputs."""

import math
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.libraries import Library
from bench.problems import Problem
from bench.results import CaseResult, Timing
from bench.worker import StoredArray, Worker

_worker: Worker  # Set in each library's process.


class BenchmarkError(Exception):
    """A library cannot run, or segbin gave a wrong result: the run's times would mean nothing."""


@dataclass(frozen=True)
class Effort:
    """How long to measure. Rounds interleave the libraries, since a machine's speed drifts."""

    rounds: int
    seconds: float  # Per way and round.
    # A peer's way enters round n only if it trails the best by no more than this share over n^2.
    margin: float


def _start_worker(library: Library, environment: dict[str, str]) -> None:
    global _worker
    _worker = Worker(library, environment)


def _call_worker(method: Callable[..., Any], *args: object) -> Any:
    return method(_worker, *args)


class _Process:
    def __init__(self, library: Library, threads: int, stack: ExitStack) -> None:
        self.library = library
        self._pool = stack.enter_context(
            ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))
        )
        environment = {"OMP_NUM_THREADS": str(threads), **library.environment}
        self._started = self._pool.submit(_start_worker, library, environment)

    def call(self, method: Callable[..., Any], *args: object) -> Any:
        if error := self._started.exception():
            raise BenchmarkError(f"{self.library.name} cannot start: {error}") from error
        try:
            return self._pool.submit(_call_worker, method, *args).result()
        except BrokenExecutor as error:
            cause = "it crashed or ran out of memory"
            raise BenchmarkError(f"the process of {self.library.name} ended: {cause}") from error


@contextmanager
def _stored(problem: Problem) -> Iterator[tuple[list[StoredArray], StoredArray]]:
    """The problem's inputs and reference result, in temporary files."""
    with tempfile.TemporaryDirectory(prefix="segbin-bench-") as folder:
        arrays = problem.draw_inputs(np.random.default_rng(0))
        reference = StoredArray.write(Path(folder, "reference"), problem.reference(*arrays))
        inputs = [StoredArray.write(Path(folder, str(i)), a) for i, a in enumerate(arrays)]
        del arrays
        yield inputs, reference


class Runner(ExitStack):
    """A context manager that keeps the libraries' processes for any number of problems."""

    def __init__(self, libraries: Sequence[Library], threads: int, effort: Effort) -> None:
        super().__init__()
        self._effort = effort
        self._processes = [_Process(library, threads, self) for library in libraries]

    def versions(self) -> dict[str, str]:
        return {process.library.name: process.call(Worker.version) for process in self._processes}

    def measure(
        self,
        name: str,
        problem: Problem,
        *,
        without: Sequence[Library] = (),
        peak_memory: bool = False,
    ) -> CaseResult:
        """Raises `BenchmarkError` for a fault of segbin's, and notes those of the others."""
        wanted = (process for process in self._processes if process.library not in without)
        processes = [p for p in wanted if p.call(Worker.supports, problem.operator)]
        with _stored(problem) as (inputs, reference):
            input_bytes = sum(array.path.stat().st_size for array in inputs)
            result = CaseResult(name, problem.operator, input_bytes, problem.result_bytes)
            trials = []
            for process in processes:
                process.call(Worker.load, problem, inputs)
                if peak_memory:
                    result.peak_bytes[process.library.name] = process.call(Worker.peak_bytes)
                trials += [(process, timing) for timing in self._try(process, reference, result)]
        self._refine(trials)
        result.timings = [timing for _, timing in trials]
        for process in processes:
            process.call(Worker.unload)
        return result

    def _try(self, process: _Process, reference: StoredArray, result: CaseResult) -> list[Timing]:
        """Verifies a library's ways and times the right ones briefly."""
        library = process.library
        timings = []
        for way, fault in process.call(Worker.verify, reference).items():
            if fault is None:
                seconds = process.call(Worker.time, way, self._effort.seconds / 2)
                timings.append(Timing(library.name, library.role, way, seconds))
            elif library.role in ("peer", "baseline"):
                result.excluded.append(f"{library.name}, {way}: {fault}")
            else:
                raise BenchmarkError(f"WRONG RESULT from {library.name} in {result.name}: {fault}")
        return timings

    def _refine(self, trials: list[tuple[_Process, Timing]]) -> None:
        """Replaces the trial time of each way that matters with its median over the rounds."""
        effort = self._effort
        timings = [timing for _, timing in trials]
        rounds: list[list[float]] = [[] for _ in trials]
        for number in range(1, effort.rounds + 1):
            # The best of the main peers is reported too, and is no faster than the best of all.
            best = min((t.seconds for t in timings if t.is_main_peer), default=math.inf)
            cutoff = best * (1 + effort.margin / number**2)
            for (process, timing), medians in zip(trials, rounds, strict=True):
                if timing.role != "peer" or min([timing.seconds, *medians]) <= cutoff:
                    warm_up = effort.seconds / 2
                    medians.append(process.call(Worker.time, timing.way, effort.seconds, warm_up))
                    timing.seconds = statistics.median(medians)
