"""Finds the one function through which flox reduces, and puts segbin in front of it."""

import importlib
import inspect
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

from segbin._extras import require
from segbin.flox._aggregate import aggregate

_MODULES = ("flox.aggregations", "flox.core", "flox.scan")  # Each has bound the function itself.
_FUNCTION = "generic_aggregate"
_SIGNATURE = (
    "(group_idx, array, *, engine, func, axis=-1, size=None, fill_value=None, dtype=None, **kwargs)"
)

_originals: dict[ModuleType, Callable[..., Any]] = {}


def enable() -> None:
    """Have flox reduce with segbin, whatever its ``engine``. Calling it again changes nothing.

    Raises:
        ImportError: flox is not installed.
        RuntimeError: This release of flox has another function. Nothing is then replaced.
    """
    if _originals:
        return
    _originals.update([_find(name) for name in _MODULES])
    for module, original in _originals.items():
        setattr(module, _FUNCTION, _instead_of(original))


def disable() -> None:
    """Put back what ``enable`` replaced, if anything."""
    while _originals:
        module, original = _originals.popitem()
        setattr(module, _FUNCTION, original)


def _find(name: str) -> tuple[ModuleType, Callable[..., Any]]:
    version = require("flox", "segbin.flox", "flox").__version__
    refusal = f"segbin.flox: flox {version} is not recognised, so nothing was changed"
    try:
        module = importlib.import_module(name)
        function = getattr(module, _FUNCTION)
    except (ModuleNotFoundError, AttributeError) as error:
        raise RuntimeError(f"{refusal}: {error}") from error
    parameters = inspect.signature(function).parameters.values()
    found = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    if found != _SIGNATURE:
        raise RuntimeError(f"{refusal}: {name}.{_FUNCTION} takes {found}, not {_SIGNATURE}")
    return module, function


def _instead_of(original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def generic_aggregate(group_idx: Any, array: Any, *, engine: str, **options: Any) -> Any:
        result = aggregate(group_idx, array, **options)
        return original(group_idx, array, engine=engine, **options) if result is None else result

    return generic_aggregate
