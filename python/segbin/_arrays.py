"""Turns the rarer forms of array into one that ``_core`` reads: NumPy's, or a DLPack capsule.

NumPy's conversion drops masks, and changes dtypes to make room for nulls and large integers. What
it would misread is refused here. Each function first takes the names that its errors give.
"""

import sys
from collections.abc import Sequence
from itertools import chain
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segbin._refusal import refusal

ListKind: TypeAlias = Literal["any", "ids", "mask", "float", "float32", "bytes"]
"""What an argument requires, which decides the dtype of a list given for it."""

_DLPACK_CPU = 1
_DLPACK_HOST_DEVICES = (_DLPACK_CPU, 3, 11)  # The others are the pinned memory of CUDA and ROCm.
_MOST_AXES = 16
_NUMBERS = (int, float, np.generic)
# One of these marks a column or a table of pandas, Polars or Arrow.
_COLUMN_METHODS = ("__arrow_c_stream__", "__arrow_c_array__", "isna")


def as_input(function: str, name: str, value: Any, kind: ListKind) -> object:
    """Returns a NumPy array or a DLPack capsule that holds the elements of ``value``."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return as_numpy(function, name, value, kind)
    require_host_memory(function, name, value)
    try:
        return value.__dlpack__(max_version=(1, 0))
    except (BufferError, RuntimeError, TypeError):
        # DLPack cannot describe this array, as when it is sharded, or the producer has no versions.
        if hasattr(value, "__array__"):
            return as_numpy(function, name, value, kind)
        return value.__dlpack__()


def as_numpy(function: str, name: str, value: Any, kind: ListKind) -> NDArray[Any]:
    """Shares the memory of ``value``, if it has any to share."""
    if isinstance(value, np.ndarray):
        return _without_subclass(function, name, value)
    if isinstance(value, bytes) or not hasattr(value, "__array__"):
        buffer = _from_buffer(value)
        if buffer is not None:
            return buffer
        if isinstance(value, Sequence) and not isinstance(value, str):
            return _from_list(function, name, value, kind)
    _refuse_tracer(function, name, value)
    if hasattr(value, "__dask_graph__"):  # Its own conversion would drop the masks of its chunks.
        value = value.compute()
    array = _without_subclass(function, name, np.asanyarray(value))
    if array.ndim == 0 and array.dtype.kind in "OU":
        raise refusal(TypeError, function, name, f"must be an array, got {type(value).__name__}")
    if _has_nulls(value, array):
        raise refusal(TypeError, function, name, "must have no nulls; fill or remove them first")
    return array


def as_output(function: str, value: Any) -> NDArray[Any]:
    """Never copies, as the caller would not see what was written to a copy."""
    if isinstance(value, np.ndarray):
        return _without_subclass(function, "out", value)
    array = _from_buffer(value)
    if array is None:
        problem = f"must be a NumPy array, a tensor or a buffer, got {type(value).__name__}"
        raise refusal(TypeError, function, "out", problem)
    return array


def require_host_memory(function: str, name: str, producer: Any) -> None:
    """Only for its own tensors does torch say which stream to use, and lend memory."""
    _refuse_tracer(function, name, producer)
    try:
        device, _ = producer.__dlpack_device__()
    except (BufferError, RuntimeError, TypeError):  # It is not on one device, if it is sharded.
        return
    if device not in _DLPACK_HOST_DEVICES:
        problem = (
            f"must be on the CPU, got DLPack device type {int(device)}; on a GPU it must be a "
            "torch tensor, which torch.from_dlpack makes without a copy"
        )
        raise refusal(ValueError, function, name, problem)


def _refuse_tracer(function: str, name: str, value: Any) -> None:
    if isinstance(value, getattr(sys.modules.get("jax.core"), "Tracer", ())):
        problem = (
            "is a traced JAX array, which is not supported; call segbin outside jax.jit and other "
            "transforms, or through jax.pure_callback"
        )
        raise refusal(TypeError, function, name, problem)


def _without_subclass(function: str, name: str, array: NDArray[Any]) -> NDArray[Any]:
    if "numpy.ma" in sys.modules and np.ma.is_masked(array):
        problem = "must have no masked elements; fill or remove them first"
        raise refusal(TypeError, function, name, problem)
    return np.asarray(array)


def _has_nulls(value: Any, array: NDArray[Any]) -> bool:
    """Whether nulls have changed a column's dtype. Among floats they are NaN, and change nothing.

    Every library of columns converts none of its rows to their true dtype.
    """
    is_column = any(hasattr(type(value), method) for method in _COLUMN_METHODS)
    return is_column and array.dtype.kind in "fO" and np.asarray(value[:0]).dtype.kind in "biu"


def _from_buffer(value: Any) -> NDArray[Any] | None:
    try:
        view = memoryview(value)
    except TypeError:
        return None
    array = np.asarray(view)
    return array.view(np.uint8) if array.dtype == "S1" else array


def _from_list(function: str, name: str, values: Any, kind: ListKind) -> NDArray[Any]:
    holds_floats = _check_items(function, name, values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise refusal(ValueError, function, name, "must have rows of equal length") from error
    # Other dtypes stay as they are, for the operator to take or refuse.
    if array.size > 0 and array.dtype.kind not in "biuf":
        return array
    is_float = array.dtype.kind == "f"
    if is_float and array.size > 0 and not holds_floats and not kind.startswith("float"):
        raise refusal(ValueError, function, name, "must hold integers that all fit int64 or uint64")
    dtype = list_dtype(kind, is_empty=array.size == 0, holds_floats=is_float)
    if dtype == "uint8":
        outside = array[(array < 0) | (array > 255)]
        if outside.size > 0:
            problem = f"must hold values in [0, 256), got {outside[0]}"
            raise refusal(ValueError, function, name, problem)
    array = array if dtype is None else array.astype(dtype)
    if array.dtype.kind == "f":
        _require_exact_integers(function, name, values, array)
    return array


def _check_items(function: str, name: str, values: Any) -> bool:
    """Checks each array within ``values`` as if it came alone. Says if any item is a float."""
    holds_floats = False
    rows = [values]
    for _ in range(_MOST_AXES):
        types = set(map(type, chain.from_iterable(rows)))
        holds_floats |= any(issubclass(t, float | np.floating) for t in types)
        if all(issubclass(t, _NUMBERS) for t in types):
            break
        items, rows = chain.from_iterable(rows), []
        for item in items:
            if isinstance(item, list | tuple):
                rows.append(item)
            elif hasattr(item, "__array__") or (
                isinstance(item, Sequence) and type(item) is not str
            ):
                holds_floats |= as_numpy(function, name, item, "any").dtype.kind not in "biu"
            else:
                holds_floats |= not isinstance(item, int)
    return holds_floats


def _require_exact_integers(function: str, name: str, values: Any, array: NDArray[Any]) -> None:
    places = np.flatnonzero(abs(array) >= 2 ** (np.finfo(array.dtype).nmant + 1))
    if places.size == 0:
        return
    given = np.asarray(values, dtype=object).ravel()
    for place, item in zip(places, given[places], strict=True):
        if isinstance(item, Integral) and int(item) != float(array.flat[place]):
            position = tuple(map(int, np.unravel_index(place, array.shape)))
            problem = f"must be a number that {array.dtype} holds exactly, got the integer {item}"
            raise refusal(ValueError, function, name, problem, position)


def list_dtype(kind: ListKind, *, is_empty: bool, holds_floats: bool) -> str | None:
    """Names the dtype that a list of numbers takes, or gives None where it keeps NumPy's."""
    if kind == "float32":
        return "float32"
    if holds_floats and not is_empty:
        return None
    if kind == "ids" and is_empty:
        return "int64"
    return {"mask": "bool", "float": "float64", "bytes": "uint8"}.get(kind)
