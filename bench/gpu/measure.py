"""Verifies and times one case."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench import report
from bench.gpu.cases import CASES, COPY, CUB, DETERMINISTIC_TORCH, TORCH
from bench.gpu.contests import Contest, Result, Way, make_contest
from bench.gpu.cub import CubHistogram
from bench.runner import BenchmarkError
from bench.worker import median_seconds

BATCH = 10
SECONDS_PER_WAY = 0.1


@contextlib.contextmanager
def deterministic_torch() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # In torch's favour.
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def seconds_per_call(call: Callable[[], object], device: torch.device) -> float:
    def run_batch() -> None:
        for _ in range(BATCH):
            call()
        torch.get_device_module(device).synchronize()

    run_batch()
    return median_seconds(run_batch, SECONDS_PER_WAY) / BATCH


def parts(result: Result) -> tuple[Tensor, ...]:
    return (result,) if isinstance(result, Tensor) else result


def is_right(result: Tensor, expected: Tensor, tolerance: float) -> bool:
    if result.dtype != expected.dtype:
        return False
    if not expected.is_floating_point():
        return torch.equal(result, expected)
    return torch.allclose(result, expected, tolerance, atol=0)


def is_near(result: Tensor, expected: Tensor) -> bool:
    """A peer may add in any order, and count in any dtype."""
    if not expected.is_floating_point():
        return torch.equal(result.long(), expected)
    error = (result.double() - expected.double()).norm()
    return bool(error <= max(1e-4, torch.finfo(expected.dtype).eps) * expected.double().norm())


def verdicts(targets: dict[str, float], speedups: dict[str, float]) -> str:
    """Leaves out a peer that was not timed."""
    return "; ".join(
        f"{least:g}x {peer}: {'met' if speedups[peer] >= least else 'MISSED'}"
        for peer, least in targets.items()
        if peer in speedups
    )


def result_of(contest: Contest) -> Result:
    return contest.segbin(*contest.prepare(*contest.inputs))


def measure(name: str, contest: Contest, on_cpu: Result, device: torch.device) -> dict[str, str]:
    """Returns a row of the report. `on_cpu` is segbin's result there."""
    inputs = [tensor.to(device) for tensor in contest.inputs]
    expected = [tensor.to(device) for tensor in parts(on_cpu)]

    def time_call(label: str, call: Way, agrees: Callable[[Tensor, Tensor], bool]) -> float:
        pairs = zip(parts(call()), expected, strict=label == "segbin")  # A peer gives no index.
        if not all(got.shape == wanted.shape and agrees(got, wanted) for got, wanted in pairs):
            raise BenchmarkError(f"{label} disagrees with segbin on the CPU")
        return seconds_per_call(call, device)

    call = partial(contest.segbin, *contest.prepare(*inputs))
    ours = time_call("segbin", call, partial(is_right, tolerance=contest.tolerance))
    call = partial(contest.torch, *inputs)
    peers = {TORCH: time_call(TORCH, call, is_near)}
    if contest.deterministic:
        with deterministic_torch():
            peers[DETERMINISTIC_TORCH] = time_call(DETERMINISTIC_TORCH, call, is_near)
    if contest.cub:
        peers[CUB] = time_call(CUB, partial(contest.cub, *inputs), is_near)

    moved = sum(tensor.nbytes for tensor in (*inputs, *expected)) - contest.unread_bytes
    source, target = (torch.zeros(moved // 2, dtype=torch.uint8, device=device) for _ in range(2))
    peers[COPY] = seconds_per_call(partial(target.copy_, source), device)
    speedups = {peer: seconds / ours for peer, seconds in peers.items()}
    return {
        "Case": name,
        "segbin (ms)": report.milliseconds(ours),
        "GB/s": report.figure(moved / ours, scale=1e-9),
        **{f"Over {peer}": report.figure(speedup, "x") for peer, speedup in speedups.items()},
        "Targets on an H100": verdicts(CASES[name].targets, speedups),
        "Note": contest.note,
    }


def measure_on_gpu(name: str, cub_library: Path | None) -> dict[str, str]:
    contest = make_contest(CASES[name], cub_library and CubHistogram(cub_library))
    return measure(name, contest, result_of(contest), torch.device("cuda"))
