"""The GPU benchmark, on small inputs."""

import os
import signal
from dataclasses import replace
from functools import partial

import pytest
import torch

from bench.gpu import measure as benchmark
from bench.gpu.__main__ import print_table
from bench.gpu.cases import CASES
from bench.gpu.contests import make_contest
from bench.gpu.isolation import outcomes
from bench.runner import BenchmarkError


@pytest.fixture(autouse=True)
def _time_one_call(monkeypatch):
    monkeypatch.setattr(benchmark, "BATCH", 1)
    monkeypatch.setattr(benchmark, "SECONDS_PER_WAY", 0)


def torch_for_cub(samples, bins):
    return torch.bincount(samples, minlength=bins).int()


def small_contest(name):
    problem = CASES[name].problem
    small = replace(problem, shape=(*(min(size, 3) for size in problem.shape[:-1]), 40))
    fewer = {key: 20 for key in ("segments", "bins") if hasattr(problem, key)}
    return make_contest(replace(CASES[name], problem=replace(small, **fewer)), torch_for_cub)


def measure(card, name, contest):
    with card.absent():
        expected = benchmark.result_of(small_contest(name))
    return benchmark.measure(name, contest, expected, torch.device(card.device))


@pytest.mark.parametrize("name", CASES)
def test_every_way_of_a_case_agrees_and_is_timed(card, name):
    row = measure(card, name, small_contest(name))
    assert float(row["segbin (ms)"]) > 0
    assert row["Over torch"].endswith("x")
    assert all(peer in row["Targets on an H100"] for peer in CASES[name].targets)
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize(
    ("name", "way"),
    [("sum-64", "segbin"), ("segsum-64", "segbin"), ("sum-64", "torch"), ("bytes-random", "cub")],
)
def test_a_wrong_result_is_not_timed(card, name, way):
    contest = small_contest(name)
    right = getattr(contest, way)

    def wrong(*inputs):
        result = right(*inputs)
        result.view(-1)[0] += 1
        return result

    with pytest.raises(BenchmarkError, match=rf"(?i)^{way} disagrees"):
        measure(card, name, replace(contest, **{way: wrong}))


def test_a_wrong_index_is_not_timed():
    contest = small_contest("max-graph")
    values, index = benchmark.result_of(contest)
    with pytest.raises(BenchmarkError, match=r"^segbin disagrees"):
        benchmark.measure("max-graph", contest, (values, index + 1), torch.device("cpu"))


def test_each_target_is_met_or_missed():
    speedups = {"torch": 0.99, "deterministic torch": 3, "a copy": 0.1}
    verdicts = benchmark.verdicts(CASES["sum-64"].targets, speedups)
    assert verdicts == "3x deterministic torch: met; 1x torch: MISSED"


def test_a_case_that_raises_or_crashes_is_reported_and_the_next_runs(capsys):
    cases = {
        "raises": partial(int, "x"),
        "crashes": partial(os._exit, 1),
        "works": partial(dict, Case="works"),
    }
    assert print_table(cases) == ["raises", "crashes"]
    raises, crashes, works = (line.split() for line in capsys.readouterr().out.splitlines()[2:])
    assert {"raises", "FAILED", "ValueError:"} <= set(raises)
    assert {"crashes", "FAILED"} <= set(crashes)
    assert set(works) == {"|", "works"}


def test_only_a_failure_brings_a_new_process():
    first, second, _, third = outcomes([os.getpid, os.getpid, partial(int, "x"), os.getpid], 60)
    assert first == second != third


def test_a_call_that_hangs_is_stopped():
    (error,) = outcomes([signal.pause], 0)
    assert type(error).__name__ == "TimeoutError"
