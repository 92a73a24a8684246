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
        if torch is not None and _holds_tensor_for_dispatcher(torch, arrays):
            from segbin.torch import _operators

            return _operators
        break
    return _core


def _holds_tensor_for_dispatcher(torch: Any, arrays: tuple[object, ...]) -> bool:
    has_tensor = False
    for array in arrays:
        if type(array) is torch.Tensor or type(array) is torch.nn.Parameter:
            tensor: Any = array
            if not tensor.is_cpu or (tensor.requires_grad and torch.is_grad_enabled()):
                return True
            has_tensor = True
        elif array is not None and isinstance(array, torch.Tensor):
            return True
    return has_tensor and bool(
        torch.compiler.is_dynamo_compiling()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or torch.autograd.forward_ad._current_level >= 0
    )
