"""Finds the one function through which flox reduces, and puts segbin in front of it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from segbin._patching import Patch, Target
from segbin.flox._aggregate import aggregate

_MODULES = ("flox.aggregations", "flox.core", "flox.scan")  # Each imports the function by name.
_SIGNATURE = (
    "(group_idx, array, *, engine, func, axis=-1, size=None, fill_value=None, dtype=None, **kwargs)"
)


def enable() -> None:
    """Make flox compute its reductions with segbin, whichever ``engine`` is chosen.

    flox still computes what segbin lacks, such as scans and reductions of dates or strings. Calling
    this a second time has no effect.

    Raises:
        ImportError: flox is not installed.
        RuntimeError: The installed release of flox is not recognised. Nothing is changed then.
    """
    _PATCH.apply()


def disable() -> None:
    """Restore flox's own functions. It has no effect unless ``enable`` was called."""
    _PATCH.undo()


def _instead_of(original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def generic_aggregate(group_idx: Any, array: Any, *, engine: str, **options: Any) -> Any:
        result = aggregate(group_idx, array, **options)
        return original(group_idx, array, engine=engine, **options) if result is None else result

    return generic_aggregate


_PATCH = Patch(
    extra="flox",
    package="flox",
    targets=[Target(name, "generic_aggregate", _instead_of, [_SIGNATURE]) for name in _MODULES],
)
