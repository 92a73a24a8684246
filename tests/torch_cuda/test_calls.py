"""CUDA tensors as inputs and results, directly and through the dispatcher."""

import contextlib

import numpy as np
import pytest
import torch
from cards import CPU_ONLY_CALLS, CUDA_CALLS, WITH_KERNELS, assert_matches_cpu
from torch.utils._python_dispatch import TorchDispatchMode

import segbin
from calls import for_each, make_calls

every_call = for_each(CUDA_CALLS)


@pytest.fixture(params=["direct", "dispatcher"], autouse=True)
def route(request):
    with PassThrough() if request.param == "dispatcher" else contextlib.nullcontext():
        yield


class PassThrough(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return op(*args, **kwargs or {})


def sliced(tensor):
    """The same values, with a gap after each."""
    return torch.stack([tensor, torch.zeros_like(tensor)], -1)[..., 0]


def transposed(tensor):
    axes = range(tensor.ndim - 1, -1, -1)
    return tensor.permute(*axes).contiguous().permute(*axes)


@every_call
@pytest.mark.parametrize("layout", [torch.clone, sliced, transposed])
def test_the_result_is_on_the_card_and_matches_the_cpu(card, call, layout):
    result = call(lambda array: layout(card.tensor(array)))
    assert card.holds(result)
    assert_matches_cpu(call.name, result, call())


@for_each([call for call in make_calls(scale=100) if call.name in WITH_KERNELS])
def test_longer_inputs_match_the_cpu(card, call):
    assert_matches_cpu(call.name, call(card.tensor), call())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int32])
def test_a_sum_has_the_bits_of_the_cpu_in_every_dtype(card, dtype):
    rng = np.random.default_rng(0)
    data, ids = 9 * rng.standard_normal((500, 40)), rng.integers(-1, 7, 500)

    def total(place):
        return segbin.segment_sum(place(data).to(dtype), place(ids), 7, out_of_range="drop")

    with card.absent():
        expected = total(card.host_tensor)
    assert_matches_cpu("segment_sum", total(card.tensor), expected)


@every_call
def test_out_may_be_strided(card, call):
    expected = call()
    out = sliced(card.tensor(np.full_like(expected, 7)))
    assert call(card.tensor, out=out) is out
    assert_matches_cpu(call.name, out, expected)


@for_each([call for call in CUDA_CALLS if call.row.accumulates])
def test_accumulate(card, call):
    result = call(card.tensor, out=card.tensor(call()), accumulate=True)
    assert_matches_cpu(call.name, result, call(out=call(), accumulate=True))


def test_empty_tensors(card):
    ids = card.tensor(np.empty(0, np.int64))
    assert segbin.segment_sum(card.tensor(np.empty((0, 2))), ids, 1).tolist() == [[0, 0]]
    assert segbin.bincount(ids).shape == (0,)
    assert segbin.exp_segsum(card.tensor(np.empty((0, 3)))).shape == (0, 3, 3)


def test_bincount_finds_its_length(card):
    assert segbin.bincount(card.tensor([3, 0, 3])).tolist() == [1, 0, 0, 2]


def test_a_size_may_be_a_tensor_on_either_side(card):
    ids = card.tensor([1, 0, 1])
    for size in ids.max() + 1, card.host_tensor(2):
        assert segbin.segment_sum(ids, ids, size).tolist() == [0, 2]
        assert segbin.dense_bincount(ids, size).tolist() == [1, 2]


def test_lists_are_copied_to_the_card(card):
    ids = card.tensor([1, 0, 1])
    results = [
        segbin.segment_sum([1.0, 2, 4], ids, 2),
        segbin.segment_sum(card.tensor([1.0, 2, 4]), (1, 0, 1), 2),
        segbin.bincount(ids, [1, 2, 4], mask=range(1, 4)),
        segbin.dense_bincount([1, 0, 1], [2], card.tensor(np.float32([1, 2, 4]))),
    ]
    assert [(card.holds(result), result.tolist()) for result in results] == [(True, [2, 5])] * 4


def test_a_lazily_negated_view_is_read_as_its_values(card):
    data = card.tensor([1j, 2j]).conj().imag
    assert segbin.segment_sum(data, card.tensor([0, 0]), 1).tolist() == [-3]


def test_a_large_result_is_in_torchs_memory(card):
    result = segbin.segment_sum(card.tensor(np.ones((1, 1024))), card.tensor([0]), 512)
    assert card.holds(result)
    assert result.untyped_storage().resizable()
    assert result.sum() == 1024


def test_a_bad_id_is_named_and_out_is_left_alone(card):
    out = card.tensor([7.0, 7.0])
    with pytest.raises(ValueError, match=r"^segment_sum: segment_ids\[1\].* 5"):
        segbin.segment_sum(card.tensor([1.0, 2.0]), card.tensor([0, 5]), 2, out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.gpu
def test_a_result_too_large_is_a_memory_error(real_card):
    ids = real_card.tensor([0])
    with pytest.raises(MemoryError, match=r"^segment_sum: cannot allocate a result"):
        segbin.segment_sum(ids, ids, 2**40)


def test_a_stray_id_does_not_size_the_result(card):
    with pytest.raises(MemoryError, match="pass length"):
        segbin.bincount(card.tensor([2**50]))


@pytest.mark.parametrize("name", ["data", "segment_ids", "out"])
def test_devices_may_not_be_mixed(card, name):
    values = {"data": [1.0], "segment_ids": [0], "out": [0.0]}
    tensors = {key: card.tensor(value) for key, value in values.items()}
    with pytest.raises(ValueError, match=rf"^segment_sum: (?=.*{name})(?=.*cuda:0)(?=.*cpu)"):
        segbin.segment_sum(**tensors | {name: card.host_tensor(values[name])}, num_segments=1)


def test_a_numpy_result_cannot_come_from_the_card(card):
    with pytest.raises(ValueError, match=r"^exp_segsum: out must be on cuda:0"):
        segbin.exp_segsum(card.tensor([0.0]), out=np.zeros((1, 1)))


@for_each(CPU_ONLY_CALLS)
def test_a_function_without_a_kernel_says_so(card, call):
    # To the emulated card, the tensors that a graph becomes in the dispatcher are on a GPU too.
    with pytest.raises(ValueError, match=rf"^({call.name}|Graph): \w+ .*no CUDA kernel"):
        call(card.tensor)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: segbin.aggregate(x, segbin.Graph([[0], [0]], 1)),
        lambda x: segbin.segment_reduce(x, x[0].long(), 2, "var"),
        lambda x: segbin.ssd_scan(x[None, None], x[None], x[0], x[None, None], x[None, None]),
        lambda x: segbin.compare(x, x),
        lambda x: segbin.segment_softmax(x, segbin.Segments(x[0].long(), 2)),
        lambda x: segbin.Graph(x.long().expand(2, 1), 2),
    ],
)
def test_the_other_functions_without_a_kernel_say_so(card, function):
    with pytest.raises(ValueError, match="no CUDA kernel"):
        function(card.tensor(np.ones((1, 1), np.float32)))
