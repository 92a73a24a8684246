"""Times segbin on a GPU against torch, CUB's histogram and a copy, and verifies every result.

Results are checked against segbin's on the CPU. A time is the median over batches of calls from
Python, allocation included, with one wait for the GPU after each batch. Sums and counts drop ids
that are out of range, since raising would wait in each call. The copy moves as many bytes as the
case must read and write, half of them each way. torch sums 16-bit data by way of float32, as it
must to get the same result.
"""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

import segbin
from bench import report
from bench.gpu.cases import CASES, Contest, Way, make_contest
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


def is_right(result: Tensor, expected: Tensor, tolerance: float) -> bool:
    return result.dtype == expected.dtype and torch.allclose(result, expected, tolerance, atol=0)


def is_near(result: Tensor, expected: Tensor) -> bool:
    """A peer may add in any order, and count in any dtype."""
    if not expected.is_floating_point():
        return torch.equal(result.long(), expected)
    error = (result.double() - expected.double()).norm()
    return bool(error <= max(1e-4, torch.finfo(expected.dtype).eps) * expected.double().norm())


def measure(name: str, contest: Contest, expected: Tensor, device: torch.device) -> dict[str, str]:
    """Returns a row of the report. `expected` is segbin's result on the CPU."""
    inputs, expected = [tensor.to(device) for tensor in contest.inputs], expected.to(device)

    def time_way(label: str, way: Way, agrees: Callable[[Tensor, Tensor], bool]) -> float:
        result = way(*inputs)
        if result.shape != expected.shape or not agrees(result, expected):
            raise BenchmarkError(f"{label} disagrees with segbin on the CPU")
        return seconds_per_call(partial(way, *inputs), device)

    ours = time_way("segbin", contest.segbin, partial(is_right, tolerance=contest.tolerance))
    peers = dict.fromkeys(("torch", "deterministic torch", "CUB"))
    peers["torch"] = time_way("torch", contest.torch, is_near)
    if contest.deterministic:
        with deterministic_torch():
            peers["deterministic torch"] = time_way("deterministic torch", contest.torch, is_near)
    if contest.cub:
        peers["CUB"] = time_way("CUB", contest.cub, is_near)

    moved = sum(tensor.nbytes for tensor in (*inputs, expected)) - contest.unread_bytes
    source, target = (torch.zeros(moved // 2, dtype=torch.uint8, device=device) for _ in range(2))
    copy = seconds_per_call(partial(target.copy_, source), device)
    return {
        "Case": name,
        "segbin (ms)": report.milliseconds(ours),
        "GB/s": report.figure(moved / ours, scale=1e-9),
        "Of a copy": report.figure(copy / ours, "%", 100),
        **{
            f"Over {peer}": report.figure(seconds and seconds / ours, "x")
            for peer, seconds in peers.items()
        },
        "Note": contest.note,
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m bench.gpu", description=__doc__)
    add = parser.add_argument
    add("--cub", type=Path, metavar="FILE", help="cub_histogram.cu, compiled")
    add("--cases", nargs="+", default=["*"], metavar="GLOB", help="only the cases that match")
    args = parser.parse_args(arguments)
    names = [name for name in CASES if any(fnmatchcase(name, glob) for glob in args.cases)]
    if not names:
        parser.error(f"no case matches; they are {', '.join(CASES)}")
    if not torch.cuda.is_available():
        sys.exit("bench: torch finds no GPU")

    cub, rows, faults = args.cub and CubHistogram(args.cub), [], []
    for name in names:
        contest = make_contest(CASES[name], cub)
        expected = contest.segbin(*contest.inputs)
        try:
            rows.append(measure(name, contest, expected, torch.device("cuda")))
            print(*rows[-1].values(), file=sys.stderr)
        except (BenchmarkError, RuntimeError) as error:  # The other cases are still worth timing.
            faults.append(f"bench: {name}: {error}")
    if rows:
        versions = f"segbin {segbin.__version__}, torch {torch.__version__}"
        print("", report.table(rows), f"{torch.cuda.get_device_name()}; {versions}", sep="\n\n")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
