"""The benchmark of embedding bags compares like with like."""

import pytest

from bench import bags, contest

CASES = bags.cases(bags.Size(rows=500, width=8, bags=20, ids=300), skew=1.05)


@pytest.mark.parametrize("case", CASES)
def test_both_ways_give_the_same_results_batch_after_batch(case):
    ways = CASES[case]()
    assert {*ways} == {"segbin", "torch"}
    for _ in range(2):
        contest.require_agreement(ways)
