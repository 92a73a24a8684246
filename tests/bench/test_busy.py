"""The benchmark of a busy machine verifies what it times, and leaves no process behind."""

import multiprocessing
from argparse import Namespace

import pytest

from bench import busy
from bench.libraries import segbin_ways
from bench.problems import Bincount


def test_each_problem_gets_a_ratio_beside_a_busy_process(monkeypatch):
    monkeypatch.setattr(busy, "PROBLEMS", {size: Bincount((size,), "int64", 4) for size in (9, 99)})
    before = multiprocessing.active_children()
    gains = busy._gains(1, 1, False, Namespace(rounds=1, seconds=0.001))
    assert [gain > 0 for gain in gains] == [True, True]
    assert set(multiprocessing.active_children()) <= set(before)


def test_a_wrong_result_ends_the_run(monkeypatch):
    right = segbin_ways.segbin.bincount
    monkeypatch.setattr(segbin_ways.segbin, "bincount", lambda *a, **k: right(*a, **k) + 1)
    with pytest.raises(SystemExit, match="WRONG RESULT"):
        busy._time(Bincount((7,), "int64", 4), 0)
