"""Every example that a user might copy runs, and gives what it shows."""

import doctest
import inspect
import re
import runpy

import numpy as np
import pytest

import segbin
from support import ROOT

FUNCTIONS = [name for name in segbin.__all__ if inspect.isfunction(getattr(segbin, name))]
PYTHON_BLOCK = re.compile(r"^```(?:python|pycon)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def pages_with_python():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]):
        code = "".join(PYTHON_BLOCK.findall(page.read_text()))
        # Only the full run installs TensorFlow.
        marks = [pytest.mark.full] if "tensorflow" in code else []
        if code:
            yield pytest.param(page, id=page.name, marks=marks)


def run_session(text, names, source, line=0):
    """Checks the `>>>` examples of `text`, and returns the names that they leave."""
    session = doctest.DocTestParser().get_doctest(text, names, source, source, line)
    results = doctest.DocTestRunner(verbose=False).run(session, clear_globs=False)
    assert results.attempted > 0
    assert results.failed == 0
    return session.globs


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_an_example(name):
    run_session(getattr(segbin, name).__doc__, {"np": np, "segbin": segbin}, name)


def test_the_package_has_an_example():
    run_session(segbin.__doc__, {}, "segbin")


@pytest.mark.parametrize("page", list(pages_with_python()))
def test_the_python_blocks_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {"__name__": "example"}
    for block in PYTHON_BLOCK.finditer(text):
        code, line = block[1], text.count("\n", 0, block.start(1))
        if code.startswith(">>>"):
            names = run_session(code, names, str(page), line)
        else:
            exec(compile("\n" * line + code, page, "exec"), names)


def test_the_demo_agrees_with_numpy(capsys):
    assert runpy.run_path(ROOT / "examples/demo.py")["main"]() == 0
    assert f"instruction set {segbin.info()['isa']}" in capsys.readouterr().out
