"""What the command prints and draws."""

import json
import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

import segbin
from command_line import SEGBIN, Terminal, error_of, pieces_of, run, save
from segbin._cli import comparison, progress
from support import bfloat16

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_the_command_is_installed():
    command = Path(sysconfig.get_path("scripts"), "segbin")
    printed = subprocess.check_output([command, "--version"], text=True)
    assert printed == f"segbin {segbin.__version__}\n"


def test_info():
    fields = dict(line.split(maxsplit=1) for line in run("info").out.splitlines())
    assert fields.keys() == segbin.info().keys()
    assert fields["isa"] == segbin.info()["isa"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required: COMMAND"),
        ("dense-bincount a", "required: --size"),
        ("reduce a b --reduce sum,most", "expected some of sum, "),
        ("reduce a b --reduce max,max", "each once"),
        ("reduce a b --axis 0:2", "expected axes such as"),
        ("reduce a b --fill none", "expected a number"),
        ("bincount a --input-dtype float", "expected float16, float32"),
        ("bincount a --input-shape 2,a", "expected extents"),
        ("bincount a --input-shape=-1,-1", "at most one -1"),
        ("bincount a -o b.csv", "ends in .npy/.bin/.raw"),
        ("histogram a --plot b.txt", "ends in .png/.svg/.pdf"),
    ],
)
def test_bad_usage(line, cause):
    outcome = run(line)
    assert outcome.status == 2
    assert cause in outcome.err


def test_a_fault_in_the_program_is_not_a_failed_comparison(monkeypatch):
    save(x=[1.0])
    monkeypatch.setattr(comparison, "compare", lambda *_: 1 / 0)
    assert run("compare x.npy x.npy").status == 2


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        process = subprocess.run(
            [*SEGBIN, "info"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert (process.returncode, process.stderr) == (2, b"segbin: No space left on device\n")


@pytest.mark.parametrize(
    ("line", "status"),
    [("compare x.npy absent.npy", 2), ("compare", 2), ("--help >&2", 2), ("histogram x.npy", 0)],
)
def test_a_full_standard_error_changes_no_status(line, status, monkeypatch):
    save(x=[1.0])
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    assert subprocess.call(f"{shlex.join(SEGBIN)} 2>/dev/full {line}", shell=True) == status


def test_closed_output_streams_do_not_turn_a_pass_into_a_failure():
    save(x=[1.0])
    command = shlex.join([*SEGBIN, "compare", "x.npy", "x.npy"])
    assert subprocess.call(f"{command} >&- 2>&-", shell=True) == 0


def test_a_closed_standard_input_is_an_error(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert error_of("histogram") == "standard input is closed"


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_the_summary_of_an_array(dtype):
    save(data=np.array([1, 2.5, 4], dtype), ids=[1, 0, 1])
    heading, elements = run("segment-sum data.npy ids.npy --num-segments 3").out.splitlines()
    assert heading == f"{np.dtype(dtype).name}, shape (3,): min 0, max 5, mean 2.5"
    assert [float(word) for word in elements.strip("[]").split()] == [2.5, 5, 0]


def test_a_large_result_has_a_short_summary():
    save(x=np.zeros((3,) * 8))
    assert len(run("exp-segsum x.npy").out.splitlines()) < 30


def test_bars_are_drawn_on_a_terminal_only(monkeypatch):
    Path("text").write_bytes(b"aaaa\nbb")
    monkeypatch.setenv("COLUMNS", "31")
    lines = ["10 0x0a    1", "97 0x61 a  4", "98 0x62 b  2"]
    assert run("histogram text").out.splitlines()[1:] == lines
    drawn = [f"{line}  {'█' * width}" for line, width in zip(lines, (4, 16, 8), strict=True)]
    assert run("histogram text", stream=Terminal).out.splitlines()[1:] == drawn
    monkeypatch.setattr(Terminal, "encoding", "ascii")
    assert run("histogram text", stream=Terminal).out.endswith("2  ########\n")


def test_many_bins_are_listed_as_ranges():
    save(x=np.arange(1000))
    heading, *lines = run("bincount x.npy").out.splitlines()
    assert heading == "int64, shape (1000,): total 1000, 1000 bins not zero"
    assert (lines[0].split(), lines[-1].split()) == (["0-15", "16"], ["992-999", "8"])


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float64])
def test_weights_that_are_not_finite(dtype):
    save(x=[0, 1, 2, 4], w=np.array([np.nan, -np.inf, -1.5, np.inf], dtype))
    printed = run("bincount x.npy --weights w.npy --json --plot a.png").out
    assert json.loads(printed, parse_constant=pytest.fail) == {
        "dtype": np.dtype(dtype).name,
        "shape": [5],
        "counts": ["NaN", "-Infinity", -1.5, 0, "Infinity"],
    }
    lines = run("bincount x.npy --weights w.npy", stream=Terminal).out.splitlines()[1:]
    assert ["█" in line for line in lines] == [False, False, True, False]


def test_json_keeps_rows_and_large_integers():
    save(x=[[0], [1]], w=[[2**60 + 1], [3]])
    printed = run("bincount x.npy --weights w.npy --json").out
    assert json.loads(printed)["counts"] == [[2**60 + 1, 0], [0, 3]]


def bar_heights(line):
    """In pixels, for each column of the picture."""
    assert run(line, "--plot", "a.png").status == 0
    red, _, blue = np.asarray(Image.open("a.png").convert("RGB"), int).T
    return (blue - red > 100).sum(axis=1)


def test_a_logarithmic_plot_has_equal_steps_for_equal_ratios():
    save(x=[0] + [1] * 10 + [2] * 100)
    heights = bar_heights("bincount x.npy --log")
    first, second, third = heights[np.arange(1, 4) * len(heights) // 4]
    assert first > 10
    assert third - second == pytest.approx(second - first, abs=2)
    assert error_of("bincount x.npy --log") == "--log needs --plot"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weights", [[0.0, 0], [-1e-3, 50], [np.nan, 1]])
@pytest.mark.parametrize("x", [[0, 2], [[0, 2]]])
def test_any_totals_can_be_plotted_logarithmically(x, weights):
    save(x=x, w=np.reshape(weights, np.shape(x)))
    assert run("bincount x.npy --weights w.npy --log --plot a.svg").status == 0


def test_the_plot_shows_the_counts():
    save(x=[0] * 3 + [1] * 9)
    heights = bar_heights("bincount x.npy")
    left, right = heights[[len(heights) // 4, 3 * len(heights) // 4]]
    assert right / left == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize("x", [[], [0, 5000], [[0, 1], [1, 1]], np.zeros((2000, 1)), [[]]])
def test_any_result_can_be_plotted_and_its_name_stays_text(x):
    name = r"$\frac{a$ <b>.npy"
    np.save(name, np.array(x, int))
    with mpl.rc_context({"svg.fonttype": "none"}):
        assert run("bincount --plot a.svg", name).status == 0
    assert r">$\frac{a$ &lt;b&gt;.npy<" in Path("a.svg").read_text()


def test_a_name_in_any_script_is_plotted_without_warnings(recwarn):
    np.save("数据.npy", [0])
    assert run("bincount 数据.npy --plot a.png").status == 0
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_progress_is_shown_on_a_terminal_only_and_then_erased(monkeypatch):
    save(x=np.zeros(8, np.int64))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with pieces_of(16):
        assert run("bincount x.npy --length 1").err == ""
        shown = run("bincount x.npy --length 1", stream=Terminal).err
        assert re.fullmatch(r"\r\x1b\[Kcounting \|█{7}▌ {22}\|  25%.*\r\x1b\[K", shown)
        assert "counting 0 MiB" in run("histogram x.npy", stream=Terminal).err
        monkeypatch.setattr(progress, "QUIET_SECONDS", float("inf"))
        assert run("bincount x.npy", stream=Terminal).err == ""
