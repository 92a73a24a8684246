"""A CUDA build on a machine where CUDA finds no card."""

import os
from pathlib import Path

import pytest
import torch
from cards import CUDA_CALLS, EmulatedCard

import segbin
from bench.gpu.cub import CubHistogram
from bench.runner import BenchmarkError
from calls import for_each

pytestmark = pytest.mark.no_driver


def test_the_cpu_works():
    assert segbin.info()["cuda"]
    assert segbin.segment_sum([1.0, 2, 4], [1, 0, 1], 2).tolist() == [2, 5]
    assert segbin.bincount(torch.tensor([2, 2])).tolist() == [0, 0, 2]


@for_each(CUDA_CALLS)
def test_a_call_for_the_gpu_reports_cudas_error(call, monkeypatch):
    card = EmulatedCard(monkeypatch)
    with pytest.raises(RuntimeError, match=rf"^{call.name}: .*CUDA"):
        call(card.tensor)


def test_the_benchmark_can_call_cub():
    histogram = CubHistogram(Path(os.environ["SEGBIN_CUB_PEER"]))
    with pytest.raises(BenchmarkError, match=r"^CUB: .*(driver|device)"):
        histogram(torch.zeros(8, dtype=torch.uint8), 256)
