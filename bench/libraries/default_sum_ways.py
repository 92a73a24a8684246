"""What an accurate sum is weighed against: segbin's default one."""

import segbin
from bench.exact_problems import AccurateSum
from bench.libraries import Ways
from bench.problems import Array

VERSION = segbin.__version__


def accurate_sum(problem: AccurateSum, data: Array, ids: Array) -> Ways:
    yield "segment_sum", lambda: segbin.segment_sum(data, ids, problem.segments)
