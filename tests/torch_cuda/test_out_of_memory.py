"""A lack of memory on a GPU reaches the handlers that are written for segbin's, and for torch's."""

import pickle

import pytest
import torch

import segbin


def assert_both_kinds_of_handler_catch(error):
    assert isinstance(error, MemoryError)
    assert isinstance(error, torch.OutOfMemoryError)
    assert isinstance(error, RuntimeError)
    (message,) = error.args
    assert "CUDA out of memory." in message


@pytest.mark.emulated
@pytest.mark.parametrize("refused", [torch.float64, torch.uint8], ids=["result", "scratch"])
def test_torchs_error_keeps_its_type_and_its_words(emulated_card, monkeypatch, refused):
    def new_empty(like, *shape, dtype=None):
        if (dtype or like.dtype) == refused:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB.")
        return torch.empty(shape, dtype=dtype or like.dtype)

    monkeypatch.setattr(torch.Tensor, "new_empty", new_empty)
    data, ids = emulated_card.tensor([1.0, 2, 4]), emulated_card.tensor([1, 0, 1])
    with pytest.raises(MemoryError, match=r"^segment_sum: cannot allocate") as caught:
        segbin.segment_sum(data, ids, 2)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert_both_kinds_of_handler_catch(error)
        assert error.function == "segment_sum"


@pytest.mark.gpu
def test_so_does_that_of_a_real_card(real_card):
    ids = real_card.tensor([0])
    with pytest.raises(MemoryError) as caught:
        segbin.segment_sum(ids, ids, 2**40)
    assert_both_kinds_of_handler_catch(caught.value)
