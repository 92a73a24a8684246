"""Every example that a user might copy runs and gives what it shows, and every reference holds."""

import doctest
import inspect
import os
import re
import runpy
import subprocess
import sys
import sysconfig
from urllib.parse import urlsplit

import numpy as np
import pytest
import torch

import manual
import public_api
import segbin
from support import ROOT

pytestmark = pytest.mark.usefixtures("in_empty_folder")

CALLABLES = [name for name in segbin.__all__ if callable(getattr(segbin, name))]
RESULT_TYPES = {"Comparison", "Info", "SsdScanGradients"}
for_each_page = pytest.mark.parametrize("page", manual.PAGES, ids=manual.name_of)


def run_session(text, names, source, line=0):
    """Checks the `>>>` examples of `text`, and returns the names that they leave."""
    session = doctest.DocTestParser().get_doctest(text, names, source, source, line)
    results = doctest.DocTestRunner(verbose=False).run(session, clear_globs=False)
    assert results.attempted > 0
    assert results.failed == 0
    return session.globs


def run_python_block(block, names):
    if block.code.startswith(">>>"):
        names |= run_session(block.code, names, str(block.page), block.line)
    else:
        exec(compile("\n" * block.line + block.code, block.page, "exec"), names)


def run_console_block(block, _names):
    """Each `$` line runs in a shell, and must print the lines that follow it."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    preamble, *steps = re.split(r"^\$ ", block.code, flags=re.MULTILINE)
    assert not preamble, block
    for step in steps:
        command, _, shown = step.partition("\n")
        process = subprocess.run(
            command,
            shell=True,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert process.stdout == shown, f"{block}: {command}"


# By the text after a block's opening fence, which CONTRIBUTING.md explains.
RUN_IN_ORDER = {"python": run_python_block, "pycon": run_python_block, "console": run_console_block}
RUN_ALONE = {"python torchrun", "python tensorflow"}
RUN_BY_CTEST = {"cpp", "cmake", "sh installed"}  # In tests/package/manual.
NOT_RUN = {"text", "sh setup", "sh benchmark"}
SPHINX_DIRECTIVES = {"{toctree}", "{eval-rst}"}  # Checked by ./dev docs.


def runner_of(block):
    return RUN_IN_ORDER.get(block.kind)


@for_each_page
def test_every_block_is_run_or_says_why_not(page):
    known = {*RUN_IN_ORDER, *RUN_ALONE, *RUN_BY_CTEST, *NOT_RUN, *SPHINX_DIRECTIVES}
    unknown = [
        f"{block}: {block.kind!r}" for block in manual.blocks(page) if block.kind not in known
    ]
    assert not unknown, "see 'Samples in the manual' in CONTRIBUTING.md"


@pytest.mark.parametrize(
    "page",
    [page for page in manual.PAGES if any(map(runner_of, manual.blocks(page)))],
    ids=manual.name_of,
)
def test_the_blocks_of_a_page_run_in_order(page):
    if sys.version_info < (3, 11) and "import segbin.flox" in page.read_text():
        pytest.skip("flox needs Python 3.11")
    names = {"__name__": "example"}
    for block in manual.blocks(page):
        if run := runner_of(block):
            run(block, names)


@pytest.mark.parametrize("block", manual.blocks_of_kind("python torchrun"), ids=str)
def test_a_distributed_block_runs_on_two_ranks(block, tmp_path):
    script = tmp_path / "sample.py"
    script.write_text(block.code)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    on_a_free_local_port = ["--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, *on_a_free_local_port, script], check=True, timeout=600)


@pytest.mark.full
@pytest.mark.parametrize("block", manual.blocks_of_kind("python tensorflow"), ids=str)
def test_a_tensorflow_block_runs(block):
    run_python_block(block, {"__name__": "example"})


@pytest.mark.parametrize("name", sorted({*CALLABLES} - RESULT_TYPES))
def test_each_function_and_class_has_an_example(name):
    run_session(inspect.getdoc(getattr(segbin, name)), {"np": np, "segbin": segbin}, name)


@pytest.mark.parametrize("name", ["segbin", "segbin.dask", "segbin.torch_scatter"])
def test_a_package_has_an_example(name):
    run_session(sys.modules[name].__doc__, {}, name)


def test_the_demo_agrees_with_numpy(capsys):
    assert runpy.run_path(ROOT / "examples/demo.py")["main"]() == 0
    assert f"instruction set {segbin.info()['isa']}" in capsys.readouterr().out


def test_the_signatures_shown_are_the_real_ones():
    text = "".join(block.code for block in manual.blocks_of_kind("text"))
    shown = re.findall(rf"^({'|'.join(CALLABLES)})(\(.*?\))$", text, re.DOTALL | re.MULTILINE)
    assert shown
    for name, parameters in shown:
        real = public_api.signature(getattr(segbin, name))
        assert " ".join(parameters.replace('"', "'").split()) == real


@for_each_page
def test_links_within_the_project_resolve(page):
    for link in manual.links(page):
        address = urlsplit(link)
        if not address.scheme:
            target = page.parent / address.path if address.path else page
            assert target.is_file(), link  # The site cannot show a folder.
            assert not address.fragment or address.fragment in manual.anchors(target), link


def test_links_lead_from_the_readme_to_every_page():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += manual.pages_linked_from(page) - {*reached}
    assert {*manual.PAGES} - {*reached} == {manual.NAVIGATION}


def names_in_directives(directive):
    text = "".join(block.code for block in manual.blocks_of_kind("{eval-rst}"))
    return {*re.findall(rf"^\.\. {directive}:: (\S+)", text, re.MULTILINE)}


def test_the_python_reference_has_every_public_module():
    exported = [getattr(module, name) for module in public_api.MODULES for name in module.__all__]
    modules = [*public_api.MODULES, *filter(inspect.ismodule, exported)]
    assert names_in_directives("automodule") == {module.__name__ for module in modules}


@pytest.mark.parametrize("module", public_api.MODULES, ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring(module):
    """Sphinx shows the names in `__all__`, but leaves out any that has none."""
    for name in module.__all__:
        value = getattr(module, name)
        assert value.__doc__, name
        if inspect.isclass(value) and not issubclass(value, torch.nn.Module):
            for member in vars(value):
                assert member.startswith("_") or getattr(value, member).__doc__, member


def test_the_cpp_reference_has_every_header_and_concept():
    """Each header is a Doxygen group, which holds all its names but the concepts."""
    texts = {header.stem: header.read_text() for header in ROOT.glob("include/segbin/*.h")}
    with_names = {name for name, text in texts.items() if "\nnamespace segbin {\n" in text}
    assert {*texts} - with_names == {"export", "segbin"}
    assert names_in_directives("doxygengroup") == with_names
    concepts = re.findall(r"^concept (\w+)", "".join(texts.values()), re.MULTILINE)
    assert names_in_directives("doxygenconcept") == {*concepts}


def test_every_build_option_and_environment_variable_is_described():
    sources = [ROOT / "CMakeLists.txt", *ROOT.glob("src/**/*.c[cu]")]
    code = "".join(source.read_text() for source in sources)
    settings = re.findall(r'(?:option\(|getenv\(")(SEGBIN_\w+)', code)
    described = "".join(page.read_text() for page in manual.PAGES)
    assert {"SEGBIN_CANN", "SEGBIN_ISA"} <= {*settings}
    assert [name for name in settings if not re.search(rf"\b{name}\b", described)] == []
