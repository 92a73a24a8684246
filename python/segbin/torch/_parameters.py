"""The kinds of parameter: how each appears in a schema, and how a user's value is fitted to it.

TorchDynamo traces the conversions and cannot enter ``_core``, so a value that already has the
schema's type passes as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import torch

from segbin import _core
from segbin._arrays import ListKind, as_numpy, list_dtype, require_host_memory

Arguments: TypeAlias = SimpleNamespace
"""The arguments of one call, as attributes in the schema's order."""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    convert: Callable[[str, "Parameter", Any], Any]
    """Takes the operator's name, this parameter and the user's value."""
    default: str | None = None
    list_kind: ListKind = "any"

    def declaration(self) -> str:
        return f"{self.type} {self.name}" + (f"={self.default}" if self.default else "")

    def fit(self, operation: str, value: Any) -> Any:
        if value is None and self.type.endswith("?"):
            return None
        return self.convert(operation, self, value)


def tensor(name: str, list_kind: ListKind = "any") -> Parameter:
    return Parameter(name, "Tensor", _to_tensor, None, list_kind)


def optional_tensor(name: str, list_kind: ListKind = "any") -> Parameter:
    return Parameter(name, "Tensor?", _to_tensor, "None", list_kind)


def size(name: str, default: str | None = None) -> Parameter:
    return Parameter(name, "SymInt?" if default == "None" else "SymInt", _to_integer, default)


def optional_integer(name: str) -> Parameter:
    return Parameter(name, "int?", _to_integer, "None")


def flag(name: str) -> Parameter:
    return Parameter(name, "bool", _to_flag, "False")


def _to_tensor(operation: str, parameter: Parameter, value: Any) -> torch.Tensor:
    """Copies what is not a tensor, since autograd could not tell if it changed before backward."""
    if isinstance(value, torch.Tensor):
        return value
    if torch.compiler.is_dynamo_compiling():
        return _trace_to_tensor(value, parameter.list_kind)
    where = f"{operation}: {parameter.name}"
    if hasattr(value, "__dlpack__"):
        require_host_memory(where, value)
        if not hasattr(value, "__array__"):
            return torch.utils.dlpack.from_dlpack(value).clone()
    array = as_numpy(where, value, parameter.list_kind)
    dtype = getattr(torch, _core.to_dtype_name(operation, parameter.name, array.dtype))
    copy = array.astype(array.dtype.newbyteorder("="), order="C")
    if copy.dtype.type.__module__ == "ml_dtypes":
        return torch.from_numpy(copy.view(f"i{copy.itemsize}")).view(dtype)
    return torch.from_numpy(copy)


def _trace_to_tensor(value: Any, kind: ListKind) -> torch.Tensor:
    array = torch.as_tensor(np.asarray(value))
    # A trace cannot check that a list's values fit a byte, so the operator is left to refuse it.
    if kind == "bytes" or not is_list(value):
        return array
    dtype = list_dtype(kind, is_empty=array.numel() == 0, holds_floats=array.is_floating_point())
    return array if dtype is None else array.to(getattr(torch, dtype))


def is_list(value: object) -> bool:
    return isinstance(value, (list, tuple, range))  # torch 2.6 cannot trace a union.


def is_traced_integer(value: object) -> bool:
    """Whether ``value`` stands for an integer that is not yet known, which ``_core`` needs."""
    if isinstance(value, torch.Tensor) and torch.compiler.is_compiling():
        return not (value.is_floating_point() or value.is_complex() or value.dtype == torch.bool)
    return isinstance(value, torch.SymInt)


def _to_integer(operation: str, parameter: Parameter, value: Any) -> Any:
    if torch.compiler.is_dynamo_compiling():
        if isinstance(value, np.ndarray):  # As NumPy's scalars are, to Dynamo.
            value = torch.as_tensor(value)
        if isinstance(value, int) and not isinstance(value, bool):
            return value
    if is_traced_integer(value):
        return value.item() if isinstance(value, torch.Tensor) else value
    check = _core.to_size if parameter.type.startswith("SymInt") else _core.to_integer
    return check(operation, parameter.name, value)


def _to_flag(operation: str, parameter: Parameter, value: Any) -> bool:
    return value if isinstance(value, bool) else _core.to_flag(operation, parameter.name, value)


def _to_dtype(operation: str, parameter: Parameter, value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return value
    return getattr(torch, _core.to_dtype_name(operation, parameter.name, value))


def _to_out_of_range(operation: str, parameter: Parameter, value: Any) -> str:
    if isinstance(value, str):
        return value
    return _core.to_out_of_range(operation, parameter.name, value)


def _to_reduce(operation: str, parameter: Parameter, value: Any) -> str:
    return value if isinstance(value, str) else _core.to_reduce(operation, parameter.name, value)


def _to_scalar(operation: str, parameter: Parameter, value: Any) -> Any:
    if type(value) is float or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    return _core.to_scalar(operation, parameter.name, value)


ACCUMULATE = flag("accumulate")
DTYPE = Parameter("dtype", "ScalarType?", _to_dtype, "None")
OUT_OF_RANGE = Parameter("out_of_range", "str", _to_out_of_range, '"raise"')
FILL = Parameter("fill", "Scalar", _to_scalar, "0")
REDUCE = Parameter("reduce", "str", _to_reduce, '"sum"')
