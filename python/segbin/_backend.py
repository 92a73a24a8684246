"""Chooses between calling ``_core`` directly and going through torch's dispatcher."""

import sys
from typing import Any

from numpy import ndarray

from segbin import _core


def backend(*arrays: object) -> Any:
    """Returns ``_core`` or ``segbin.torch._operators``, whose functions take the same arguments.

    The dispatcher costs several times more than a small call, so it is used only where torch has
    something to do: to record a gradient, to trace, or to apply a transform or a subclass.
    """
    for array in arrays:
        if array is None or type(array) is ndarray:
            continue
        torch = sys.modules.get("torch")
        # Another thread may still be importing it.
        if torch is None or not hasattr(torch, "compiler"):
            break
        if torch.compiler.is_dynamo_compiling():  # It cannot look into _core.
            if not isinstance(array, torch.Tensor):
                continue
        elif not _core.needs_dispatcher(arrays):
            break
        from segbin.torch import _operators

        return _operators
    return _core
