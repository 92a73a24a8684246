"""Results keep the bits that 0.1.0 gave. `segment_mean` is left out, as it has been corrected."""

import platform
from pathlib import Path

import pytest

from released_calls import CASES, SAME_ON_EVERY_ISA, VARYING_WITH_THE_ISA, hash_of
from support import run_python


def parse(text):
    return dict(line.split() for line in text.splitlines())


RELEASED = parse(Path(__file__).with_name("released_bits.txt").read_text())


def test_every_case_has_a_hash():
    assert RELEASED.keys() == CASES.keys()


@pytest.mark.parametrize("name", SAME_ON_EVERY_ISA)
def test_bits_that_are_the_same_on_every_instruction_set(name):
    assert hash_of(name) == RELEASED[name]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the hashes are those of x86-64")
def test_bits_of_the_portable_instruction_set():
    code = "from released_calls import *; print_hashes(VARYING_WITH_THE_ISA)"
    hashes = parse(run_python(code, SEGBIN_ISA="portable"))
    assert hashes == {name: RELEASED[name] for name in VARYING_WITH_THE_ISA}
