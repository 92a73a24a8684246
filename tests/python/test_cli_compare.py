"""`segbin compare` passes or fails as one call does, and shows where two files differ."""

import json
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import segbin
from command_line import error_of, pieces_of, run, save
from support import bfloat16, generators

pytestmark = pytest.mark.usefixtures("in_empty_folder")

COMPARE = "compare actual.npy golden.npy"


def findings(*more):
    outcome = run(COMPARE, "--json", *more)
    found = json.loads(outcome.out, parse_constant=pytest.fail)
    assert (outcome.status, outcome.err) == (0 if found["passed"] else 1, "")
    return found


def save_with_faults(shape, *faults, order="C"):
    actual = np.ones(shape, np.float32, order)
    for fault in faults:
        actual[fault] = 2
    save(actual=actual, golden=np.ones(shape, np.float16))


@pytest.mark.parametrize("piece_size", [40, 1 << 20])
@pytest.mark.parametrize("order", "CF")
def test_compare_reports_the_first_of_the_worst(order, piece_size):
    golden = np.full((6, 5), 2.0)
    actual = golden.astype(np.float32, order=order)
    actual[2, 3] = actual[4, 0] = 3
    save(actual=actual, golden=golden)
    with pieces_of(piece_size):
        outcome = run("compare actual.npy golden.npy")
    assert (outcome.status, outcome.err) == (1, "")
    assert outcome.out.splitlines() == [
        "MERE       0.0333333",
        "MARE       0.5",
        "threshold  0.00012207 (a pass needs MERE < threshold and MARE < 10 threshold)",
        "worst      [2, 3]: actual 3.0, golden 2.0",
        "failing    2 of 30 elements, with an error of 0.0012207 or more",
        "range      [2, 3]: 1 of 1",
        "range      [4, 0]: 1 of 1",
        "result     FAIL",
    ]


@pytest.mark.parametrize(
    ("actual", "golden", "options", "status"),
    [
        (1 + np.eye(10, dtype=np.float32)[0] * 1e-3, np.ones(10), "", 0),
        (1 + np.eye(100, dtype=np.float32)[0] * 2e-3, np.ones(100), "", 1),
        (np.float32([1.0002] * 10), np.ones(10), "", 1),
        (np.float32([1.0002] * 10), np.ones(10), "--dtype hifloat32", 0),
        (np.float32([np.nan, 1]), [np.nan, 1], "", 0),
        (np.float32([np.nan, 1]), [1.0, 1], "", 1),
        ([2**60, 1], [2**60, 1], "", 0),
        ([2**60, 1], [2**60 + 1, 1], "", 1),
        (1.0, 1.0, "", 0),
        (np.ones((0, 3)), np.ones((0, 3)), "", 0),
        (np.ones((2, 3)), np.ones((3, 2)), "", 2),
    ],
)
def test_the_status_of_compare(actual, golden, options, status):
    save(actual=actual, golden=golden)
    with pieces_of(24):
        assert run(f"compare actual.npy golden.npy {options}").status == status


@pytest.mark.parametrize(
    ("shape", "faults"),
    [
        ((700, 900), [np.s_[17:33, 100:229], np.s_[640:700, 5:6]]),
        ((64, 64), [np.s_[0:16, 0:16], np.s_[16:32, 16:32], np.s_[48:64, 0:16]]),
        ((3, 40, 50), [np.s_[0:3, 39:40, 0:50], np.s_[1:2, 3:4, 7:8]]),
        ((300_001,), [np.s_[5:6,], np.s_[299_990:300_001,]]),
        ((), [()]),
    ],
)
@pytest.mark.parametrize(("order", "piece_size"), [("C", 1 << 26), ("F", 50_000)])
def test_bad_tiles_are_found_exactly(shape, faults, order, piece_size):
    save_with_faults(shape, *faults, order=order)
    with pieces_of(piece_size):
        ranges = findings()["ranges"]
    assert [tuple(map(slice, each["start"], each["stop"])) for each in ranges] == faults


@settings(max_examples=40)
@given(generators, st.lists(st.integers(0, 12), max_size=3), st.sampled_from([0.01, 0.2, 0.9]))
def test_the_ranges_hold_each_failing_element_once(rng, shape, share):
    is_failing = np.asarray(rng.random(shape) < share)
    actual = np.where(is_failing, 1.002, 1.001).astype(np.float32)
    save(actual=actual, golden=np.ones(shape))
    with pieces_of(1500):
        found = findings()
    whole = segbin.compare(actual, np.ones(shape))
    assert (found["mare"], found["passed"]) == (whole.mare, whole.passed)
    assert found["mere"] == pytest.approx(whole.mere, rel=1e-14)
    assert found["failing"] == is_failing.sum()
    assert len(found["ranges"]) <= 16
    covered = np.zeros(shape, int)
    for each in found["ranges"]:
        box = tuple(map(slice, each["start"], each["stop"]))
        covered[box] += 1
        assert each["count"] == is_failing[box].sum()
    assert covered.max(initial=0) <= 1
    assert covered[is_failing].all()


def test_json():
    save(actual=np.array([[1, np.nan, np.nan]], bfloat16), golden=[[1, np.nan, 2]])
    assert findings() == {
        "mere": "Infinity",
        "mare": "Infinity",
        "threshold": 2**-7,
        "passed": False,
        "worst_index": [0, 2],
        "worst_actual": "NaN",
        "worst_golden": 2,
        "shape": [1, 3],
        "bound": 10 * 2**-7,
        "failing": 1,
        "ranges": [{"start": [0, 2], "stop": [1, 3], "count": 1}],
    }


def test_integers_fail_by_any_difference():
    save(actual=[2**60, 5, 2**60], golden=[2**60 + 1, 5, 2**60])
    assert findings()["worst_golden"] == 2**60 + 1
    assert "failing    1 of 3 elements, with another value\n" in run(COMPARE).out
    assert findings("--dtype", "float32")["failing"] == 0


def test_a_failure_by_the_mean_has_no_failing_element():
    save(actual=np.float32([1.0002] * 10), golden=np.ones(10))
    assert run(COMPARE).out.splitlines()[-2].startswith("failing    0 of 10 elements")


def red_pixels():
    """The rows and columns that have some, above the key."""
    red, green, _ = np.moveaxis(np.asarray(Image.open("map.png").convert("RGB"), int), 2, 0)
    return np.nonzero((red - green)[:-45] > 150)


@pytest.mark.parametrize("order", "CF")
def test_one_failing_element_shows_at_its_place_in_the_map(order):
    shape = (4, 250, 1000)
    save_with_faults(shape, np.s_[:], order=order)
    assert run(COMPARE, "--plot", "map.png").status == 1
    all_rows, all_columns = red_pixels()
    save_with_faults(shape, np.s_[3, 0, 250], order=order)
    with pieces_of(700_000):
        assert run(COMPARE, "--plot", "map.png").status == 1
    for found, full, share in zip(red_pixels(), (all_rows, all_columns), (0.75, 0.25), strict=True):
        assert (found.mean() - full.min()) / np.ptp(full) == pytest.approx(share, abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("actual", [1.0, [], [np.inf, 1.0001], [[1], [2]]])
def test_any_comparison_can_be_plotted_and_its_names_stay_text(actual):
    name = r"$\frac{a$ <b>.npy"
    np.save(name, actual)
    save(golden=np.ones_like(actual))
    with mpl.rc_context({"svg.fonttype": "none"}):
        assert run("compare --plot a.svg", name, "golden.npy").status in (0, 1)
    assert r">$\frac{a$ &lt;b&gt;.npy against golden.npy<" in Path("a.svg").read_text()


def test_a_map_that_cannot_be_written_is_an_error():
    save_with_faults(3, 0)
    assert error_of(COMPARE, "--plot", "no/map.png") == "no/map.png: No such file or directory"
