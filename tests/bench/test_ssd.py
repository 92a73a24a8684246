"""The scan's benchmark compares like with like."""

import pytest
import torch

import segbin
from bench import contest, ssd
from bench.runner import BenchmarkError


@pytest.mark.parametrize("backward", [False, True])
def test_the_matmul_form_agrees_at_every_chunk_size(backward, monkeypatch):
    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: None)
    ways = ssd.scan_ways(512, backward)
    assert len(ways["segbin"]()) == (7 if backward else 1)
    contest.require_agreement(ways)


def test_a_scan_that_ignores_its_documents_ends_the_run(monkeypatch):
    assert len(ssd.time_documents(256, True, rounds=1)) == 2 + len(ssd.DOCUMENTS)
    scan = segbin.ssd_scan
    monkeypatch.setattr(segbin, "ssd_scan", lambda *args, seq_idx=None, **kw: scan(*args, **kw))
    with pytest.raises(BenchmarkError, match="run apart disagree"):
        ssd.time_documents(256, False, rounds=1)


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
    report = capsys.readouterr().out
    assert (report.count("T = 256"), report.count("One token")) == (6, 2)
