"""The GPU benchmark, on small inputs."""

from dataclasses import replace

import pytest
import torch

from bench.gpu import __main__ as benchmark
from bench.gpu.cases import CASES, make_contest
from bench.runner import BenchmarkError


@pytest.fixture(autouse=True)
def _time_one_call(monkeypatch):
    monkeypatch.setattr(benchmark, "BATCH", 1)
    monkeypatch.setattr(benchmark, "SECONDS_PER_WAY", 0)


def torch_for_cub(samples, bins):
    return torch.bincount(samples, minlength=bins).int()


def small_contest(name):
    problem = CASES[name]
    small = replace(problem, shape=(*(min(size, 3) for size in problem.shape[:-1]), 40))
    fewer = {key: 20 for key in ("segments", "bins") if hasattr(problem, key)}
    return make_contest(replace(small, **fewer), torch_for_cub)


def measure(card, name, contest):
    with card.absent():
        expected = small_contest(name).segbin(*contest.inputs)
    return benchmark.measure(name, contest, expected, torch.device(card.device))


@pytest.mark.parametrize("name", CASES)
def test_every_way_of_a_case_agrees_and_is_timed(card, name):
    row = measure(card, name, small_contest(name))
    assert float(row["segbin (ms)"]) > 0
    assert row["Over torch"].endswith("x")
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
