"""Times the segbin command on cached files, and segbin.dask against Dask's own bincount.

Every result is checked against one call on the whole array. Times are the least of the rounds. The
run needs SIZE of disk, and twice SIZE of memory: once for the array and once for the cached file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench import machine, report
from bench.arguments import positive
from bench.problems import Array

_BINS = 1024
_WIDTH = 512
_DRAWN_BYTES = 64 << 20  # Larger inputs repeat these.
_DASK_BYTES = 512 << 20
_DASK_CHUNKS = 16

# Runs the command, and reports the time after the imports and the peak of the whole process.
_COMMAND = """
import json, sys, time
from segbin._cli import main
start = time.perf_counter()
if status := main():
    sys.exit(status)
seconds = time.perf_counter() - start
(peak,) = (line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak) * 1024]))
"""


@dataclass(frozen=True)
class FileCase:
    name: str
    arguments: str
    in_memory: Callable[[], Array]


def _timed(call: Callable[[], Array], rounds: int) -> tuple[float, Array]:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def _require_equal(name: str, actual: Array, expected: Array) -> None:
    if not np.array_equal(actual, expected):
        sys.exit(f"bench: {name} differs from one call on the whole array")


def _store(path: Path, array: Array) -> None:
    with path.open("wb") as file:
        array.tofile(file)
        os.fsync(file.fileno())  # Or the write-back would run during the timings.


def _file_cases(folder: Path, size: int) -> Iterator[FileCase]:
    """Writes each input just before its cases, over the one before."""
    import segbin

    rng = np.random.default_rng(0)
    drawn = min(size, _DRAWN_BYTES) // 4
    values = np.resize(rng.integers(0, _BINS, drawn, np.int32), size // 4)
    _store(folder / "x.bin", values)
    integers = "x.bin --input-dtype int32"
    yield FileCase(
        "histogram", "histogram x.bin", partial(segbin.byte_histogram, values.view("u1"))
    )
    yield FileCase("bincount", f"bincount {integers}", partial(segbin.bincount, values))
    yield FileCase(
        "bincount --length",
        f"bincount {integers} --length {_BINS}",
        partial(segbin.bincount, values, length=_BINS),
    )
    yield FileCase(
        "dense-bincount, 64 rows",
        f"dense-bincount {integers} --input-shape 64,-1 --size {_BINS}",
        partial(segbin.dense_bincount, values.reshape(64, -1), _BINS),
    )

    rows = values.view(np.float32).reshape(-1, _WIDTH)
    floats = rng.standard_normal((drawn // _WIDTH, _WIDTH), np.float32)
    for start in range(0, len(rows), len(floats)):
        rows[start : start + len(floats)] = floats[: len(rows) - start]
    ids = rng.integers(0, _BINS, len(rows), np.int32)
    _store(folder / "x.bin", rows)
    np.save(folder / "ids.npy", ids)
    yield FileCase(
        f"segment-sum, {_WIDTH} columns",
        f"segment-sum x.bin ids.npy --data-dtype float32 --data-shape=-1,{_WIDTH} "
        f"--num-segments {_BINS}",
        partial(segbin.segment_sum, rows, ids, _BINS),
    )


def _file_row(case: FileCase, folder: Path, rounds: int) -> dict[str, str]:
    in_memory, expected = _timed(case.in_memory, rounds)
    command = [sys.executable, "-c", _COMMAND, *case.arguments.split(), "-o", "y.npy"]
    whole, printed = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        printed.append(json.loads(subprocess.check_output(command, cwd=folder)))
        whole.append(time.perf_counter() - start)
    _require_equal(case.name, np.load(folder / "y.npy"), expected)
    works, peaks = zip(*printed, strict=True)
    return {
        "Command": case.name,
        "In memory (s)": report.figure(in_memory),
        "From the file (s)": report.figure(min(works)),
        "With start-up (s)": report.figure(min(whole)),
        "Share of the speed": report.figure(in_memory / min(whole), "%", 100),
        "Peak memory": report.size(max(peaks)),
    }


def _dask_rows(size: int, threads: int, rounds: int) -> list[dict[str, str]]:
    import dask.array as da

    import segbin.dask

    data = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    expected = segbin.byte_histogram(data)
    segbin.set_num_threads(1)  # Dask's threads take the cores.
    chunked = da.from_array(data, size // _DASK_CHUNKS, name=False)
    ways = {
        "dask.array.bincount": partial(da.bincount, minlength=256),
        "segbin.dask.bincount": partial(segbin.dask.bincount, length=256),
        "segbin.dask.byte_histogram": segbin.dask.byte_histogram,
    }
    seconds = {}
    for name, way in ways.items():
        seconds[name], counts = _timed(
            lambda w=way: w(chunked).compute(num_workers=threads), rounds
        )
        _require_equal(name, counts, expected)
    return [
        {
            f"{report.size(size)} of bytes": name,
            "Time (ms)": report.milliseconds(taken),
            "Speed-up": report.figure(seconds["dask.array.bincount"] / taken, "x"),
        }
        for name, taken in seconds.items()
    ]


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench large", description=__doc__)
    add = parser.add_argument
    add("--mib", type=positive, default=8192, metavar="SIZE", help="of the input (default: 8192)")
    add("--folder", type=Path, help="for the input (default: the temporary folder)")
    add("--threads", type=positive, default=2, help="default: 2")
    add("--rounds", type=positive, default=3, help="default: 3")
    args = parser.parse_args(arguments)
    if args.folder and not args.folder.is_dir():
        parser.error(f"--folder must be an existing folder, got {args.folder}")

    # Before segbin is imported, so that it and the command find the same cores.
    machine.keep_to_cores(args.threads)
    size = args.mib << 20
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        folder = Path(name)
        rows = [_file_row(case, folder, args.rounds) for case in _file_cases(folder, size)]
    dask_rows = _dask_rows(min(size, _DASK_BYTES), args.threads, args.rounds)
    sections = [f"An input of {report.size(size)}:", report.table(rows), report.table(dask_rows)]
    print(*sections, machine.describe(args.threads), sep="\n\n")
