"""The scan's benchmark compares like with like."""

import pytest
import torch

from bench import contest, ssd
from bench.runner import BenchmarkError


@pytest.mark.parametrize("backward", [False, True])
def test_the_matmul_form_agrees_at_every_chunk_size(backward, monkeypatch):
    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: None)
    ways = ssd.scan_ways(512, backward)
    assert len(ways["segbin"]()) == (7 if backward else 1)
    contest.require_agreement(ways)


@pytest.mark.parametrize("value", [1.01, torch.nan])
def test_a_disagreement_ends_the_run(value):
    ways = {"segbin": lambda: [torch.tensor(value)], "peer": lambda: [torch.tensor(1.0)]}
    with pytest.raises(BenchmarkError, match="disagree"):
        contest.require_agreement(ways)


@pytest.mark.full
def test_the_report_has_a_row_for_each_case(capsys, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(contest.machine, "keep_to_cores", lambda count: None)
    ssd.main(["--lengths", "256", "--layers", "1", "--rounds", "1"])
    assert capsys.readouterr().out.count("T = 256") == 4
