"""The steps and the report of ./dev gpu on a card, with a script in place of each program."""

import os
import re
import shutil
import subprocess

import pytest

from support import ROOT

PROGRAM = """#!/bin/sh
call="$(basename "$0") $*"
case $call in
  *get_device_capability*) echo "90 A card"; exit ;;
  *sys.path* | "nvcc --version") exit ;;
  *bench.gpu*) echo "| a row |" ;;
esac
echo "$call, shard $GTEST_SHARD_INDEX, for $CUDAARCHS"
case $call in *"$FAILING"*) exit "$STATUS" ;; esac
"""
PROGRAMS = ["python3", "nvcc", "ctest", "compute-sanitizer", "segbin_gpu_tests"]
LOGS = ["benchmark.log", "build.log", "cpp.log", "python.log", "sanitizer.log"]


@pytest.fixture
def run(tmp_path):
    """Gives the exit status, each step's outcome and the files in the report's folder."""
    shutil.copy(ROOT / "dev", tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    programs, report = tmp_path / "build/gpu/tests/cuda", tmp_path / "the report"
    for folder in programs, report, tmp_path / "deps/highway/hwy", tmp_path / "deps/googletest":
        folder.mkdir(parents=True)
    (report / "mine.txt").touch()
    for name in PROGRAMS:
        (programs / name).write_text(PROGRAM)
        (programs / name).chmod(0o755)

    def run(failing="nothing", status=1):
        path = f"{programs}:{os.environ['PATH']}"
        environment = {"PATH": path, "FAILING": failing, "STATUS": str(status)}
        command = [tmp_path / "dev", "gpu", "--deps", "deps", "--report", report.name]
        ended = subprocess.run(command, cwd=tmp_path, env=environment | {"CCACHE_DISABLE": "1"})
        files = {file.name: file.read_text() for file in report.iterdir()}
        outcomes = dict(re.findall(r"^- (\S+): (.*), after", files["report.md"], re.MULTILINE))
        return ended.returncode, outcomes, files

    return run


def test_a_run_leaves_a_report_and_five_logs(run):
    status, outcomes, files = run()
    assert (status, set(outcomes.values())) == (0, {"passed"})
    assert sorted(files) == sorted([*LOGS, "mine.txt", "report.md"])
    assert "| a row |" in files["report.md"]
    assert "for 90-real" in files["build.log"]
    assert re.findall(r"shard (\d)", files["cpp.log"]) == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("failing", "status", "step", "outcome"),
    [
        ("-m pytest", 1, "python", "FAILED with status 1"),
        ("bench.gpu", 124, "benchmark", "OUT OF TIME"),
        ("racecheck", 1, "sanitizer-racecheck", "FAILED with status 1"),
    ],
)
def test_a_step_that_fails_does_not_stop_the_others(run, failing, status, step, outcome):
    _, passing, _ = run()
    assert run(failing, status)[:2] == (1, passing | {step: outcome})


def test_a_failed_build_ends_the_run_and_leaves_no_old_logs(run):
    run()
    status, outcomes, files = run("pip install")
    assert (status, outcomes) == (1, {"build": "FAILED with status 1"})
    assert sorted(files) == ["build.log", "mine.txt", "report.md"]
    assert "pip install" in files["report.md"]
