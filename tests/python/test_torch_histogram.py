import numpy as np
import pytest
import torch

import segbin

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 2)).round(1)
WEIGHTS = RNG.integers(1, 9, 40) / 4
EDGES = torch.tensor([-1.0, 0, 0.5, 2], dtype=torch.float64)

CALLS = {
    "histogram": lambda x, w: segbin.histogram(x[:, 0], 4, (-1, 1), weights=w),
    "density": lambda x, w: segbin.histogram(x[:, 0], 4, density=True, weights=w),
    "axis": lambda x, w: segbin.histogram(
        x.reshape(2, 8, 5)[0], 3, weights=w.reshape(8, 5), axis=0
    ),
    "histogram2d": lambda x, w: segbin.histogram2d(x[:, 0], x[:, 1], [-1, 0, 1], weights=w),
    "histogramdd": lambda x, w: segbin.histogramdd(x, (2, 3), None, True, w),
    "mean": lambda x, w: segbin.binned_reduce(x[:, 0], w, "mean", 2),
    "quantiles": lambda x, w: segbin.binned_reduce(
        x, w + x[:, 0] / 99, "quantile", (2, 1), q=[0.3, 1]
    ),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def flat(results):
    counts, *edges = results
    return [counts, *(edges[0] if isinstance(edges[0], list) else edges)]


@every_call
@pytest.mark.parametrize("requires_grad", [False, True])
def test_tensors_give_tensors_with_the_bits_of_arrays(call, requires_grad):
    tensors = [torch.tensor(array, requires_grad=requires_grad) for array in (X, WEIGHTS)]
    for ours, expected in zip(flat(call(*tensors)), flat(call(X, WEIGHTS)), strict=True):
        np.testing.assert_array_equal(ours.detach().numpy(), expected, strict=True)


@every_call
def test_weights_and_values_have_derivatives(call):
    x, weights = torch.tensor(X), torch.tensor(WEIGHTS + RNG.random(40), requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda w: call(x, w)[0], weights, check_forward_ad=True, fast_mode=True
    )


def test_a_transform_does_not_hide_the_range():
    def total(weights):
        return segbin.histogram(torch.tensor([0.0, 1, 4]) * 2, 2, weights=weights)[0][0]

    assert torch.func.grad(total)(torch.ones(3)).tolist() == [1, 1, 0]


def test_coordinates_may_be_arrays_beside_weights_with_a_gradient():
    weights = torch.ones(3, requires_grad=True)
    counts, edges = segbin.histogram([0.5, 1.5, 7], 2, (0, 2), weights=weights)
    (counts * edges[1:]).sum().backward()
    assert weights.grad.tolist() == [1, 2, 0]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.uint8, torch.bool])
def test_narrow_tensors_are_counted(dtype):
    counts, edges = segbin.histogram(torch.tensor([0, 1, 1]).to(dtype), 2)
    assert (counts.tolist(), edges.tolist()) == ([1, 2], [0, 0.5, 1])


@every_call
def test_a_compiled_call_gives_the_same(call):
    tensors = torch.tensor(X), torch.tensor(WEIGHTS)
    torch.compiler.reset()
    compiled = torch.compile(call, backend="eager")
    torch.testing.assert_close(compiled(*tensors), call(*tensors), rtol=0, atol=0)


def test_with_edges_in_tensors_a_call_is_one_graph():
    def calls(x, w):
        return (
            segbin.histogram(x[:, 0], EDGES, density=True, weights=w)[0],
            segbin.histogramdd(x, [EDGES, EDGES], weights=w)[0],
            segbin.binned_reduce(x, w, "sum", [EDGES, EDGES])[0],
        )

    tensors = torch.tensor(X), torch.tensor(WEIGHTS, requires_grad=True)
    compiled = torch.compile(calls, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(*tensors), calls(*tensors), rtol=0, atol=0)


def test_vmap_needs_a_range():
    rows = torch.tensor(X.T)
    counts = torch.vmap(lambda row: segbin.histogram(row, 3, (-1, 1))[0])(rows)
    assert counts.tolist() == [np.histogram(row, 3, (-1, 1))[0].tolist() for row in X.T]
    wide = torch.vmap(lambda row: segbin.histogram(row, 2, (0, 2**60))[0])
    assert wide(torch.tensor([[0, 2**60, 2**60 + 1]])).tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="histogram: range cannot be left to the data"):
        torch.vmap(segbin.histogram)(rows)
    with pytest.raises(ValueError, match="histogram: bins cannot be left to the data"):
        torch.vmap(lambda row: segbin.histogram(row, "auto", (0, 1)))(rows)
