"""segbin.torch_scatter on CUDA tensors, with and without segbin's kernels."""

import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import segbin.torch_scatter as ts
from segbin.torch_scatter import _kernels

REDUCTIONS = ["sum", "add", "mean", "min", "max"]
IDS, OFFSETS = [0, 0, 2, 2, 2, 3], [0, 2, 2, 5, 6, 6]
SRC = np.array([[1, 8], [2, 8], [5, -6], [5, 3], [-4, 7], [9, 0]], np.float32)
# The name's pattern, src, the ids or offsets, and the options.
FORMS = {
    "rows": ("scatter_{}", SRC, IDS[::-1], {"dim": 0, "dim_size": 5}),
    "columns": ("scatter_{}", SRC.T, IDS, {}),
    "an id for each element": ("scatter_{}", SRC, np.stack([IDS, IDS[::-1]], 1), {"dim": 0}),
    "integers": ("scatter_{}", SRC.astype(np.int32), IDS, {"dim": 0}),
    "float16": ("scatter_{}", SRC.astype(np.float16), IDS, {"dim": 0}),
    "coo": ("segment_{}_coo", SRC, IDS, {}),
    "csr": ("segment_{}_csr", SRC, OFFSETS, {}),
    "some rows": ("segment_{}_csr", SRC, [1, 3, 3, 5], {}),
    "batched offsets": ("segment_{}_csr", SRC.T, [[0, 2, 6], [1, 1, 4]], {}),
}


@pytest.fixture
def opted_in(card):
    ts.use_cuda_kernels()
    yield
    ts.use_cuda_kernels(False)


@pytest.fixture
def kernel_calls(monkeypatch):
    calls, call = [], _kernels._call

    def record(kernel, *arguments, **options):
        calls.append(kernel.__name__)
        return call(kernel, *arguments, **options)

    monkeypatch.setattr(_kernels, "_call", record)
    return calls


def results(tensor, function, src, keys, options):
    """The call's results, and for floats its gradient, on the host."""
    src = tensor(src)
    found = function(src.requires_grad_(src.is_floating_point()), tensor(keys), **options)
    found = list(found) if isinstance(found, tuple) else [found]
    if src.requires_grad:
        grad = torch.arange(found[0].numel()).reshape(found[0].shape).to(found[0])
        found += torch.autograd.grad(found[0], src, grad)
    return [result.detach().cpu() for result in found]


def assert_matches_cpu(card, *call):
    actual = results(card.tensor, *call)
    with card.absent():
        assert_close(actual, results(card.host_tensor, *call))


@pytest.mark.usefixtures("opted_in")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_reduction_runs_on_the_kernels(card, kernel_calls, reduce, form):
    pattern, src, keys, options = FORMS[form]
    function = getattr(ts, pattern.format(reduce))
    function(card.tensor(src), card.tensor(keys), **options)
    assert kernel_calls
    assert_matches_cpu(card, function, src, keys, options)


@pytest.mark.usefixtures("opted_in")
def test_a_max_skips_nans(card):
    values, arg = ts.scatter_max(card.tensor([math.nan, 1, math.nan]), card.tensor([0, 0, 1]))
    assert (values.tolist(), arg.tolist()) == ([1, 0], [1, 3])


@pytest.mark.usefixtures("opted_in")
def test_a_few_elements_join_a_large_out_without_atomics(card, kernel_calls):
    out = card.tensor([1.0, 1, 1, 1])
    ts.scatter(card.tensor([2.0, 4]), card.tensor([2, 2]), out=out)
    assert (out.tolist(), kernel_calls) == ([1, 1, 7, 1], ["segment_sum"])


@pytest.mark.usefixtures("opted_in")
def test_a_bad_id_is_named(card):
    with pytest.raises(ValueError, match=r"^scatter_mean: index\[1\]"):
        ts.scatter_mean(card.tensor([1.0, 2]), card.tensor([0, 5]), dim_size=2)


@pytest.mark.usefixtures("opted_in")
def test_all_else_keeps_to_torch(card, kernel_calls):
    src, ids = card.tensor(SRC), card.tensor(IDS)
    for name in "scatter_mul", *ts.composite.__all__:
        getattr(ts, name)(src, ids, 0)
    ts.scatter(src, ids, 0, reduce="mul")
    ts.scatter_sum(src.to(torch.complex64), ids, 0)
    ts.gather_coo(src, ids)
    ts.gather_csr(src[:5], card.tensor(OFFSETS))
    assert not kernel_calls


def test_the_kernels_are_used_only_while_asked_for(card, kernel_calls):
    def count_calls():
        ts.scatter_sum(card.tensor(SRC), card.tensor(IDS), 0)
        return len(kernel_calls)

    assert count_calls() == 0
    ts.use_cuda_kernels()
    try:
        assert count_calls() == 1
    finally:
        ts.use_cuda_kernels(False)
    assert count_calls() == 1


def test_a_build_without_cuda_refuses(monkeypatch):
    monkeypatch.setattr("segbin.info", lambda: {"cuda": False})
    ts.use_cuda_kernels(False)
    with pytest.raises(RuntimeError, match=r"^use_cuda_kernels: .*SEGBIN_CUDA=ON"):
        ts.use_cuda_kernels()
