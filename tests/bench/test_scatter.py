"""The benchmark of segbin.torch_scatter compares like with like."""

import pytest

from bench import contest, scatter

SIZES = [
    scatter.Size((50,), 20),
    scatter.Size((50, 3), 20),
    scatter.Size((2, 3, 50), 20, -1, (2, 1, 50)),
]


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("operation", scatter.OPERATIONS)
def test_every_way_gives_the_same_result_and_gradient(operation, size):
    ways = scatter.ways(operation, size)
    assert len(ways) > 1
    contest.require_agreement(ways)
