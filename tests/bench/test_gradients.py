"""The benchmark of small calls compares like with like."""

import pytest

from bench import contest, gradients


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("keys", gradients.KEYS)
@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_every_way_gives_the_same_result_and_gradient(reduce, keys):
    ways = gradients.segment_ways(reduce, gradients.Size((50, 3), 20), keys)
    assert ("segment_reduce" in ways) == (keys == "sorted ids")
    contest.require_agreement(ways)


def test_every_way_gives_the_same_weighted_counts():
    contest.require_agreement(gradients.bincount_ways(gradients.Size((50,), 20)))
