"""What any build can show of the way to a GPU, with tensors that have no elements."""

import numpy as np
import pytest
import torch
from cards import CUDA_CALLS, EmulatedCard
from test_transforms import (
    as_function_of_floats,
    every_differentiable_call,
    gradient,
    gradients_of_a_batch,
    second_gradient,
    tangent,
)
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import segbin
from calls import for_each

ADD_ATOMICALLY = ("index_add", "index_put", "scatter_add", "scatter_reduce", "aten::put")


class Record(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        self.calls.append((op, args, result))
        return result


def checks_ids(op, values):
    """The dispatcher leaves out a last argument that has its default, as "raise" is."""
    takes_policy = any(argument.name == "out_of_range" for argument in op._schema.arguments)
    return takes_policy and not any(value == "drop" for value in values if isinstance(value, str))


@every_differentiable_call
@pytest.mark.parametrize("transform", [gradient, second_gradient, tangent, gradients_of_a_batch])
def test_derivatives_stay_on_the_device_and_neither_wait_nor_add_atomically(call, transform):
    """Reading an element of a meta tensor, which on a GPU would synchronise, raises."""
    function, value = as_function_of_floats(call, lambda array: torch.tensor(array, device="meta"))
    with Record() as record:
        transform(function, value)

    ops, _, results = zip(*record.calls, strict=True)
    assert not [op for op in ops if any(word in op.name() for word in ADD_ATOMICALLY)]
    assert all(result.is_meta for result in tree_leaves(results) if torch.is_tensor(result))
    assert sum(checks_ids(op, values) for op, values, _ in record.calls) <= 1


@for_each(CUDA_CALLS)
def test_tracing_cuda_tensors_needs_no_gpu(call):
    expected = torch.from_numpy(call())

    def fake(array):
        return torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device="cuda:1")

    with FakeTensorMode():
        result = call(fake)
    assert str(result.device) == "cuda:1"
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)


@pytest.mark.skipif(segbin.info()["cuda"], reason="this build has CUDA")
@for_each(CUDA_CALLS)
def test_a_build_without_cuda_says_how_to_get_one(call, monkeypatch):
    with pytest.raises(ValueError, match=rf"^{call.name}: .* got cuda:0; .*SEGBIN_CUDA=ON"):
        call(EmulatedCard(monkeypatch).tensor)


def test_a_list_goes_to_the_device_of_the_tensors():
    ids = torch.empty(2, dtype=torch.int64, device="meta")
    assert segbin.segment_sum([1.0, 2.0], ids, 3).is_meta
    assert segbin.dense_bincount([1, 0], 2, ids.float()).is_meta
    with pytest.raises(ValueError, match="only if every tensor"):
        segbin.segment_sum(np.ones(2), ids, 3)


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_a_gpu_array_of_another_library_is_refused_and_not_copied(needs_gradient):
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, **options):
            pytest.fail("the array was exported")

        def __array__(self, *arguments, **options):
            pytest.fail("the array was copied to the host")

    with pytest.raises(ValueError, match=r"^segment_sum: segment_ids .*torch\.from_dlpack"):
        segbin.segment_sum(torch.ones(2, requires_grad=needs_gradient), OnGpu(), 1)
