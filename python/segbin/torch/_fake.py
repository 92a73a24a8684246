"""The results of an operator for a tracer, with their shapes and dtypes and no elements."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from segbin import _core
from segbin._groupings import Segments
from segbin._refusal import refusal
from segbin._shapes import Arguments, data_rank
from segbin._table import Row


def fake_results(row: Row, arguments: Arguments, check: Callable[[list[Any]], Any]) -> list[Any]:
    """Returns an empty tensor for each result, or None for one that the call lacks.

    ``check`` takes a value for each parameter, and returns the name of each result's dtype.
    """
    dtypes = check(_placeholders(row, arguments))
    like = getattr(arguments, row.parameters[0].name)
    shapes: dict[object, list[Any]] = {}  # An index shares its result's symbolic sizes.
    results: list[Any] = []
    for result, dtype in zip(row.results, dtypes, strict=True):
        if dtype is None or not result.is_given(arguments):
            results.append(None)
            continue
        if result.shape not in shapes:
            shapes[result.shape] = [known(size) for size in result.shape(arguments)]
        results.append(like.new_empty(shapes[result.shape], dtype=getattr(torch, dtype)))
    return results


def known(size: Any) -> Any:
    """Returns ``size``, or for None a new symbolic size, which only the real call determines."""
    return torch.library.get_ctx().new_dynamic_size() if size is None else size


def require_all_meta_or_none(operation: str, items: Mapping[str, Any]) -> None:
    """One meta tensor sends a real call to the fake kernel, past the library's check of devices."""
    tensors = {name: item for name, item in items.items() if isinstance(item, torch.Tensor)}
    on_meta = [name for name, tensor in tensors.items() if tensor.device.type == "meta"]
    if 0 < len(on_meta) < len(tensors):
        raise refusal(ValueError, operation, on_meta[0], "may be on meta only if every tensor is")


def _placeholders(row: Row, arguments: Arguments) -> list[Any]:
    """The call's values with placeholders for tensors, so that ``_core`` checks without reading.

    Reading a symbolic size would specialise the trace to it. So if there is one, all tensors are
    treated as empty, and the real call checks their sizes. Devices are always left to the real
    call, because planning for a GPU needs that GPU, and tracing must work without one.
    """
    values = [_ids_for_segments(arguments, p.name) for p in row.parameters]
    is_symbolic = any(isinstance(size, torch.SymInt) for v in values for size in _sizes_in(v))
    for i, (parameter, value) in enumerate(zip(row.parameters, values, strict=True)):
        if isinstance(value, torch.Tensor):
            shape = [0] * value.ndim if is_symbolic else value.shape
            values[i] = _core.Placeholder(value.dtype, shape)
        elif is_symbolic and value is not None and parameter.kind in ("size", "shape"):
            values[i] = 1 if parameter.kind == "size" else [0] * len(value)
    return values


def _sizes_in(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.shape
    return value if isinstance(value, list) else [value]


def _ids_for_segments(arguments: Arguments, name: str) -> Any:
    """The argument, but plain ids for a ``Segments``, whose arrays the library would read."""
    value = getattr(arguments, name)
    if not isinstance(value, Segments):
        return value
    if value._ids is not None:
        return value._ids
    # Offsets cannot be checked without their values, so use one id that broadcasts to any data.
    return value._offsets.new_empty([1] * data_rank(vars(arguments)))
