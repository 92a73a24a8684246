"""The table of operators agrees with the layers around it, and the tests know every row."""

import ast
import inspect
import re
import typing

import pytest

import references
import segbin
from calls import CALLS
from segbin import _core
from segbin._segment_reduce import Reduce
from segbin._table import REQUIRED, TABLE
from segbin.torch._derivatives.reductions import BY_NAME
from support import ROOT

NOT_OPERATORS = {"compare", "get_num_threads", "info", "release_memory", "set_num_threads"}
# These work out their edges in Python, and reach torch through `bin_ids`.
BUILT_ON_ROWS = {"binned_reduce", "histogram", "histogram2d", "histogramdd"}
every_row = pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)


def parameters_in_core(name):
    return re.findall(r"(\w+): ", getattr(_core, name).__doc__)


def test_every_public_operator_has_a_row_and_an_example():
    public = [getattr(segbin, name) for name in segbin.__all__]
    operators = {value.__name__ for value in public if inspect.isfunction(value)} - NOT_OPERATORS
    assert sorted(operators - BUILT_ON_ROWS) == sorted(TABLE) == sorted(call.name for call in CALLS)


def test_every_reduction_has_a_type_a_derivative_and_a_reference():
    for names in typing.get_args(Reduce), BY_NAME, references.REDUCTIONS:
        assert sorted(names) == sorted(_core.REDUCTIONS)


@every_row
def test_the_binding_takes_the_parameters_of_a_row_in_their_order(row):
    destination = ["out"] * row.takes_out + ["accumulate"] * row.accumulates
    assert parameters_in_core(row.name) == [p.name for p in row.parameters] + destination


@every_row
def test_a_public_function_has_the_parameters_and_defaults_of_its_row(row):
    public = inspect.signature(getattr(segbin, row.name)).parameters.values()
    expected = {p.name: p.default for p in row.parameters}
    expected |= {"out": None} if row.takes_out else {}
    expected |= {"accumulate": False} if row.accumulates else {}
    if row.name == "segment_reduce":  # Its users ask for "argmax".
        del expected["return_index"]
    assert {p.name: REQUIRED if p.default is p.empty else p.default for p in public} == expected


def test_the_stubs_are_those_of_the_binding():
    stubs = ast.parse((ROOT / "python/segbin/_core.pyi").read_text()).body
    names = [
        node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_")
        for node in stubs
    ]
    assert {n for n in names if n[0] != "_"} == {n for n in dir(_core) if n[0] != "_"}
    for stub in stubs:
        if isinstance(stub, ast.FunctionDef) and not stub.args.posonlyargs:
            assert [a.arg for a in stub.args.args] == parameters_in_core(stub.name), stub.name
