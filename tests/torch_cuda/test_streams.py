"""A call runs on torch's current stream with torch's memory, and does not wait for the GPU."""

import numpy as np
import pytest
import torch
from cards import CUDA_CALLS, assert_matches_cpu

import segbin
from calls import for_each

TAKE_POLICY = [call.name for call in CUDA_CALLS if call.name.startswith(("segment_", "bincount"))]
every_call_that_need_not_wait = for_each([c for c in CUDA_CALLS if c.name != "confusion_matrix"])


def without_waiting(call, tensors):
    return call(**tensors, **({"out_of_range": "drop"} if call.name in TAKE_POLICY else {}))


def zeros_like_inputs(card, call):
    return {name: card.tensor(np.zeros_like(array)) for name, array in call.arrays.items()}


@pytest.mark.gpu
@every_call_that_need_not_wait
def test_a_call_queues_behind_the_work_on_a_side_stream(real_card, call):
    values = {name: real_card.tensor(array) for name, array in call.arrays.items()}
    inputs = zeros_like_inputs(real_card, call)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        without_waiting(call, inputs)  # Loading a kernel or growing the allocator may wait.
        torch.cuda._sleep(2**28)  # A call on any other stream would read the zeros meanwhile.
        for name, tensor in inputs.items():
            tensor.copy_(values[name])
        result = without_waiting(call, inputs)
    stream.synchronize()
    assert_matches_cpu(call.name, result, call())


@pytest.mark.gpu
@every_call_that_need_not_wait
def test_a_captured_call_replays_on_new_values(real_card, call):
    inputs = zeros_like_inputs(real_card, call)
    without_waiting(call, inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = without_waiting(call, inputs)
    for name, tensor in inputs.items():
        tensor.copy_(real_card.tensor(call.arrays[name]))
    for _ in range(2):  # The second finds the scratch memory as the first left it.
        graph.replay()
        assert_matches_cpu(call.name, result, call())


@pytest.mark.gpu
def test_a_backward_pass_can_be_captured(real_card):
    data = real_card.tensor(np.linspace(-1, 0, 12).reshape(4, 3)).requires_grad_()
    ids = real_card.tensor([1, -1, 0, 1])

    def gradient():
        y = segbin.exp_segsum(segbin.segment_sum(data, ids, 2, out_of_range="drop"))
        counts = segbin.bincount(ids, data[:, 0], length=2, out_of_range="drop")
        return torch.autograd.grad(y.sum() + counts.sum(), data)[0]

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        expected = gradient()
    with torch.cuda.graph(graph, stream=stream):
        result = gradient()
    graph.replay()
    assert torch.equal(result, expected)
