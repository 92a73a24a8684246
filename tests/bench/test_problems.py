"""The benchmark's inputs, references and checks."""

import re
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.cases import CASES
from bench.libraries import numpy_ways
from bench.problems import Bincount, ByteHistogram, ExpSegsum, SegmentSum, numpy_dtype

# Several are longer than the pieces that the references and checks work in.
PROBLEMS = [
    SegmentSum((70001,), "float16", 5, id_dtype="int32"),
    SegmentSum((9000, 3, 3), "float32", 7, skew="skewed"),
    SegmentSum((40, 3), "bfloat16", 60, skew="sorted"),
    SegmentSum((50, 2), "int64", 3, skew="equal"),
    Bincount((70001,), "int32", 9),
    Bincount((500,), "int32", 9, weighted=True),
    Bincount((7, 10001), "int64", 11000, skew="skewed"),
    Bincount((4, 6), "int32", 9, binary=True),
    ExpSegsum((2, 190), "float32"),
    ExpSegsum((3, 9), "float16"),
    ExpSegsum((3, 9), "bfloat16"),
    ExpSegsum((9,), "float64"),
    ByteHistogram((70001,), skew="skewed"),
    ByteHistogram((70001,), masked=True),
]


def draw(problem):
    return problem.draw_inputs(np.random.default_rng(0))


def fault(problem, inputs, result, *, strict):
    tolerance = problem.tolerance(inputs, strict=strict)
    return problem.fault(result, problem.reference(*inputs), tolerance, strict=strict)


def right_result(problem, inputs):
    return problem.reference(*inputs).astype(numpy_dtype(problem.result_dtype))


@pytest.mark.parametrize(
    ("problem", "inputs", "expected"),
    [
        (SegmentSum((3,), "float32", 3), ([1.0, 2.0, 4.0], [1, 0, 1]), [2, 5, 0]),
        (Bincount((2, 3), "int64", 3), ([[0, 2, 2], [1, 1, 1]],), [[1, 0, 2], [0, 3, 0]]),
        (Bincount((3,), "int64", 3, weighted=True), ([0, 2, 2], [1, 2, 0.5]), [1, 0, 2.5]),
        (Bincount((3,), "int64", 3, binary=True), ([0, 2, 2],), [1, 0, 1]),
        (ExpSegsum((3,), "float64"), (np.log([9, 2, 3]),), [[1, 0, 0], [2, 1, 0], [6, 3, 1]]),
        (ByteHistogram((3,), masked=True), ([1, 1, 0], [True, True, False]), [0, 2] + [0] * 254),
    ],
)
def test_references_match_worked_examples(problem, inputs, expected):
    np.testing.assert_allclose(problem.reference(*map(np.array, inputs)), expected, rtol=1e-14)


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_every_numpy_way_agrees_with_the_reference(problem):
    inputs = draw(problem)
    ways = dict(getattr(numpy_ways, problem.operator)(problem, *inputs))
    faults = {way: fault(problem, inputs, call(), strict=False) for way, call in ways.items()}
    assert set(faults.values()) == {None}, faults


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_a_wrong_last_element_is_found(problem, strict):
    inputs = draw(problem)
    result = right_result(problem, inputs)
    assert fault(problem, inputs, result, strict=strict) is None
    result.flat[-1] += 1
    assert fault(problem, inputs, result, strict=strict).startswith(f"element {result.size - 1} is")


def test_a_wrong_shape_or_dtype_or_a_nan_is_found():
    problem = ExpSegsum((2, 3), "float32")
    inputs = draw(problem)
    result = right_result(problem, inputs)
    assert fault(problem, inputs, result[0], strict=False) == "shape (3, 3), not (2, 3, 3)"
    assert (
        fault(problem, inputs, result.astype(float), strict=False) == "dtype float64, not float32"
    )
    result[0, 0, 0] = np.nan
    assert fault(problem, inputs, result, strict=False) == "element 0 is nan, not 1.0"


def test_only_a_peer_may_add_in_another_order():
    problem = SegmentSum((5000,), "float32", 4)
    data, ids = inputs = draw(problem)
    backwards = problem.reference(data[::-1], ids[::-1])
    assert fault(problem, inputs, backwards, strict=False) is None
    assert fault(problem, inputs, backwards, strict=True).startswith("element")


def test_a_peer_may_not_add_in_16_bits():
    problem = SegmentSum((5000,), "float16", 4)
    data, ids = inputs = draw(problem)
    sums = np.zeros(4, np.float16)
    np.add.at(sums, ids, data)
    assert fault(problem, inputs, sums, strict=False).startswith("element")


@pytest.mark.parametrize(("skew", "share"), [("uniform", 1 / 16), ("skewed", 1 / 2), ("equal", 1)])
def test_skew_sets_the_share_of_the_commonest_id(skew, share):
    (ids,) = draw(Bincount((100_000,), "int32", 16, skew=skew))
    assert np.bincount(ids).max() / ids.size == pytest.approx(share, rel=0.05)


def test_sorted_ids_are_sorted():
    (ids,) = draw(Bincount((1000,), "int32", 16, skew="sorted"))
    assert set(np.diff(ids)) == {0, 1}


def test_the_cpp_benchmark_has_the_same_cases():
    source = (Path(bench.__file__).parent / "kernels" / "main.cc").read_text()
    found = re.findall(r'\{"([\w-]+)",\s+(\w+)\{', source)
    assert found == [(name, type(problem).__name__) for name, problem in CASES.items()]
