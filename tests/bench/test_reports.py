"""The benchmark's ratios, tables and chart, on made-up times."""

from xml.etree import ElementTree

import pytest

from bench import chart, report, scaling, sweep
from bench.problems import SegmentSum
from bench.results import CaseResult, Run, Timing

ROLES = {
    "segbin": "segbin",
    "out=": "segbin",
    "avx2": "segbin",
    "limit": "limit",
    "old": "baseline",
}


def case(name, milliseconds, input_bytes=1000):
    timings = [
        Timing(lib, ROLES.get(lib, "peer"), "way", ms / 1e3) for lib, ms in milliseconds.items()
    ]
    return CaseResult(name, "bincount", input_bytes, 0, timings)


def run_of(*cases):
    versions = {timing.library: "1.0" for each in cases for timing in each.timings}
    return Run("cases", "a machine", {"L2": 5000}, versions, list(cases))


def rows(table):
    head, _, *body = ([c.strip() for c in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(head, cells, strict=True)) for cells in body]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.38, "0.380"), (0.0012345, "0.00123"), (9.996, "10.0"), (12345, "12300"), (None, "")],
)
def test_figures_have_three_significant_digits(value, text):
    assert report.figure(value) == text


def test_means_are_geometric_over_all_peers_and_over_the_main_ones():
    first = {"segbin": 1, "out=": 1, "avx2": 2, "limit": 0.8, "torch": 8, "JAX": 9, "ihist": 2}
    second = {"segbin": 1, "out=": 0.5, "avx2": 2, "limit": 0.1, "torch": 9, "JAX": 8}
    cases, means, *_ = report.cases_report(run_of(case("a", first), case("b", second)))
    assert [row["Fastest peer"] for row in rows(cases)] == ["ihist", "JAX"]
    assert rows(means)[-1] == {
        "Geometric mean": "all",
        "Cases": "2",
        "Speed-up": "4.00x",
        "Over main peers": "8.00x",
        "With avx2": "2.00x",
        "Limit / `out=`": "40.0%",
    }


def test_a_loss_must_exceed_the_noise():
    near, lost = case("s/1", {"segbin": 1.04, "JAX": 1}), case("s/2", {"segbin": 1.25, "JAX": 1})
    losses = sweep.sweep_report(run_of(near, lost))[-1]
    assert losses == "Losses:\n\n- s/2: 0.800x the speed of JAX, way"


def test_another_build_has_a_ratio_for_each_case_that_it_ran():
    times = {"a": {"segbin": 1, "old": 8}, "b": {"segbin": 2, "old": 1}, "c": {"segbin": 1}}
    run = run_of(*(case(name, each) for name, each in times.items()))
    run.baseline = "old"
    table, mean = report.against_baseline(run)
    shown = [(row["Speed-up"], row["Note"]) for row in rows(table)]
    assert shown == [("8.00x", ""), ("0.500x", "SLOWER"), ("", "cannot run")]
    assert mean == "Geometric mean over old, in 2 cases: 2.00x."


def test_a_cliff_is_a_step_in_time_per_byte_within_a_series():
    points = [
        case("size/1", {"segbin": 0.004}, 1),  # Slow per byte, but all overhead.
        case("size/2", {"segbin": 1}, 1000),
        case("size/3", {"segbin": 7}, 4000),
        case("size/4", {"segbin": 42}, 8000),
        case("width/1", {"segbin": 9}, 100),
        case("width/2", {"segbin": 2}, 100),
    ]
    found = [(slow.name, fast.name, ratio) for slow, fast, ratio in sweep.cliffs(points)]
    assert found == [
        ("size/4", "size/3", pytest.approx(3)),
        ("width/1", "width/2", pytest.approx(4.5)),
    ]
    *_, first, second = sweep.sweep_report(run_of(*points))[-1].splitlines()
    assert first.endswith("it outgrows L2")
    assert "outgrows" not in second


def test_scaling_pairs_each_case_with_ten_times_its_rows():
    problems = scaling.with_larger({"sum": SegmentSum((5, 3), "float32", 2)})
    assert [problem.shape for problem in problems.values()] == [(5, 3), (50, 3)]
    cases = [case(name, {"segbin": ms}) for name, ms in zip(problems, (2, 22), strict=True)]
    cases[0].peak_bytes, cases[1].peak_bytes = {"segbin": 1024}, {"segbin": 3 << 20}
    (row,) = rows(scaling.scaling_report(run_of(*cases))[0])
    assert (row["Growth"], row["1x peak"], row["10x peak"]) == ("11.0x", "1.00 KiB", "3.00 MiB")


def test_the_chart_labels_wins_losses_and_their_mean(tmp_path):
    run = run_of(case("$a$", {"segbin": 1, "JAX": 8}), case("<b>", {"segbin": 2, "torch": 1}))
    chart.draw(run, tmp_path / "chart.svg")
    texts = {text.text for text in ElementTree.parse(tmp_path / "chart.svg").iterfind(".//{*}text")}
    times = "\N{MULTIPLICATION SIGN}"
    assert {
        "$a$",
        "<b>",
        f"8.00{times} JAX",
        f"0.500{times} torch",
        f"bincount: 2.00{times}",
    } <= texts
