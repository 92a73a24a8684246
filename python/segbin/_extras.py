"""Imports the packages that only some features need."""

import importlib
from types import ModuleType


def require(module: str, feature: str, extra: str) -> ModuleType:
    """Returns the module, or raises an ``ImportError`` that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{feature} needs {module}, which could not be imported ({error}); "
            f"install it with: pip install 'segbin[{extra}]'"
        ) from error
