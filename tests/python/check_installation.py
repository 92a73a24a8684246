"""Run by `./dev wheel --check`, in a new environment that holds only segbin and NumPy."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def use_segbin():
    """Prints the OpenMP runtimes that the process holds afterwards."""
    import numpy as np

    import segbin

    package = Path(segbin.__file__).parent
    assert package.is_relative_to(sys.prefix)
    assert (package / "py.typed").exists()
    assert importlib.util.find_spec("torch") is None

    segbin.set_num_threads(2)
    values = np.arange(2**22) % 256
    assert set(segbin.segment_sum(np.ones(2**22), values, 256)) == {2**14}
    assert set(segbin.dense_bincount(values, 256)) == {2**14}
    assert set(segbin.byte_histogram(values.astype(np.uint8))) == {2**14}
    assert np.array_equal(segbin.exp_segsum(np.zeros(1024)), np.tri(1024))

    mappings = Path("/proc/self/maps").read_text().splitlines()
    print(*{line.split(maxsplit=5)[-1] for line in mappings if "libgomp" in line})


def runtime_in_use(**environment):
    command = [sys.executable, __file__, "--use"]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def main():
    bundled = Path(importlib.util.find_spec("segbin").origin).with_name("lib") / "libgomp.so.1"
    assert not bundled.samefile(runtime_in_use())
    # The loader gives up at this empty file, as if the machine had no OpenMP runtime.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "libgomp.so.1").touch()
        assert bundled.samefile(runtime_in_use(LD_LIBRARY_PATH=folder))
    print("It works with the system's OpenMP runtime and without.")


if __name__ == "__main__":
    use_segbin() if "--use" in sys.argv else main()
