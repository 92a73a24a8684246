"""Runs a script as ``python script.py`` would, with ``cann_bench`` and ``npu`` in place."""

import argparse
import sys
from pathlib import Path
from types import ModuleType

from segbin import cann_bench
from segbin.cann_bench._device import NpuAsCpu, add_npu_methods


def parser() -> argparse.ArgumentParser:
    command = argparse.ArgumentParser(
        prog="python -m segbin.cann_bench",
        description="Run a script that imports cann_bench, with the CPU as its npu device.",
    )
    command.add_argument("script", metavar="SCRIPT", type=Path, help="a Python file")
    command.add_argument(
        "args", metavar="ARGS", nargs="*", default=argparse.SUPPRESS, help="its arguments"
    )
    return command


def main() -> int:
    command = parser()
    # The rest is the script's, and argparse would act on a -h or drop a -- there.
    script = command.parse_args(sys.argv[1:2]).script.absolute()
    try:
        source = script.read_bytes()
    except OSError as error:
        command.error(f"cannot read {script}: {error.strerror}")

    module = _become(script)
    sys.modules["cann_bench"] = cann_bench
    add_npu_methods()
    with NpuAsCpu():
        try:
            exec(compile(source, script, "exec"), vars(module))
        except Exception as error:
            frames = error.__traceback__ and error.__traceback__.tb_next  # All but this one.
            sys.excepthook(type(error), error.with_traceback(frames), frames)
            return 1
    return 0


def _become(script: Path) -> ModuleType:
    """Makes the script the main program, and returns its empty module.

    ``runpy`` would tie ``__file__``, which Python makes absolute, to ``sys.argv[0]``.
    """
    del sys.argv[0]
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = str(script.resolve().parent)  # -m put the working folder here.
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(script)
    return module
