"""Derivatives and vmap."""

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import grad, jacfwd, jacrev, vmap

import segbin
from calls import CALLS, every_call_of_known_shape, for_each
from tensors import assert_same_tensor, to_leaf, to_tensor

IDS = torch.tensor([2, 0, 2, 3])
BAD_IDS = torch.tensor([2, -1, 2, 7])
ROWS = torch.tensor([[0, 2, 2, -1], [1, -2, 9, 1]])
MASK = torch.tensor([[1, 0, 3, 0], [1, 0, 0, 1]], dtype=torch.uint8)

# Each is a function of one tensor, and that tensor's shape.
FUNCTIONS = {
    "segment_sum": (lambda data: segbin.segment_sum(data, IDS, 5), (4, 2)),
    "segment_sum drop": (
        lambda data: segbin.segment_sum(data, BAD_IDS, 3, out_of_range="drop"),
        (4,),
    ),
    "bincount mask": (lambda weights: segbin.bincount(ROWS, weights, mask=MASK), (2, 4)),
    "bincount drop": (
        lambda weights: segbin.bincount(ROWS, weights, length=3, out_of_range="drop"),
        (2, 4),
    ),
    "exp_segsum": (segbin.exp_segsum, (2, 4)),
    "exp_segsum_backward": (lambda pair: segbin.exp_segsum_backward(*pair), (2, 3, 3)),
}
every_function = pytest.mark.parametrize(("function", "shape"), FUNCTIONS.values(), ids=FUNCTIONS)


def normal(shape, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=dtype)


@every_function
def test_first_and_second_derivatives_match_finite_differences(function, shape):
    x = normal(shape).requires_grad_()
    assert gradcheck(function, x, check_forward_ad=True)
    assert gradgradcheck(function, x, check_fwd_over_rev=True)


@every_function
@pytest.mark.parametrize("outer", [jacrev, jacfwd])
@pytest.mark.parametrize("inner", [jacrev, jacfwd])
def test_transforms_nest(function, shape, outer, inner):
    def loss(x):
        return function(x.sin()).square().sum()

    x = normal(shape)
    torch.testing.assert_close(outer(inner(loss))(x), torch.autograd.functional.hessian(loss, x))


@pytest.mark.parametrize("values", [ROWS, ROWS.flip(0), ROWS.flatten()])
@pytest.mark.parametrize("size", [0, 1, 3])
@pytest.mark.parametrize("jacobian", [jacrev, jacfwd])
def test_dense_bincount_sends_each_weight_to_the_bin_that_it_counts_in(values, size, jacobian):
    def count(weights):
        return torch.cat([segbin.dense_bincount(values, size, weights).flatten(), torch.ones(1)])

    # It takes float32 only, but is linear: its values for unit weights are its exact Jacobian.
    columns = [count(unit.view(4, 2)) - count(torch.zeros(4, 2)) for unit in torch.eye(8)]
    assert torch.equal(jacobian(count)(torch.ones(4, 2)).flatten(1), torch.stack(columns, 1))


@pytest.mark.parametrize(("shape", "binary_output"), [((2, 4), True), ((0,), False)])
def test_weights_that_dense_bincount_does_not_read_have_no_effect(shape, binary_output):
    def count(weights):
        return segbin.dense_bincount(ROWS, 3, weights, binary_output=binary_output).sum()

    weights = torch.ones(shape)
    assert torch.equal(grad(count)(weights), torch.zeros(shape))
    assert torch.func.jvp(count, (weights,), (weights,))[1] == 0


@pytest.mark.parametrize("num_segments", [0, 3])
def test_dropped_ids_get_zero_even_from_nan(num_segments):
    data = torch.ones(4, requires_grad=True)
    sums = segbin.segment_sum(data, BAD_IDS, num_segments, out_of_range="drop")
    sums.backward(torch.full_like(sums, torch.nan))
    assert data.grad[[1, 3]].tolist() == [0, 0]


@pytest.mark.parametrize("id_dtype", [torch.bool, torch.uint8, torch.int16, torch.uint64])
def test_gradients_have_the_dtype_of_the_input(id_dtype):
    data, ids = (
        torch.ones(3, dtype=torch.bfloat16, requires_grad=True),
        torch.tensor([1, 0, 1]).to(id_dtype),
    )
    sums = segbin.segment_sum(data, ids, 2, dtype=torch.float32)
    (sums + segbin.bincount(ids, data, dtype=torch.float64)).backward(torch.tensor([1.0, 2.0]))
    assert_same_tensor(data.grad, torch.tensor([4, 2, 4], dtype=torch.bfloat16))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_exp_segsum_uses_the_fused_backward_kernel(dtype):
    x = torch.tensor([-0.5, -0.5, -torch.inf, -0.25], dtype=dtype, requires_grad=True)
    y = segbin.exp_segsum(x)
    y.sum().backward()
    assert x.grad.isfinite().all()
    assert_same_tensor(x.grad, segbin.exp_segsum_backward(torch.ones_like(y), y.detach()))


def test_ids_changed_before_backward_never_give_a_wrong_gradient():
    data, weights = torch.ones(2, requires_grad=True), torch.tensor([1.0, 2.0])
    array, tensor = np.array([0, 1]), torch.tensor([0, 1])
    from_array, from_tensor = (segbin.segment_sum(data, ids, 2) for ids in (array, tensor))
    array[:] = tensor[:] = 0
    from_array.backward(weights)
    assert data.grad.tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        from_tensor.backward(weights)


@for_each([c for c in CALLS if c().dtype.kind == "f" and c.name != "ssd_scan_backward"])
def test_a_gradient_may_be_sparse(call):
    tensors = {name: to_leaf(array) for name, array in call.arrays.items()}
    result = call(**tensors)
    inputs = [tensor for tensor in tensors.values() if tensor.requires_grad]
    dense = result.detach().relu()
    gradients = [
        torch.autograd.grad(result, inputs, given, retain_graph=True)
        for given in (dense.to_sparse(), dense)
    ]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


@pytest.mark.parametrize("data", [[1.0], torch.ones(1), torch.ones(1, requires_grad=True)])
@pytest.mark.parametrize(
    "differentiate",
    [
        lambda f, fill: f(fill.requires_grad_()),
        lambda f, fill: grad(f)(fill),
        lambda f, fill: torch.func.jvp(f, (fill,), (fill,)),
        lambda f, fill: grad(lambda outer: grad(lambda x: x * f(outer + 0))(fill))(fill),
    ],
)
def test_a_fill_that_would_lose_its_gradient_is_refused(data, differentiate):
    def total(fill):
        return torch.as_tensor(segbin.segment_max(data, [0], 2, fill=fill)).sum()

    with pytest.raises(ValueError, match=r"^segment_max: fill must not need a gradient"):
        differentiate(total, torch.tensor(2.0))
    with torch.no_grad():
        assert total(torch.tensor(2.0, requires_grad=True)) == 3


def test_no_graph_is_recorded_where_none_is_wanted():
    x = torch.nn.Parameter(torch.zeros(2))
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert not segbin.exp_segsum(x).requires_grad


@every_call_of_known_shape
@pytest.mark.parametrize("axis", [0, -1])
def test_vmap_equals_a_loop(call, axis):
    tensors = {name: to_tensor(array) for name, array in call.arrays.items()}

    def varied(name, shift):
        return tensors[name] + shift if name == "edges" else tensors[name].roll(shift)

    for batched in [*([name] for name in tensors), list(tensors)]:

        def function(*samples, batched=batched):
            return call(**tensors | dict(zip(batched, samples, strict=True)))

        samples = [[varied(name, shift) for name in batched] for shift in range(3)]
        batches = [torch.stack(column, axis) for column in zip(*samples, strict=True)]
        expected = torch.stack([function(*sample) for sample in samples])
        assert_same_tensor(vmap(function, axis)(*batches).contiguous(), expected)


@every_call_of_known_shape
def test_vmap_takes_an_empty_batch(call):
    batches = {name: to_tensor(array[None][:0]) for name, array in call.arrays.items()}
    result, sample = vmap(lambda samples: call(**samples))(batches), call(to_tensor)
    assert (result.shape[:-1], result.dtype) == ((0, *sample.shape[:-1]), sample.dtype)


def test_vmap_checks_each_sample():
    with pytest.raises(ValueError, match="exp_segsum: x"):
        vmap(segbin.exp_segsum)(torch.zeros(3))
    with pytest.raises(ValueError, match="segment_ids"):
        vmap(lambda ids: segbin.segment_sum(torch.ones(1), ids, 2))(torch.tensor([[2], [0]]))


@every_function
def test_per_sample_gradients(function, shape):
    gradient = grad(lambda x: function(x).square().sum())
    batch = normal((3, *shape))
    torch.testing.assert_close(vmap(gradient)(batch), torch.stack([gradient(x) for x in batch]))
