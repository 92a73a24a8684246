"""Times segbin on a GPU against torch, CUB's histogram and a copy, and verifies every result.

Results are checked against segbin's on the CPU. A time is the median over batches of calls from
Python, allocation included, with one wait for the GPU after each batch. Sums and counts drop ids
that are out of range, unless a case's name says that it raises, and so waits in each call. The copy
moves as many bytes as the case must read and write, half of them each way. torch sums 16-bit data
by way of float32, as it must to get the same result.
"""

import argparse
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import torch

import segbin
from bench.gpu.cases import CASES, COPY, CUB, DETERMINISTIC_TORCH, TORCH
from bench.gpu.isolation import outcomes
from bench.gpu.measure import measure_on_gpu

SECONDS_PER_CASE = 40

# Each row is printed at once, so that a run that is stopped keeps its results. So these are fixed.
WIDTHS = {
    "Case": max(map(len, CASES)),
    "segbin (ms)": 11,
    "GB/s": 6,
    **{f"Over {peer}": len(peer) + 5 for peer in (COPY, TORCH, DETERMINISTIC_TORCH, CUB)},
    "Targets on an H100": 48,
    "Note": 4,
}


def print_row(row: Mapping[str, str]) -> None:
    cells = (row.get(heading, "").ljust(width) for heading, width in WIDTHS.items())
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def print_table(cases: Mapping[str, Callable[[], dict[str, str]]]) -> list[str]:
    """Measures the cases, and returns the names of those that failed."""
    print_row({heading: heading for heading in WIDTHS})
    print_row({heading: "-" * width for heading, width in WIDTHS.items()})
    failed = []
    for name, outcome in zip(cases, outcomes(cases.values(), SECONDS_PER_CASE), strict=True):
        if isinstance(outcome, Exception):
            failed.append(name)
            traceback.print_exception(outcome)
            reason = traceback.format_exception_only(outcome)[0].splitlines()[0]
            print_row({"Case": name, "segbin (ms)": "FAILED", "Note": reason})
        else:
            print_row(outcome)
    return failed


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

    versions = f"segbin {segbin.__version__}, torch {torch.__version__}"
    print(f"{torch.cuda.get_device_name()}; {versions}\n")
    if failed := print_table({name: partial(measure_on_gpu, name, args.cub) for name in names}):
        sys.exit(f"bench: these cases failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
