"""The reducers, `Segments` and exact sums on CUDA tensors."""

import math
import pickle

import numpy as np
import pytest
import torch
from cards import assert_matches_cpu
from test_calls import route  # noqa: F401

import segbin

RNG = np.random.default_rng(0)
DATA = RNG.standard_normal((3, 40, 8), np.float32)
IDS = RNG.integers(-1, 5, 40)
OFFSETS = np.array([2, 9, 9, 31])
GROUPINGS = {
    "ids": lambda place: segbin.Segments(place(IDS), 6, out_of_range="drop"),
    "inferred": lambda place: segbin.Segments(place(IDS + 1)),
    "offsets": lambda place: segbin.Segments.from_offsets(place(OFFSETS)),
}
every_grouping = pytest.mark.parametrize("group", GROUPINGS.values(), ids=GROUPINGS)


def assert_same_as_on_the_cpu(card, compute):
    with card.absent():
        expected = compute(card.host_tensor)
    for result, wanted in zip(compute(card.tensor), expected, strict=True):
        assert card.holds(result)
        assert_matches_cpu("segment_reduce", result, wanted)


@every_grouping
@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "min"])
def test_a_reduction_by_segments_and_its_gradient_match_the_cpu(card, group, reduce):
    def compute(place):
        data = place(DATA).requires_grad_()
        result = segbin.segment_reduce(data, group(place), reduce=reduce, axis=1, fill=0)
        return result, *torch.autograd.grad(result.square().sum(), data)

    assert_same_as_on_the_cpu(card, compute)


def test_counts_and_positions_match_the_cpu(card):
    def compute(place):
        given = place(DATA), place(IDS), 6
        options = {"axis": 1, "out_of_range": "drop"}
        return (
            *segbin.segment_min(*given, return_index=True, **options),
            *(segbin.segment_reduce(*given, name, **options) for name in ("count", "argmax")),
        )

    assert_same_as_on_the_cpu(card, compute)


@every_grouping
def test_segments_show_their_groups_on_the_card(card, group):
    def compute(place):
        segments = group(place)
        return segments.counts, segments.offsets, segments.order

    assert_same_as_on_the_cpu(card, compute)


@every_grouping
def test_segments_are_unpickled_on_the_cpu(card, group):
    segments = group(card.tensor)
    pickled = pickle.dumps(segments)
    with card.absent():
        sums = segbin.segment_sum(DATA[0], pickle.loads(pickled))
    assert_matches_cpu("segment_sum", segbin.segment_sum(card.tensor(DATA[0]), segments), sums)


def test_segments_on_the_card_are_refused_beside_data_on_the_host(card):
    segments = segbin.Segments(card.tensor([0, 1]), 2)
    for needs_gradient in False, True:
        data = card.host_tensor([1.0, 2.0]).requires_grad_(needs_gradient)
        with pytest.raises(ValueError, match=r"^segment_sum: segment_ids .*cpu.*cuda:0"):
            segbin.segment_sum(data, segments)


def test_bad_ids_and_offsets_are_named(card):
    with pytest.raises(ValueError, match=r"^Segments: segment_ids\[1\].* 5"):
        segbin.Segments(card.tensor([0, 5]), 2)
    with pytest.raises(ValueError, match=r"^Segments: num_segments must not be negative"):
        segbin.Segments(card.tensor([0]), -1)
    with pytest.raises(ValueError, match=r"^Segments.from_offsets: offsets\[2\]"):
        segbin.Segments.from_offsets(card.tensor([0, 5, 4]))


def test_exact_sums_and_weighted_counts_are_the_true_sums(card):
    values = np.ldexp(RNG.standard_normal(3000), RNG.integers(-60, 60, 3000)).astype(np.float32)
    ids = RNG.integers(0, 4, 3000)
    expected = [math.fsum(values[ids == i].tolist()) for i in range(4)]
    data, x, options = card.tensor(values), card.tensor(ids), {"dtype": "float64", "exact": True}
    assert segbin.segment_sum(data, x, 4, **options).tolist() == expected
    assert segbin.bincount(x, data, **options).tolist() == expected
