"""Turns the rarer forms of array into one that ``_core`` reads: NumPy's, or a DLPack capsule."""

import sys
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

ListKind: TypeAlias = Literal["any", "ids", "mask", "float", "float32", "bytes"]
"""What an argument requires, which decides the dtype of a list given for it."""

_DLPACK_CPU = 1
_DLPACK_HOST_DEVICES = (_DLPACK_CPU, 3, 11)  # The others are the pinned memory of CUDA and ROCm.


def as_input(operation: str, name: str, value: Any, kind: ListKind) -> object:
    """Returns a NumPy array or a DLPack capsule that holds the elements of ``value``."""
    where = f"{operation}: {name}"
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        capsule = _export(where, value)
        if capsule is not None:
            return capsule
    return as_numpy(where, value, kind)


def as_numpy(where: str, value: Any, kind: ListKind) -> NDArray[Any]:
    """Shares the memory of ``value``, if it has any to share."""
    if isinstance(value, np.ndarray):
        return _without_subclass(where, value)
    if isinstance(value, list | tuple | range):
        return _from_list(where, value, kind)
    if isinstance(value, bytes) or not hasattr(value, "__array__"):
        buffer = _from_buffer(value)
        if buffer is not None:
            return buffer
    array = np.asarray(value)
    if array.ndim == 0 and array.dtype.kind in "OU":
        raise TypeError(f"{where} must be an array, got {type(value).__name__}")
    return array


def as_output(operation: str, value: Any) -> NDArray[Any]:
    """Never copies, as the caller would not see what was written to a copy."""
    where = f"{operation}: out"
    if isinstance(value, np.ndarray):
        return _without_subclass(where, value)
    array = _from_buffer(value)
    if array is None:
        raise TypeError(
            f"{where} must be a NumPy array, a tensor or a buffer, got {type(value).__name__}"
        )
    return array


def require_host_memory(where: str, producer: Any) -> None:
    """Only for its own tensors does torch say which stream to use, and lend memory."""
    try:
        device, _ = producer.__dlpack_device__()
    except (BufferError, RuntimeError, TypeError):  # It is not on one device, if it is sharded.
        return
    if device not in _DLPACK_HOST_DEVICES:
        raise ValueError(
            f"{where} must be on the CPU, got DLPack device type {int(device)}; on a GPU it must "
            "be a torch tensor, which torch.from_dlpack makes without a copy"
        )


def _without_subclass(where: str, array: NDArray[Any]) -> NDArray[Any]:
    if "numpy.ma" in sys.modules and np.ma.is_masked(array):
        raise TypeError(f"{where} must have no masked elements; fill or remove them first")
    return np.asarray(array)


def _from_buffer(value: Any) -> NDArray[Any] | None:
    try:
        view = memoryview(value)
    except TypeError:
        return None
    array = np.asarray(view)
    return array.view(np.uint8) if array.dtype == "S1" else array


def _export(where: str, producer: Any) -> object | None:
    """Returns None for an array that only ``__array__`` can give, such as a sharded one."""
    require_host_memory(where, producer)
    try:
        return producer.__dlpack__()  # type: ignore[no-any-return]
    except (BufferError, RuntimeError, TypeError):
        if hasattr(producer, "__array__"):
            return None
        # The first DLPack format cannot say that an array is read-only, so some refuse to use it.
        return producer.__dlpack__(max_version=(1, 0))  # type: ignore[no-any-return]


def _from_list(where: str, values: Any, kind: ListKind) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{where} must have rows of equal length") from error
    # Other dtypes stay as they are, for the operator to take or refuse.
    if array.size > 0 and array.dtype.kind not in "biuf":
        return array
    dtype = list_dtype(kind, is_empty=array.size == 0, holds_floats=array.dtype.kind == "f")
    if dtype == "uint8":
        outside = array[(array < 0) | (array > 255)]
        if outside.size > 0:
            raise ValueError(f"{where} must hold values in [0, 256), got {outside[0]}")
    return array if dtype is None else array.astype(dtype)


def list_dtype(kind: ListKind, *, is_empty: bool, holds_floats: bool) -> str | None:
    """Names the dtype that a list of numbers takes, or gives None where it keeps NumPy's."""
    if kind == "float32":
        return "float32"
    if holds_floats and not is_empty:
        return None
    if kind == "ids" and is_empty:
        return "int64"
    return {"mask": "bool", "float": "float64", "bytes": "uint8"}.get(kind)
