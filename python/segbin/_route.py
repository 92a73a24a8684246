"""Chooses between calling ``_core`` directly and going through torch."""

import sys
from functools import cache, lru_cache
from typing import Any

from numpy import ndarray

from segbin import _core
from segbin._columns import is_columnar
from segbin._errors import NamingNulls

_quickest: dict[int, Any] = {0: _core}
"""The route for each result of ``_core.torch_needs`` that needs no further checks."""


def route(*arrays: Any) -> Any:
    """Returns ``_core``, or an object with the same functions that goes through torch.

    A call through torch's dispatcher costs several times as much as a small computation. So it is
    used only for tracing, transforms and tensor subclasses. A call that only needs a gradient goes
    to a recorder, which bypasses the dispatcher.
    """
    chosen: Any = _core
    for array in arrays:
        if array is None or type(array) is ndarray:
            continue
        # Another thread may still be importing torch.
        compiler = getattr(sys.modules.get("torch"), "compiler", None)
        if compiler is None:
            break
        if compiler.is_dynamo_compiling():  # Dynamo cannot look into _core.
            if not is_tensor(array):
                continue
            import segbin.torch._registry as registry

            return registry.OPERATORS
        needs = _core.torch_needs(arrays)
        if quickest := _quickest.get(needs):
            return quickest
        if needs == _core.NEEDS_GRADIENT:
            return _quickest.setdefault(needs, _load_registry().RECORDERS)
        if needs == _core.NEEDS_OPERATOR:
            chosen = _load_registry().OPERATORS
        break
    else:
        return _core
    for array in arrays:
        cls: Any = type(array)  # mypy does not take a class for hashable.
        if array is not None and _may_hold_nulls(cls):
            return NamingNulls(chosen)
    return chosen


@cache
def _load_registry() -> Any:
    from segbin.torch import _registry

    return _registry


@lru_cache
def _may_hold_nulls(cls: type) -> bool:
    """Whether the class is a column, or a sequence that could contain columns."""
    return is_columnar(cls) or (hasattr(cls, "__getitem__") and not hasattr(cls, "__array__"))


def is_tensor(value: object) -> bool:
    # Another thread may still be importing torch.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def has_tensor(*values: object) -> bool:
    return True in [is_tensor(value) for value in values if value is not None]


def is_compiling() -> bool:
    """Whether Dynamo is tracing the caller."""
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return compiler is not None and bool(compiler.is_dynamo_compiling())


def needs_torch(*arrays: Any) -> bool:
    """Whether torch must see a call, to record its gradient, to trace it or to transform it."""
    if is_compiling():
        return True
    if not hasattr(sys.modules.get("torch"), "compiler"):
        return False
    return _core.torch_needs(arrays) in (_core.NEEDS_GRADIENT, _core.NEEDS_OPERATOR)


def route_for_grouping(ids: Any) -> tuple[Any, Any]:
    """Returns the module that is to group ``ids``, and the ids in the form that it takes.

    It is ``_core`` whenever the ids can be read, since only then is the grouping checked just once.
    """
    if not hasattr(sys.modules.get("torch"), "compiler"):
        return NamingNulls(_core), ids
    if not sys.modules["torch"].compiler.is_dynamo_compiling():
        if not is_tensor(ids):
            return NamingNulls(_core), ids
        from segbin import _torch_internals

        ids = _torch_internals.unwrapped(ids)
        if _core.is_plain_tensor(ids) and not ids.is_meta and not _torch_internals.is_traced():
            return _core, ids
    from segbin.torch import _groupings

    return _groupings, ids
