"""The names that a release freezes change only on purpose."""

from pathlib import Path

import pytest

import public_api
import segbin
from support import run_python


def test_signatures_schemas_and_flags_are_as_recorded():
    recorded = Path(public_api.__file__).with_suffix(".txt").read_text().splitlines()
    assert public_api.lines() == recorded, public_api.__doc__


@pytest.mark.parametrize("module", public_api.MODULES, ids=lambda module: module.__name__)
def test_a_module_shows_only_what_it_exports(module):
    exported = [*getattr(module, "__all__", []), *(public_api.SUBMODULES * (module is segbin))]
    shown = {name for name in vars(module) if not name.startswith("_") or name == "__version__"}
    assert shown == set(exported)


def test_a_module_whose_packages_are_missing_names_its_extra():
    extras = {"dask": "dask", "distributed": "torch", "hf": "hf", "pyg": "pyg"}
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
