import subprocess
import sys
from pathlib import Path


def test_a_small_run_measures_every_case_and_leaves_no_file(tmp_path):
    options = ["--mib", "1", "--rounds", "1", "--folder", tmp_path]
    printed = subprocess.check_output(
        [sys.executable, "-m", "bench", "large", *options], cwd=Path(__file__).parents[2], text=True
    )
    assert sum(line.endswith("MiB |") for line in printed.splitlines()) == 5
    assert "segbin.dask.byte_histogram" in printed
    assert not list(tmp_path.iterdir())
