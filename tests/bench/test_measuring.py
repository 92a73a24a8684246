"""The benchmark's processes, memory limit and command line."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bench
from bench import machine
from bench.libraries import PEERS, Library, memory_limit
from bench.problems import ByteHistogram, ExpSegsum
from bench.results import Run
from bench.runner import BenchmarkError, Effort, Runner

BYTES = ByteHistogram((1000,))


def measure(problem, *libraries):
    with Runner(libraries, 1, Effort(rounds=2, seconds=0.001, margin=1)) as runner:
        return runner.measure("case", problem)


def run_bench(*arguments):
    command = [sys.executable, "-m", "bench", *map(str, arguments)]
    return subprocess.run(
        command, cwd=Path(bench.__file__).parents[1], capture_output=True, text=True
    )


def test_a_peer_is_timed_only_on_its_right_ways():
    result = measure(BYTES, Library("faulty", "faulty_library"))
    assert [timing.way for timing in result.timings] == ["right"]
    wrong, refused = result.excluded
    assert wrong.startswith("faulty, skips a byte: element")
    assert refused == "faulty, refuses: NotImplementedError: no such kernel"
    assert (result.input_bytes, result.result_bytes) == (1000, 256 * 8)


def test_a_wrong_result_of_segbin_ends_the_run():
    with pytest.raises(BenchmarkError, match="WRONG RESULT from segbin in case: element"):
        measure(BYTES, Library("segbin", "faulty_library", "segbin"))


def test_a_missing_library_is_named():
    with pytest.raises(BenchmarkError, match="absent cannot start: No module named"):
        measure(BYTES, PEERS["numpy"], Library("absent", "absent_library"))


def test_a_library_that_crashes_is_named():
    with pytest.raises(BenchmarkError, match="the process of faulty ended"):
        measure(ExpSegsum((3,), "float32"), Library("faulty", "faulty_library"))


@pytest.mark.parametrize("size", [1, 255, 512, 4099, 70001])
@pytest.mark.parametrize("offset", [0, 1, 17])
@pytest.mark.parametrize("parallel", [True, False])
def test_the_limit_reads_and_writes_every_byte(size, offset, parallel):
    first, second = np.random.default_rng(size).integers(1, 256, (2, size + offset), np.uint8)
    padded = np.zeros(offset + size + 64, np.uint8)
    out = padded[offset : offset + size]
    parity = memory_limit.mover(first[offset:], second, out, parallel=parallel)()
    assert parity == np.bitwise_xor.reduce([*first[offset:], *second])
    assert np.count_nonzero(out) == np.count_nonzero(padded) == size


def test_peak_memory_counts_what_a_call_frees_again():
    size = 64 << 20
    assert machine.peak_memory_rise(lambda: np.ones(size, np.uint8).max()) > 0.9 * size
    assert machine.peak_memory_rise(lambda: None) < 0.1 * size


def test_a_run_is_saved_and_can_be_reported_again(tmp_path):
    saved, markdown = tmp_path / "run.json", tmp_path / "run.md"
    cases = ["sum-tiny", "count-experts", "segsum-short-f16", "bytes-block"]
    options = ["--peers", "numpy", "--rounds", 1, "--isa", "portable"]
    measured = run_bench("--cases", *cases, *options, "--json", saved)
    assert measured.returncode == 0, measured.stderr
    run = Run.load(saved)
    assert [case.name for case in run.cases] == cases
    assert all(case.speedup() and case.share_of_limit() for case in run.cases)
    assert run.versions["segbin"].endswith("(portable)")

    assert run_bench("--load", saved, "--markdown", markdown).stdout == measured.stdout
    assert markdown.read_text().strip() == measured.stdout.strip()


def test_another_build_is_timed_on_the_cases_that_it_can_run(tmp_path):
    package = tmp_path / "old" / "segbin"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "import numpy\n"
        "def info(): return {'version': '0.0', 'isa': 'none'}\n"
        "def byte_histogram(data, mask, out): return numpy.bincount(data, minlength=256)\n"
    )
    options = ["--peers", "none", "--rounds", 1, "--json", tmp_path / "run.json"]
    result = run_bench("--cases", "sum-tiny", "bytes-block", "--against", package.parent, *options)
    assert result.returncode == 0, result.stderr
    run = Run.load(tmp_path / "run.json")
    assert list(run.versions) == ["segbin", "segbin at old"]
    assert run.versions["segbin at old"] == "0.0 (none)"
    assert [case.speedup_over_baseline() is None for case in run.cases] == [True, False]
    assert "sum-tiny: segbin at old, segment_sum: AttributeError" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cases", "sum-tiny", "nothing*"], "no case matches 'nothing*'"),
        (["--rounds", "0"], "expected a positive integer"),
        (["--json", "absent/run.json"], "expected a file in an existing folder"),
        (["--chart", "speed.txt"], "expected a .svg or .png file"),
        (["--load", "pyproject.toml"], "expected a file that --json saved"),
        (["--against", "absent"], "expected a folder that holds segbin"),
        (["overhead", "--isa", "mmx"], "mmx"),
    ],
)
def test_a_bad_argument_is_explained(arguments, message):
    result = run_bench(*arguments)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
