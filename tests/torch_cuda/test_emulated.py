"""What reaches CUDA's runtime, and what comes back: the emulated one can be made to show both."""

import pytest
import torch
from cards import CUDA_CALLS, assert_matches_cpu

import segbin
from calls import for_each

pytestmark = pytest.mark.emulated

every_call = for_each(CUDA_CALLS)
UNKNOWN_STREAM = 0x10
MARK = 0xA5


def small_sum(card, **options):
    return segbin.segment_sum(card.tensor([1.0, 2, 4]), card.tensor([1, 0, 1]), 2, **options)


def on_allocation(monkeypatch, hook):
    """Passes each tensor that segbin asks torch for through `hook`."""
    new_empty = torch.Tensor.new_empty
    monkeypatch.setattr(torch.Tensor, "new_empty", lambda *a, **k: hook(new_empty(*a, **k)))


@every_call
def test_work_goes_to_the_current_stream_of_the_tensors_device(emulated_card, call):
    emulated_card.current_streams[1] = UNKNOWN_STREAM
    assert_matches_cpu(call.name, call(emulated_card.tensor), call())
    emulated_card.index = 1
    with pytest.raises(RuntimeError, match=rf"^{call.name}: CUDA .*cuda:1.*invalid resource"):
        call(emulated_card.tensor)


def test_the_stream_is_found_without_torchs_private_function(emulated_card, monkeypatch):
    class Stream:
        cuda_stream = UNKNOWN_STREAM

    monkeypatch.delattr(torch._C, "_cuda_getCurrentRawStream")
    monkeypatch.setattr(torch.cuda, "current_stream", lambda index: Stream)
    with pytest.raises(RuntimeError, match="invalid resource"):
        small_sum(emulated_card)


def test_a_second_card_works_and_a_missing_one_is_named(emulated_card):
    emulated_card.index = 1
    assert small_sum(emulated_card).tolist() == [2, 5]
    emulated_card.index = 2
    with pytest.raises(ValueError, match=r"^segment_sum: .*cuda:2.*invalid device"):
        small_sum(emulated_card)


@pytest.fixture
def scratch_used(monkeypatch):
    """Says for each block of scratch memory from torch whether it has been written to."""
    scratch = []

    def mark(tensor):
        if tensor.dtype == torch.uint8:
            scratch.append(tensor.fill_(MARK))
        return tensor

    on_allocation(monkeypatch, mark)
    return lambda: [bool((tensor != MARK).any()) for tensor in scratch]


@pytest.mark.parametrize("has_out", [False, True])
def test_the_kernels_work_in_scratch_memory_from_torch(emulated_card, scratch_used, has_out):
    out = emulated_card.tensor([0.0, 0.0]) if has_out else None
    assert small_sum(emulated_card, out=out).tolist() == [2, 5]
    assert scratch_used() == [True]


def test_so_does_the_search_for_the_largest_id(emulated_card, scratch_used):
    assert segbin.bincount(emulated_card.tensor([0, 2, 2])).tolist() == [1, 0, 2]
    assert scratch_used() == [True, True]


def test_so_does_the_search_for_a_bad_id(emulated_card, scratch_used):
    with pytest.raises(ValueError, match=r"x\[1\]"):
        segbin.bincount(emulated_card.tensor([0, 9]), length=3)
    assert scratch_used() == [True, True, True]  # To count, to find the id, and to read it.


def test_segments_are_not_checked_again_in_an_operator(emulated_card, scratch_used):
    segments = segbin.Segments(emulated_card.tensor([1, 0, 1]), 2)
    offsets, ids, order = segments._arrays
    data = emulated_card.tensor([1.0, 2.0, 4.0])

    def allocations(order):
        before = len(scratch_used())
        total = torch.ops.segbin.segment_sum_v2(data, ids, offsets=offsets, order=order)
        assert total.tolist() == [2, 5]
        return len(scratch_used()) - before

    assert allocations(order) + 2 == allocations(order.clone())


@pytest.mark.parametrize(
    ("dtype", "what"),
    [(torch.float64, "a result of shape"), (torch.uint8, r"\d+ bytes of scratch")],
)
def test_only_a_lack_of_memory_is_a_memory_error(emulated_card, monkeypatch, dtype, what):
    def refuse(tensor):
        if tensor.dtype == dtype:
            raise error
        return tensor

    on_allocation(monkeypatch, refuse)
    error = torch.OutOfMemoryError("CUDA out of memory")
    with pytest.raises(MemoryError, match=rf"^segment_sum: cannot allocate {what}") as caught:
        small_sum(emulated_card)
    assert caught.value.__cause__ is error

    error = RuntimeError("CUDA error: an illegal memory access")
    with pytest.raises(RuntimeError, match="illegal memory access"):
        small_sum(emulated_card)
