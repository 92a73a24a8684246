"""Dependencies run one way, as docs/contributing/architecture.md draws them."""

import ast
import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from support import ROOT

PUBLIC = "include/segbin/*"
CANN = [PUBLIC, "cann/include/*", "cann/src/common/*"]
BACK_END = [PUBLIC, "src/core/*", "src/reducers/*"]
PARTS = ["keys", "rows", "tables"]
# The other folders of src/cpu that each may include.
CPU_FOLDERS = {
    "keys": [],
    "rows": [],
    "tables": ["keys", "rows"],
    "stream": PARTS,
    "grouped": PARTS,
    "quantiles": [*PARTS, "grouped"],
    "exact": [*PARTS, "stream", "grouped"],
    "reduce": [*PARTS, "stream", "grouped", "quantiles", "exact"],
    "softmax": [*PARTS, "grouped", "reduce"],
    "graph": [*PARTS, "stream", "grouped"],
    "bytes": PARTS,
    "bincount": [*PARTS, "stream", "reduce", "bytes"],
    "factorize": [],
    "exp_segsum": [],
    "ssd_scan": [],
    "compare": [],
}
# What the files of a folder may include, besides each other.
MAY_INCLUDE = {
    "include/segbin": [],
    "src/core": [PUBLIC],
    "src/reducers": [PUBLIC, "src/core/*"],
    "src/cpu/backend.h": BACK_END,
    **{
        f"src/cpu/{folder}": [*BACK_END, "src/cpu/backend.h", *(f"src/cpu/{f}/*" for f in below)]
        for folder, below in CPU_FOLDERS.items()
    },
    "src/cuda": BACK_END,
    "src/ops": [*BACK_END, "src/cpu/backend.h", "src/cuda/backend.h"],
    "python/src": [PUBLIC],
    "cann/include": [],
    "cann/src/common": [PUBLIC, "cann/include/*"],
    "cann/src/acl": CANN,
    "cann/src/aclnn": [*CANN, "cann/src/acl/*"],
    "cann/src/ge": CANN,
    "cann/src/tensorflow": [*CANN, "cann/src/ge/*"],
    "examples": [PUBLIC, "cann/include/*"],
}
# The only folders that may include each library.
LIBRARIES = {
    r"hwy/|\w+intrin\.h": ["src/core", "src/cpu"],
    r"omp\.h": ["src/core"],
    r"cub/|cuda|thrust/": ["src/cuda", "examples"],
    r"nanobind/|numpy/|Python\.h": ["python/src"],
    r"protozero/": ["cann/src/tensorflow"],
}
SEARCHED = [ROOT / folder for folder in ("include", "src", "cann/include", "cann/src")]
SOURCES = [
    path.relative_to(ROOT)
    for top in ("include", "src", "python/src", "cann/include", "cann/src", "examples")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in (".h", ".c", ".cc", ".cu", ".cuh")
]

PACKAGE = ROOT / "python/segbin"
FRONT_ENDS = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
# Two hand a call over: one for tensors that need the dispatcher, and one for `python -m segbin`.
MAY_IMPORT = {
    "_route.py": {"torch"},
    "__main__.py": {"_cli"},
    "torch_scatter": {"torch", "torch_scatter"},
}


def may_include(source, name):
    (layer,) = (folder for folder in MAY_INCLUDE if source.is_relative_to(folder))
    for folder in (ROOT / source.parent, *SEARCHED):
        if (folder / name).is_file():
            header = (folder / name).resolve().relative_to(ROOT.resolve()).as_posix()
            return any(fnmatchcase(header, glob) for glob in (f"{layer}/*", *MAY_INCLUDE[layer]))
    return all(
        any(source.is_relative_to(user) for user in users)
        for library, users in LIBRARIES.items()
        if re.match(library, name)
    )


def test_each_source_includes_only_the_layers_below_it():
    includes = [
        (source, name)
        for source in SOURCES
        for name in re.findall(r'# *include *["<](.+?)[">]', (ROOT / source).read_text())
    ]
    assert includes
    assert [f"{source}: {name}" for source, name in includes if not may_include(source, name)] == []


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("src/core/fail.h", "ops/call.h"),
        ("src/ops/call.h", "../cpu/rows/rows.h"),
        ("src/cpu/bytes/counters.h", "cpu/bincount/accumulators.h"),
        ("src/cpu/stream/stream.h", "cpu/grouped/tiling.h"),
        ("src/reducers/sum.h", "hwy/highway.h"),
        ("python/src/module.cc", "core/fail.h"),
        ("include/segbin/tensor.h", "hwy/highway.h"),
    ],
)
def test_an_include_against_the_layers_is_found(source, name):
    assert not may_include(Path(source), name)


def imported_parts(module):
    """The names directly under `segbin` that the module imports."""
    names = []
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [origin + alias.name for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("segbin.")}


def test_nothing_in_the_package_imports_another_front_end():
    assert {"_cli", "dask", "torch"} <= FRONT_ENDS
    for module in PACKAGE.rglob("*.py"):
        owner = module.relative_to(PACKAGE).parts[0]
        assert imported_parts(module) & FRONT_ENDS <= MAY_IMPORT.get(owner, {owner}), module
