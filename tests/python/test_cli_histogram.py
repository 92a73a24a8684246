"""`segbin histogram --bins`, which counts values and not bytes."""

import json
from pathlib import Path

import numpy as np
import pytest

from command_line import Terminal, error_of, pieces_of, result_of, run, save

pytestmark = pytest.mark.usefixtures("in_empty_folder")

VALUES = np.random.default_rng(0).standard_normal((30, 40), np.float32).round(1)


@pytest.mark.parametrize(
    "values", [VALUES, VALUES.T, VALUES.astype(">f8"), VALUES.astype("i1"), VALUES[:0]]
)
@pytest.mark.parametrize(("option", "ends"), [("", None), ("--range -1e0 1.5", (-1.0, 1.5))])
def test_the_counts_and_edges_are_numpys_in_pieces_of_any_size(values, option, ends):
    save(a=values)
    counts, edges = np.histogram(values, 25, ends)
    with pieces_of(1000):
        printed = json.loads(run(f"histogram a.npy --bins 25 {option} --json").out)
    assert (printed["counts"], printed["edges"]) == (counts.tolist(), edges.tolist())


def test_a_mask_also_decides_the_range_and_the_file_may_be_raw():
    VALUES.tofile("a.bin")
    save(mask=VALUES > 1)
    with pieces_of(100):
        counts = result_of(
            "histogram a.bin --file-dtype float32 --file-shape 30,40 --bins 4 --mask mask.npy"
        )
    assert counts.tolist() == np.histogram(VALUES[VALUES > 1], 4)[0].tolist()


def test_each_bin_is_shown_with_its_interval_and_a_bar():
    save(a=[0.5, 0.5, 3])
    heading, *lines = run("histogram a.npy --bins 3 --range 0 3", stream=Terminal).out.splitlines()
    assert "total 3" in heading
    assert [line.rstrip("█▌ ") for line in lines] == ["[0, 1)  2", "[1, 2)  0", "[2, 3]  1"]
    assert lines[0].count("█") > lines[2].count("█") > 0


def test_many_bins_are_merged_and_close_edges_are_told_apart():
    save(a=1e9 + np.arange(1000))
    lines = run("histogram a.npy --bins 1000").out.splitlines()[1:]
    assert len(lines) <= 64
    assert sum(int(line.split()[-1]) for line in lines) == 1000


def test_a_plot_has_the_values_on_its_axis():
    save(a=np.linspace(7000, 7900, 50))
    assert run("histogram a.npy --bins 9 --plot a.svg").status == 0
    assert "7400" in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.npy --bins 3", "a.npy: holds NaNs or infinities; give --range"),
        ("a.npy --bins 3 --range 0 inf", "is not finite"),
        ("a.npy --bins 3 --range 2 1", "max must be larger than min"),
        ("a.npy --bins 0", "must be positive"),
        ("a.npy --bins 99999999999", "do not fit in memory"),
        ("a.npy --bins 3 --mask a.npy", "must be bool or uint8 of shape (2,)"),
        ("a.npy --range 0 1", "need --bins"),
        ("--bins 3", "needs a FILE"),
    ],
)
def test_bad_input_is_explained(line, message):
    save(a=[1, np.nan])
    assert message in error_of(f"histogram {line}")
