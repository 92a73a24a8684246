"""Makes a torch operator of a function of ``segbin._core``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from segbin import _core
from segbin.torch._autograd import Derivatives, call_with_autograd, refuse_derivatives
from segbin.torch._parameters import ACCUMULATE, Arguments, Parameter, is_list
from segbin.torch._vmap import Batching, call_batched

_LIBRARY = torch.library.Library("segbin", "DEF")
# Any strides give the same bits, so a compiler is free to choose them.
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout)
# Keeps an operator out of the CUDA graphs that torch.compile makes. torch 2.6 lacks it.
_NOT_CAPTURED = (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()


class BaseOperator(ABC):
    """Registers ``torch.ops.segbin.<name>``."""

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        results: int,
        derivatives: Derivatives | None,
        batching: Batching | None = None,
        may_synchronise: bool = False,
    ) -> None:
        self._name = name
        self._parameters = tuple(parameters)
        self._names = [parameter.name for parameter in parameters]
        self._tags = _TAGS + _NOT_CAPTURED if may_synchronise else _TAGS

        self._declarations = ", ".join(parameter.declaration() for parameter in parameters)
        returns = ", ".join(["Tensor"] * results)
        self._op = self._define(
            name, f"({self._declarations}) -> ({returns})", self._run, self._run_fake
        )
        self._defaults = [argument.default_value for argument in self._op._schema.arguments]
        _LIBRARY.impl(name, partial(self._run_autograd, derivatives), "Autograd", with_keyset=True)
        torch.library.register_vmap(self._op, partial(self._run_vmap, batching), lib=_LIBRARY)

    @abstractmethod
    def _run(self, *values: Any) -> Any: ...

    @abstractmethod
    def _fake_result(self, arguments: Arguments) -> Any:
        """Checks the arguments, and returns what ``_run`` would, with unset elements."""

    def _define(
        self, name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]
    ) -> Any:
        _LIBRARY.define(name + schema, tags=self._tags)
        # For every device, so that an unsupported one gets segbin's error and not the dispatcher's.
        _LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
        op = getattr(torch.ops.segbin, name).default
        torch.library.register_fake(op, fake, lib=_LIBRARY)
        return op

    def _fit(self, values: Sequence[Any]) -> list[Any]:
        fitted = []
        for i, parameter in enumerate(self._parameters):
            value = parameter.fit(self._name, values[i])
            if value is not values[i] and is_list(values[i]):  # It has no device of its own.
                value = value.to(_device_among(values))
            fitted.append(value)
        return fitted

    def _complete(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """The dispatcher leaves out the last arguments where they have their default values."""
        return (*values, *self._defaults[len(values) :])

    def _bind(self, values: Sequence[Any]) -> Arguments:
        return Arguments(**dict(zip(self._names, self._complete(values), strict=True)))

    def _run_autograd(self, derivatives: Derivatives | None, keys: Any, *values: Any) -> Any:
        return call_with_autograd(self._op, derivatives, keys, self._bind(values))

    def _run_vmap(
        self, batching: Batching | None, info: Any, axes: Sequence[int | None], *values: Any
    ) -> tuple[Any, int]:
        batch_axes = {self._names[i]: axis for i, axis in enumerate(axes) if axis is not None}
        return call_batched(self._op, batching, self._bind(values), batch_axes, info.batch_size)

    def _run_fake(self, *values: Any) -> Any:
        arguments = self._bind(values)
        _require_all_meta_or_none(self._name, arguments)
        return self._fake_result(arguments)

    def _placeholders(self, arguments: Arguments) -> list[Any]:
        """Arguments with which the library applies its rules but reads no element.

        Reading a symbolic size would fix it. So if there is one, all tensors are taken as empty and
        their sizes are left for the real call to check. So are the devices, always: planning for a
        GPU needs that GPU, and tracing must not.
        """
        values = list(vars(arguments).values())
        symbolic = any(
            isinstance(size, torch.SymInt)
            for value in values
            for size in (value.shape if isinstance(value, torch.Tensor) else [value])
        )
        for i, (parameter, value) in enumerate(zip(self._parameters, values, strict=True)):
            if isinstance(value, torch.Tensor):
                shape = [0] * value.ndim if symbolic else value.shape
                values[i] = _core.Placeholder(value.dtype, shape)
            elif symbolic and value is not None and parameter.type.startswith("SymInt"):
                values[i] = 1
        return values


class Operator(BaseOperator):
    """An operator with one result, which ``out`` can receive. It is called as ``_core.<name>`` is.

    Args:
        name: That of the function in ``_core``.
        parameters: That function's, up to ``out``.
        shape: Gives the result's shape from arguments that may be symbolic.
        accumulates: Whether ``accumulate`` follows ``out``.
        derivatives: Needed if any input may hold floats.
        batching: Without it, vmap makes one call for each sample.
        may_synchronise: Whether some arguments make the host wait for the GPU.
    """

    _results = 1

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        *,
        shape: Callable[[Arguments], Sequence[Any]],
        accumulates: bool = False,
        derivatives: Derivatives | None = None,
        batching: Batching | None = None,
        may_synchronise: bool = False,
    ) -> None:
        super().__init__(name, parameters, self._results, derivatives, batching, may_synchronise)
        self._kernel = getattr(_core, name)
        self._shape = shape
        self._accumulates = accumulates

        # Continuing from `out` has other bits than adding to it, so writing there is an operator.
        out_name = f"_{name}_out"
        out_schema = f"(Tensor(a!) out, bool accumulate, {self._declarations}) -> ()"
        self._out_op = self._define(out_name, out_schema, self._run_out, lambda *_: None)
        _LIBRARY.impl(out_name, self._run_out_autograd, "Autograd")

    def __call__(self, *values: Any) -> Any:
        count = len(self._parameters)
        fitted = self._fit(values)
        out = values[count]
        accumulate = self._accumulates and ACCUMULATE.fit(self._name, values[count + 1])
        if isinstance(out, torch.Tensor):
            self._out_op(out, accumulate, *fitted)
            return out
        if out is None and not accumulate:
            return self._op(*fitted)
        refuse_derivatives(self._name, fitted)
        return self._kernel(*values)

    def _call_kernel(self, values: Sequence[Any], out: Any = None, accumulate: bool = False) -> Any:
        destination = (out, accumulate) if self._accumulates else (out,)
        return self._kernel(*self._complete(values), *destination)

    def _run(self, *values: Any) -> Any:
        return self._call_kernel(values)

    def _fake_result(self, arguments: Arguments) -> Any:
        dtype = getattr(torch, self._call_kernel(self._placeholders(arguments)))
        return getattr(arguments, self._names[0]).new_empty(self._shape(arguments), dtype=dtype)

    def _run_out(self, out: torch.Tensor, accumulate: bool, *values: Any) -> None:
        self._call_kernel(values, out, accumulate)

    def _run_out_autograd(self, out: torch.Tensor, accumulate: bool, *values: Any) -> None:
        refuse_derivatives(self._name, (out, *values))
        _require_all_meta_or_none(self._name, Arguments(**vars(self._bind(values)), out=out))
        with torch._C._AutoDispatchBelowAutograd():
            self._out_op(out, accumulate, *values)


def _device_among(values: Sequence[Any]) -> torch.device:
    for value in values:
        if isinstance(value, torch.Tensor) and value.device.type != "cpu":
            return value.device
    return torch.device("cpu")


def _require_all_meta_or_none(operation: str, arguments: Arguments) -> None:
    """One meta tensor sends a real call to the fake kernel, past the library's check of devices."""
    tensors = {k: v for k, v in vars(arguments).items() if isinstance(v, torch.Tensor)}
    on_meta = [name for name, tensor in tensors.items() if tensor.device.type == "meta"]
    if 0 < len(on_meta) < len(tensors):
        raise ValueError(f"{operation}: {on_meta[0]} may be on meta only if every tensor is")
