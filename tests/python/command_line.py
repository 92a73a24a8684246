"""Runs the segbin command on files in a test's folder."""

import contextlib
import io
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from segbin import _cli
from segbin._cli import array_file

SEGBIN = [sys.executable, "-m", "segbin"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


def run(line, *more, stream=io.StringIO):
    out, err = stream(), stream()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = _cli.run([*line.split(), *map(str, more)])
        except SystemExit as exit:
            status = exit.code
    return Outcome(status, out.getvalue(), err.getvalue())


def save(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)


def result_of(line, *more):
    outcome = run(line, *more, "-o", "result.npy")
    assert outcome == Outcome(0, "", "")
    return np.load("result.npy")


def error_of(line, *more):
    """The one line that a refused command prints."""
    outcome = run(line, *more)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("segbin: ")
    assert outcome.err.count("\n") == 1
    return outcome.err.removeprefix("segbin: ").rstrip()


@contextlib.contextmanager
def pieces_of(size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(array_file, "PIECE_BYTES", size)
        yield
