"""Derivatives, vmap and compilers on CUDA tensors."""

import pytest
import torch
from cards import CUDA_CALLS, assert_matches_cpu

import segbin.torch
from calls import for_each


def float_names(call):
    return [name for name, array in call.arrays.items() if array.dtype.kind == "f"]


every_call = for_each(CUDA_CALLS)
every_differentiable_call = for_each([call for call in CUDA_CALLS if float_names(call)])


def as_function_of_floats(call, place):
    """Returns the call as a function of its first float array, and that array."""
    tensors = {name: place(array) for name, array in call.arrays.items()}
    name = float_names(call)[0]
    return (lambda value: call(**tensors | {name: value})), tensors[name]


def gradient(function, value):
    value = value.detach().requires_grad_()
    return torch.autograd.grad(function(value).square().sum(), value)[0]


def second_gradient(function, value):
    value = value.detach().requires_grad_()
    (first,) = torch.autograd.grad(function(value).square().sum(), value, create_graph=True)
    return torch.autograd.grad(first, value, value.detach())[0]


def tangent(function, value):
    return torch.func.jvp(function, (value,), (value * 2,))[1]


def batch(function, value):
    return torch.vmap(function)(torch.stack([value, value * 2]))


def gradients_of_a_batch(function, value):
    return batch(torch.func.grad(lambda sample: function(sample).square().sum()), value)


@every_differentiable_call
@pytest.mark.parametrize(
    "transform", [gradient, second_gradient, tangent, batch, gradients_of_a_batch]
)
def test_a_transform_matches_the_cpu(card, call, transform):
    with card.absent():
        expected = transform(*as_function_of_floats(call, card.host_tensor))
    result = transform(*as_function_of_floats(call, card.tensor))
    assert card.holds(result)
    if transform is second_gradient:  # On the CPU it ends in one of torch's own sums.
        torch.testing.assert_close(result.cpu(), expected)
    else:
        assert_matches_cpu(call.name, result, expected)


@every_call
def test_opcheck(card, call):
    tensors = {name: card.tensor(array) for name, array in call.arrays.items()}
    for name in float_names(call):
        tensors[name].requires_grad_()
    options = {key: [value] if key == "axis" else value for key, value in call.options.items()}
    torch.library.opcheck(getattr(torch.ops.segbin, call.name).default, (), tensors | options)


@pytest.mark.parametrize(("ids_shape", "axis"), [((4,), 1), ((2, 3), (0, 2)), ((2, 4, 1), 1)])
@pytest.mark.parametrize("transform", [gradient, tangent, gradients_of_a_batch])
def test_a_sum_along_other_axes_matches_the_cpu(card, ids_shape, axis, transform):
    data = torch.arange(24.0).reshape(2, 4, 3)
    ids = torch.arange(24)[: torch.Size(ids_shape).numel()].reshape(ids_shape) % 4 - 1

    def outcome(place):
        def total(values):
            return segbin.segment_sum(values, placed_ids, 3, axis=axis, out_of_range="drop")

        placed_ids = place(ids.numpy())
        return transform(total, place(data.numpy()))

    with card.absent():
        expected = outcome(card.host_tensor)
    assert_matches_cpu("segment_sum", outcome(card.tensor), expected)


def loss(data, ids):
    sums = segbin.segment_sum(data, ids, ids.shape[0] // 2, out_of_range="drop")
    counts = segbin.bincount(ids.abs(), data[:, 0], length=ids.shape[0])
    return segbin.exp_segsum(-sums.abs()).sum() + counts.square().sum()


def assert_compiles(card, **options):
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, **options)
    ids = card.tensor([2, -1, 0, 2, 1, 1])
    # CUDA graphs are recorded in the second call, and replayed from the third.
    for seed in range(4):
        values = torch.randn(6, 3, generator=torch.Generator().manual_seed(seed))
        data = card.tensor(values.numpy()).requires_grad_()
        torch.testing.assert_close(
            torch.autograd.grad(compiled(data, ids), data),
            torch.autograd.grad(loss(data, ids), data),
        )


def test_compiled_code_gives_the_same_gradients(card):
    assert_compiles(card, backend="aot_eager")


def test_compiled_code_makes_segments_or_takes_them(card):
    def means(data, ids, given):
        made = segbin.Segments(ids, 3, out_of_range="drop")
        return segbin.segment_mean(data, made), segbin.segment_mean(data, given)

    torch.compiler.reset()
    data, ids = card.tensor([1.0, 2.0, 4.0, 8.0]), card.tensor([2, -1, 0, 2])
    given = segbin.Segments(card.tensor([0, 0, 1, 1]), 2)
    results = torch.compile(means, fullgraph=True, backend="aot_eager")(data, ids, given)
    assert [result.tolist() for result in results] == [[4, 0, 4.5], [1.5, 6]]


@pytest.mark.gpu
def test_inductor_may_use_cuda_graphs_around_a_call_that_synchronises(real_card):
    assert_compiles(real_card, mode="reduce-overhead")


def test_segments_from_inference_mode_serve_compiled_training(card):
    with torch.inference_mode():
        segments = segbin.Segments(card.tensor([1, 0, 1]), 2)
    torch.compiler.reset()
    mean = torch.compile(lambda x, s: segbin.segment_mean(x, s), backend="aot_eager")
    data = card.tensor([1.0, 2.0, 4.0]).requires_grad_()
    assert torch.autograd.grad(mean(data, segments).sum(), data)[0].tolist() == [0.5, 1, 0.5]


@pytest.mark.gpu
def test_a_gradient_by_segments_can_be_captured(real_card):
    segments = segbin.Segments(real_card.tensor([1, 0, 1]), 2)
    data = real_card.tensor([1.0, 2.0, 4.0])
    of_means = torch.func.grad(lambda x: segbin.segment_mean(x, segments).square().sum())
    of_means(data)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = of_means(data)
    data.mul_(2)
    graph.replay()
    assert result.tolist() == [5, 8, 5]
