"""The names that a release freezes change only on purpose."""

import inspect
import pickle
from pathlib import Path

import pytest
import torch

import public_api
import segbin
from support import run_python


def test_signatures_schemas_and_flags_are_as_recorded():
    recorded = Path(public_api.__file__).with_suffix(".txt").read_text().splitlines()
    assert public_api.lines() == recorded, public_api.__doc__


def test_an_operator_orders_its_parameters_as_its_function_does():
    names = [name for name in segbin.__all__ if hasattr(torch.ops.segbin, name)]
    assert "segment_max" in names
    for name in names:
        ours = [*inspect.signature(getattr(segbin, name)).parameters]
        torchs = [a.name for a in getattr(torch.ops.segbin, name).default._schema.arguments]
        assert [p for p in torchs if p in ours] == [p for p in ours if p in torchs], name


def test_a_pickle_holds_only_public_names():
    segments = segbin.Segments([1, -1], 2, out_of_range="drop")
    graph = segbin.Graph([[0], [1]], (1, 2))
    gradients = segbin.SsdScanGradients(*range(7))
    for value in (segments, graph, gradients, segbin.info(), segbin.compare([1.0], [1.0])):
        stored = pickle.dumps(value, protocol=0)
        assert b"segbin._" not in stored
        assert b"V_" not in stored  # A string, such as the name of an attribute.
        assert repr(pickle.loads(stored)) == repr(value)


@pytest.mark.parametrize("module", public_api.MODULES, ids=lambda module: module.__name__)
def test_a_module_shows_only_what_it_exports(module):
    exported = [*getattr(module, "__all__", []), *(public_api.SUBMODULES * (module is segbin))]
    shown = {name for name in vars(module) if not name.startswith("_") or name == "__version__"}
    assert shown == set(exported)


def test_a_module_whose_packages_are_missing_names_its_extra():
    extras = {"dask": "dask", "distributed": "torch", "hf": "hf", "pyg": "pyg"}
    extras["torch_scatter"] = "torch"
    printed = run_python(f"""
        import importlib, sys
        sys.modules.update(dask=None, torch=None)
        for name in {[*extras]}:
            try:
                importlib.import_module("segbin." + name)
            except ImportError as error:
                print(str(error).rpartition(": ")[2])
    """)
    assert printed.splitlines() == [f"pip install 'segbin[{extra}]'" for extra in extras.values()]
