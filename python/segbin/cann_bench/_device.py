"""Makes torch treat the device name ``npu``, which it does not know, as the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

# These take a device by position. Module.to reads its arguments with the second. Elsewhere a
# positional "npu" is left alone, as it may be something else, such as an equation of einsum.
_MOVES = ("to", "_parse_to")


def _is_npu(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return value == "npu" or (value.startswith("npu:") and value[4:].isdecimal())


class NpuAsCpu(TorchFunctionMode):
    """Replaces the name in each call's arguments, before torch parses and refuses it."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is torch.device and _is_npu(args[0] if args else kwargs.get("type")):
            return torch.device("cpu")  # With an index it would not equal a tensor's device.
        if _is_npu(kwargs.get("device")):
            kwargs = {**kwargs, "device": "cpu"}
        if any(map(_is_npu, args)) and getattr(func, "__name__", None) in _MOVES:
            args = tuple("cpu" if _is_npu(argument) else argument for argument in args)
        return func(*args, **kwargs)


def _tensor_npu(
    self: torch.Tensor,
    device: object = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> torch.Tensor:
    return self.cpu(memory_format=memory_format)


def _module_npu(self: torch.nn.Module, device: object = None) -> torch.nn.Module:
    return self.cpu()


def add_npu_methods() -> None:
    """Gives tensors and modules an ``npu()`` like their ``cuda()``, which a mode cannot do."""
    torch.Tensor.npu = _tensor_npu  # type: ignore[attr-defined]
    torch.nn.Module.npu = _module_npu  # type: ignore[attr-defined]
