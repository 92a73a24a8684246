"""Converts a user's arguments to the types of an operator's schema.

TorchDynamo traces these conversions and cannot trace into ``_core``. So a value that already has
the schema's type is passed on without calling ``_core``.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from segbin import _core
from segbin._arrays import ListKind, as_numpy, list_dtype, require_host_memory
from segbin._groupings import Graph, Segments
from segbin._refusal import refusal
from segbin._shapes import data_rank
from segbin._table import Kind, Parameter


def fit(operation: str, parameters: Sequence[Parameter], values: Sequence[Any]) -> list[Any]:
    fitted: list[Any] = []
    all_axes_at = None
    for i, parameter in enumerate(parameters):
        value, kind = values[i], parameter.kind
        if kind == "size" and operation == "dense_bincount":
            value = _read_size(fitted[0], value)
        if value is not None or parameter.default is not None:
            value = _CONVERTERS[kind](operation, parameter, value)
        if kind in ("array", "segment_ids") and _is_list(values[i]):  # It has no device of its own.
            value = value.to(_device_among(values))
        fitted.append(value)
        if kind == "axis" and value is None:
            all_axes_at = i
    if all_axes_at is not None:  # A list in a schema can be optional or have a default, not both.
        arguments = {p.name: fitted[i] for i, p in enumerate(parameters)}
        fitted[all_axes_at] = list(range(data_rank(arguments)))
    return fitted


def _is_list(value: object) -> bool:
    return isinstance(value, (list, tuple, range))  # torch 2.6 cannot trace a union.


def _device_among(values: Sequence[Any]) -> torch.device:
    for value in values:
        if isinstance(value, torch.Tensor) and value.device.type != "cpu":
            return value.device
    return torch.device("cpu")


def _to_tensor(operation: str, parameter: Parameter, value: Any) -> torch.Tensor:
    """Copies what is not a tensor, since autograd could not tell if it changed before backward."""
    if isinstance(value, torch.Tensor):
        return value
    if torch.compiler.is_dynamo_compiling():
        return _trace_to_tensor(value, parameter.list_kind)
    if hasattr(value, "__dlpack__"):
        require_host_memory(operation, parameter.name, value)
        if not hasattr(value, "__array__"):
            return torch.utils.dlpack.from_dlpack(value).clone()
    array = as_numpy(operation, parameter.name, value, parameter.list_kind)
    dtype = getattr(torch, _core.to_dtype_name(operation, parameter.name, array.dtype))
    copy = array.astype(array.dtype.newbyteorder("="), order="C")
    if copy.dtype.type.__module__ == "ml_dtypes":
        return torch.from_numpy(copy.view(f"i{copy.itemsize}")).view(dtype)
    return torch.from_numpy(copy)


def _trace_to_tensor(value: Any, kind: ListKind) -> torch.Tensor:
    array = torch.as_tensor(np.asarray(value))
    # A trace cannot check that a list's values fit a byte, so the operator is left to refuse it.
    if kind == "bytes" or not _is_list(value):
        return array
    dtype = list_dtype(kind, is_empty=array.numel() == 0, holds_floats=array.is_floating_point())
    return array if dtype is None else array.to(getattr(torch, dtype))


def _to_segment_ids(operation: str, parameter: Parameter, value: Any) -> Any:
    return value if isinstance(value, Segments) else _to_tensor(operation, parameter, value)


def _to_graph(operation: str, parameter: Parameter, value: Any) -> Graph:
    if isinstance(value, Graph):
        return value
    problem = f"must be a segbin.Graph, got {type(value).__name__}"
    raise refusal(TypeError, operation, parameter.name, problem)


def _is_traced_integer(value: object) -> bool:
    """Whether ``value`` is a symbolic integer, which ``_core`` cannot check."""
    if isinstance(value, torch.Tensor) and torch.compiler.is_compiling():
        return not (value.is_floating_point() or value.is_complex() or value.dtype == torch.bool)
    return isinstance(value, torch.SymInt)


def _to_integer(operation: str, parameter: Parameter, value: Any) -> Any:
    if torch.compiler.is_dynamo_compiling():
        if isinstance(value, np.ndarray):  # As NumPy's scalars are, to Dynamo.
            value = torch.as_tensor(value)
        if isinstance(value, int) and not isinstance(value, bool):
            return value
    if _is_traced_integer(value):
        return value.item() if isinstance(value, torch.Tensor) else value
    check = _core.to_integer if parameter.kind == "integer" else _core.to_size
    return check(operation, parameter.name, value)


def _read_size(input: torch.Tensor, size: Any) -> Any:
    """``dense_bincount``'s ``size`` may be an array, and must then have ``input``'s dtype."""
    if torch.compiler.is_dynamo_compiling() or _is_traced_integer(size):
        return size
    return _core.dense_bincount_size(input.dtype, size)


def _to_shape(operation: str, parameter: Parameter, value: Any) -> list[Any]:
    sizes = value if isinstance(value, (list, tuple)) else [value]
    return [_to_integer(operation, parameter, size) for size in sizes]


def _to_axes(operation: str, parameter: Parameter, value: Any) -> list[int] | None:
    if value is None:
        return None
    if torch.compiler.is_dynamo_compiling():
        return _to_shape(operation, parameter, value)
    return list(_core.to_axes(operation, parameter.name, value) or ())


def _to_dtype(operation: str, parameter: Parameter, value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return value
    return getattr(torch, _core.to_dtype_name(operation, parameter.name, value))


def _to_scalar(operation: str, parameter: Parameter, value: Any) -> Any:
    if type(value) is float or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    return _core.to_scalar(operation, parameter.name, value)


def _to_flag(operation: str, parameter: Parameter, value: Any) -> bool:
    return value if isinstance(value, bool) else _core.to_flag(operation, parameter.name, value)


def _to_reduce(operation: str, parameter: Parameter, value: Any) -> str:
    return value if isinstance(value, str) else _core.to_reduce(operation, parameter.name, value)


def _to_out_of_range(operation: str, parameter: Parameter, value: Any) -> str:
    if isinstance(value, str):
        return value
    return _core.to_out_of_range(operation, parameter.name, value)


_CONVERTERS: dict[Kind, Callable[[str, Parameter, Any], Any]] = {
    "array": _to_tensor,
    "segment_ids": _to_segment_ids,
    "graph": _to_graph,
    "size": _to_integer,
    "integer": _to_integer,
    "flag": _to_flag,
    "scalar": _to_scalar,
    "dtype": _to_dtype,
    "axis": _to_axes,
    "shape": _to_shape,
    "reduce": _to_reduce,
    "out_of_range": _to_out_of_range,
}
