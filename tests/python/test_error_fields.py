"""An error has the parts of its message as attributes."""

import pickle

import pytest
import torch

import segbin
from segbin import cann_bench


def fields(error):
    return error.function, error.argument, error.position


@pytest.mark.parametrize(
    ("kind", "expected", "fail"),
    [
        (
            ValueError,
            ("segment_max", "segment_ids", (1,)),
            lambda: segbin.segment_max([1, 2], [0, 5], 2),
        ),
        (ValueError, ("bincount", "x", (1, 0)), lambda: segbin.bincount([[0], [7]], length=2)),
        (ValueError, ("Segments", "segment_ids", (0,)), lambda: segbin.Segments([-1])),
        (
            ValueError,
            ("unsorted_segment_sum", "num_segments", None),
            lambda: cann_bench.unsorted_segment_sum(torch.ones(1), torch.tensor([0]), 0),
        ),
        (
            TypeError,
            ("unsorted_segment_sum", "data", None),
            lambda: cann_bench.unsorted_segment_sum([1], torch.tensor([0]), 1),
        ),
        (ValueError, ("Graph", "num_nodes", None), lambda: segbin.Graph([[], []], ())),
        (ValueError, ("exp_segsum", "x", None), lambda: segbin.exp_segsum([[1], [1, 2]])),
        (TypeError, ("exp_segsum", "out", None), lambda: segbin.exp_segsum([1], out=[[0]])),
        (TypeError, ("segment_sum", "data", None), lambda: segbin.segment_sum(None, [0])),
        (MemoryError, ("segment_sum", None, None), lambda: segbin.segment_sum([1], [0], 2**50)),
        (
            MemoryError,
            ("segment_sum", None, None),
            lambda: segbin.segment_sum(torch.ones(1), [0], 2**50),
        ),
        (
            ValueError,
            ("segment_mean", "segment_ids", (0,)),
            lambda: segbin.segment_mean(torch.ones(1, requires_grad=True), [3], 1),
        ),
        (
            ValueError,
            ("exp_segsum", "out", None),
            lambda: segbin.exp_segsum(torch.ones(1, requires_grad=True), out=torch.ones(1, 1)),
        ),
    ],
)
def test_the_fields_make_up_the_message_and_survive_pickling(kind, expected, fail):
    with pytest.raises(kind) as caught:
        fail()
    function, argument, position = expected
    subject = f"{argument}{list(position) if position else ''} " if argument else ""
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert type(error) is kind
        assert fields(error) == expected
        assert str(error) == f"{function}: {subject}{error.problem}"
