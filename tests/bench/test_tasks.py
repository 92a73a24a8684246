"""The everyday tasks: their references, every way to them, and their goals."""

import numpy as np
import pytest

from bench import tasks
from bench.exact_problems import AccurateSum
from bench.key_problems import BinIds, ByKey, Histogram
from bench.libraries import ALL_PEERS, SEGBIN
from bench.results import CaseResult, Run, Timing
from bench.runner import Effort, Runner
from bench.statistic_problems import Statistics
from bench.task_problems import (
    Accumulation,
    Aggregation,
    ChannelCounts,
    OffsetSum,
    Reduction,
    Softmax,
)

PROBLEMS = [
    *(Reduction((500,), "float64", 4, reduce) for reduce in ("sum", "mean", "prod", "max", "min")),
    Reduction((500, 3), "float32", 4, "mean", id_dtype="int32"),
    Reduction((500, 2), "float32", 4, "min", with_index=True),
    Reduction((2, 3, 200), "float32", 4, axes=(2,)),
    Reduction((2, 200, 3), "float32", 4, axes=(1,), id_shape=(2, 200, 1)),
    Reduction((20, 30, 3), "float32", 4, "mean", (0, 1)),
    OffsetSum((200, 3), "float32", 4),
    Accumulation((20, 3), "float32", 50),
    Softmax((500,), "float32", 4),
    Aggregation((50, 1), "float32", 200),
    Aggregation((50, 2), "float32", 200, weights="none"),
    Aggregation((50, 4), "float32", 200, weights="sorted"),
    Aggregation((50, 3), "float32", 200, transposed=True),
    ChannelCounts((20, 30, 3)),
    ChannelCounts((20, 30, 3), "noise", 12),
    Histogram((1, 500), 8, "float32", on_edges=True),
    Histogram((1, 500), 8, spacing="uneven", total="weight"),
    Histogram((1, 500), 8, total="mean"),
    Histogram((2, 500), 4, spacing="automatic"),
    Histogram((3, 500), 2),
    BinIds((1, 500), 8, spacing="uneven"),
    ByKey((500,), 20),
    ByKey((500, 3), 20),
    Statistics((40, 50), "uint16", 4, ("mean", "std"), "blobs"),
    Statistics((24, 3, 5), "float32", 4, ("median",), "months"),
]
ROWS = [[1.0, 8.0], [2.0, 6.0], [4.0, 7.0]]


@pytest.mark.parametrize(
    ("problem", "inputs", "expected"),
    [
        (Reduction((3, 2), "float64", 2, "mean"), (ROWS, [1, 0, 1]), [[2, 6], [2.5, 7.5]]),
        (Reduction((3, 2), "float64", 2, axes=(1,)), (ROWS, [1, 0]), [[8, 1], [6, 2], [7, 4]]),
        (
            Reduction((3, 2), "float64", 2, "prod", id_shape=(3, 2)),
            (ROWS, [[0, 1], [1, 1], [1, 0]]),
            [[1, 7], [8, 48]],
        ),
        (
            Reduction((3, 2), "float64", 2, "min", with_index=True),
            (ROWS, [1, 0, 1]),
            [[[2, 6], [1, 7]], [[1, 1], [0, 2]]],
        ),
        (OffsetSum((3, 2), "float64", 2), (ROWS, [0, 2, 3]), [[3, 14], [4, 7]]),
        (Accumulation((3, 2), "float64", 3), (ROWS, [2, 0, 2]), [[3, 7], [1, 1], [6, 16]]),
        (Softmax((3,), "float64", 2), (np.log([1, 5, 3]), [1, 0, 1]), [0.25, 1, 0.75]),
        (
            Aggregation((3, 2), "float64", 2),
            (ROWS, [[0, 2], [1, 1]], [10, 1]),
            [[0, 0], [14, 87], [0, 0]],
        ),
    ],
)
def test_references_match_worked_examples(problem, inputs, expected):
    np.testing.assert_allclose(problem.reference(*map(np.array, inputs)), expected, rtol=1e-14)


@pytest.fixture(scope="module")
def runner():
    libraries = [SEGBIN, ALL_PEERS["numpy"], ALL_PEERS["torch"]]
    with Runner(libraries, 1, Effort(rounds=1, seconds=0.001, margin=1)) as started:
        yield started


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_every_way_agrees_with_the_reference(problem, runner):
    result = runner.measure("case", problem)
    assert result.speedup()
    assert not result.excluded


def test_an_exact_sum_must_have_every_bit_and_its_peer_need_not():
    problem = AccurateSum((500, 2), "float32", 4)
    libraries = [SEGBIN, ALL_PEERS["default-sum"]]
    with Runner(libraries, 1, Effort(rounds=1, seconds=0.001, margin=1)) as runner:
        result = runner.measure("case", problem)
    assert result.speedup()
    assert not result.excluded
    inputs = problem.draw_inputs(np.random.default_rng(0))
    reference, tolerance = problem.reference(*inputs), problem.tolerance(inputs, strict=True)
    assert problem.fault(np.nextafter(reference, 9), reference, tolerance, strict=True)


def test_a_task_leaves_out_the_peers_of_others(runner):
    result = runner.measure("case", PROBLEMS[0], without=[ALL_PEERS["torch"]])
    assert {timing.library for timing in result.timings} == {"segbin", "NumPy"}


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_a_wrong_last_element_is_found_even_in_a_peer(problem):
    inputs = problem.draw_inputs(np.random.default_rng(0))
    reference, tolerance = problem.reference(*inputs), problem.tolerance(inputs, strict=False)
    result = reference.astype(problem.result_dtype)
    result.flat[-1] += 0.01 if result.dtype.kind == "f" else 1
    fault = problem.fault(result, reference, tolerance, strict=False)
    assert fault.startswith(f"element {result.size - 1} is")


def test_every_task_names_known_peers():
    assert all(task.peers and {*task.peers} <= {*ALL_PEERS} for task in tasks.TASKS.values())


def test_a_task_below_its_goal_is_marked():
    timings = [Timing("segbin", "segbin", "way", 2), Timing("torch", "peer", "way", 3)]
    cases = [CaseResult("a", "softmax", 1, 1, timings, goal=goal) for goal in (1.5, 2, None)]
    (table,) = tasks.tasks_report(Run("tasks", "a machine", {}, {}, cases))
    shown = [[cell.strip() for cell in line.split("|")[-4:-1]] for line in table.splitlines()[2:]]
    assert shown == [["1.50x", "1.5x", ""], ["1.50x", "2x", "BELOW"], ["1.50x", "", ""]]
