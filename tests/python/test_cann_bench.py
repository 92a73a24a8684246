"""CANN's rules for UnsortedSegmentSum in Python, and scripts that were written for an NPU."""

import importlib.util
import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch

from segbin import cann_bench
from segbin.cann_bench._device import NpuAsCpu
from segbin.cann_bench._launcher import main
from support import ROOT, bfloat16, random_values, run_python
from tensors import assert_same_tensor, to_tensor

CPU = torch.device("cpu")


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.int32, np.int64])
@pytest.mark.parametrize("id_dtype", [np.int32, np.int64])
@pytest.mark.parametrize("shape", [(0, 2), (50,), (50, 2, 1, 2, 1, 2, 1, 3)])
def test_what_cann_takes_gives_the_sum_in_index_order(dtype, id_dtype, shape):
    rng = np.random.default_rng(0)
    data, ids = random_values(rng, shape, dtype), rng.integers(0, 4, shape[0], id_dtype)
    wide = dtype if dtype in (np.int32, np.int64) else np.float32
    expected = np.zeros((5, *shape[1:]), wide)
    np.add.at(expected, ids, data.astype(wide))

    sums = cann_bench.unsorted_segment_sum(to_tensor(data), to_tensor(ids), num_segments=5)
    assert_same_tensor(sums, expected.astype(dtype))


@pytest.mark.parametrize(
    ("argument", "value", "error", "words"),
    [
        ("data", np.ones(2, np.float32), TypeError, "must be a torch.Tensor, got ndarray"),
        ("data", torch.ones(2).double(), TypeError, "or torch.int64, got torch.float64"),
        ("data", torch.ones(()), ValueError, "must have rank 1 to 8, got shape ()"),
        ("data", torch.ones(2, *[1] * 8), ValueError, "must have rank 1 to 8"),
        ("segment_ids", [0, 1], TypeError, "must be a torch.Tensor, got list"),
        ("segment_ids", torch.ones(2).short(), TypeError, "must be torch.int32 or torch.int64"),
        ("segment_ids", torch.ones(2, 1).int(), ValueError, "must have shape (2,)"),
        ("segment_ids", torch.ones(3).int(), ValueError, "must have shape (2,)"),
        ("segment_ids", torch.tensor([0, -1]), ValueError, "[1] must be in [0, 2), got -1"),
        ("segment_ids", torch.tensor([2, 0]), ValueError, "[0] must be in [0, 2), got 2"),
        ("num_segments", 0, ValueError, "must be positive, got 0"),
        ("num_segments", 2.0, TypeError, "must be an integer, got float"),
        ("num_segments", True, TypeError, "must be an integer, got bool"),
        ("num_segments", None, TypeError, "must be an integer, got NoneType"),
    ],
)
def test_the_rest_is_refused(argument, value, error, words):
    valid = {"data": torch.ones(2), "segment_ids": torch.tensor([0, 1]), "num_segments": 2}
    with pytest.raises(error, match=f"segment_sum: {argument}") as raised:
        cann_bench.unsorted_segment_sum(**valid | {argument: value})
    assert words in str(raised.value)


def test_importing_it_adds_no_module_and_no_device():
    assert importlib.util.find_spec("cann_bench") is None
    assert not hasattr(torch.Tensor, "npu")
    with pytest.raises(RuntimeError, match="npu"):
        torch.ones(1, device="npu")


def test_without_torch_it_names_the_extra():
    printed = run_python("""
        import sys
        sys.modules["torch"] = None
        try:
            import segbin.cann_bench
        except ImportError as error:
            print(error)
    """)
    assert printed.endswith("pip install 'segbin[torch]'")


@pytest.mark.parametrize("npu", ["npu", "npu:0", "npu:12"])
def test_the_npu_is_the_cpu_wherever_a_device_goes(npu):
    with NpuAsCpu():
        x = torch.ones(2, device=npu)
        halves = [
            x.to(npu, torch.half),
            x.to(device=npu, dtype=torch.half),
            x.to(torch.device(npu)).half(),
            x.new_tensor([1, 1], device=npu, dtype=torch.half),
            torch.ones_like(x, device=npu, dtype=torch.half),
            torch.nn.LayerNorm(2, device=npu).to(npu, torch.half).weight,
            torch.nn.LayerNorm(2).to(device=npu, dtype=torch.half).weight,
        ]
        assert torch.device("npu", 1) == torch.device(type="npu", index=1) == x.device == CPU
        with torch.device("meta"), torch.device(npu):
            assert torch.ones(1).device == CPU
    for half in halves:
        assert_same_tensor(half.data, np.ones(2, np.float16))


def test_other_devices_and_other_strings_are_left_alone():
    with NpuAsCpu():
        assert torch.ones(1, device="meta").is_meta
        assert torch.einsum("npu", torch.ones(1, 2, 3)).shape == (1, 2, 3)
        with pytest.raises(RuntimeError, match="npu:first"):
            torch.ones(1, device="npu:first")


def launch(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "segbin.cann_bench", *arguments],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,  # Only so that a hang is reported.
        check=False,
    )


def test_the_documented_examples_have_the_bits_of_a_plain_sum():
    process = launch(ROOT / "examples/cann/unsorted_segment_sum.py")
    assert process.returncode == 0, process.stdout + process.stderr
    assert process.stdout.splitlines() == [
        "torch.float16 (1048576,) -> (1024,) same bits",
        "torch.float32 (1024, 1024) -> (256, 1024) same bits",
        "torch.int32 (2048, 512) -> (512, 512) same bits",
    ]


def test_a_script_runs_as_the_main_program(tmp_path):
    folder = tmp_path / "scripts"
    folder.mkdir()
    (folder / "sibling.py").write_text("from cann_bench import unsorted_segment_sum")
    (folder / "main.py").write_text(
        textwrap.dedent("""
            import json, os, pickle, sys
            import torch
            from sibling import unsorted_segment_sum

            class Local:
                pass

            torch.set_default_device("npu")
            layer = torch.nn.LayerNorm(3).npu()
            ids = torch.tensor([1, 0, 1]).npu(0, non_blocking=True)
            print(json.dumps({
                "sums": unsorted_segment_sum(layer.weight.npu(), ids, 2).tolist(),
                "argv": sys.argv,
                "names": [__name__, __file__],
                "pickles": type(pickle.loads(pickle.dumps(Local()))) is Local,
                "imports from the working folder": os.getcwd() in sys.path,
            }))
            sys.exit(7)
        """)
    )
    process = launch("scripts/main.py", "--", "-h", "two words", cwd=tmp_path)
    assert process.returncode == 7, process.stderr
    assert json.loads(process.stdout) == {
        "sums": [1, 2],
        "argv": ["scripts/main.py", "--", "-h", "two words"],
        "names": ["__main__", str(folder / "main.py")],
        "pickles": True,
        "imports from the working folder": False,
    }


@pytest.mark.parametrize("code", ["def f():\n    1 / 0\nf()", "x = ("], ids=["raises", "syntax"])
def test_a_failure_reads_as_under_plain_python(code, tmp_path):
    script = tmp_path / "failing.py"
    script.write_text(code + "\n")
    plain = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    process = launch(script)
    assert process.returncode == plain.returncode == 1
    assert process.stderr.endswith(plain.stderr)  # Importing torch may have warned before.
    assert "cann_bench/" not in process.stderr


def test_a_missing_script_is_a_usage_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["launcher", str(tmp_path / "absent.py")])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert capsys.readouterr().err.endswith("absent.py: No such file or directory\n")
