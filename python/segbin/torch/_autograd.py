"""The operators' kernel for torch's Autograd dispatch key.

``torch.library.register_autograd`` is not enough: with it ``torch.func.grad`` fails, and forward
mode silently takes the derivative to be zero. This kernel acts as those of torch's own operators
do, on one level of a stack of transforms at a time.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

from segbin.torch._parameters import Arguments


@dataclass(frozen=True)
class Derivatives:
    """An operator's derivatives, written in differentiable operators so that they have their own.

    Both formulas first take the call's arguments, with its ``result`` as one more. Of the tensors
    that ``saved`` does not name, only the ``dtype`` and ``shape`` remain.

    Attributes:
        inputs: The tensors that the result can be differentiated for.
        saved: The tensors whose elements the formulas read.
        backward: Takes each result's gradient, and returns one for each of ``inputs``.
        forward: Takes a tangent for each of ``inputs``, and returns the result's.
        results: The names under which the formulas find the results, if ``result`` is not to hold
            them all.
        only_for: Maps a saved tensor to the one input whose gradient needs it. Where that gradient
            is not among the arguments' ``needed`` ones, the tensor is not saved for ``backward``.
    """

    inputs: tuple[str, ...]
    saved: tuple[str, ...]
    backward: Callable[..., Sequence[torch.Tensor | None]]
    forward: Callable[..., Any]
    results: tuple[str, ...] = ()
    only_for: Mapping[str, str] = field(default_factory=dict)


class _Unsaved(NamedTuple):
    dtype: torch.dtype
    shape: torch.Size


def _without_elements(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_without_elements, value))
    return _Unsaved(value.dtype, value.shape) if isinstance(value, torch.Tensor) else value


class Segbin(_SingleLevelFunction):
    """Shows in a graph as ``SegbinBackward``."""

    @staticmethod
    def forward(ctx: Any, call: "_Call", *inputs: torch.Tensor) -> Any:
        # torch has turned both modes off, but an enclosing transform still needs them.
        with torch.set_grad_enabled(call.reverse_mode), _set_fwd_grad_enabled(call.forward_mode):
            result = _below_autograd(call.op, call.keys, call.arguments)
        values = {**vars(call.arguments), "result": result}
        derivatives = ctx.derivatives = call.derivatives
        if derivatives.results:
            values.update(zip(derivatives.results, result, strict=True))
        needed = values["needed"] = set(compress(derivatives.inputs, ctx.needs_input_grad[1:]))
        unused = {name for name, user in derivatives.only_for.items() if user not in needed}
        ctx.save_for_backward(
            *(None if name in unused else values[name] for name in derivatives.saved)
        )
        ctx.save_for_forward(*(values[name] for name in derivatives.saved))
        ctx._materialize_non_diff_grads = False  # An index needs no array of zeros for a gradient.
        ctx.unsaved = {name: _without_elements(value) for name, value in values.items()}
        return result

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return (None, *ctx.derivatives.backward(_restore(ctx, ctx.saved_tensors), *grads))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        # Left off, forward mode would make the second derivative of a nested jvp zero.
        with _set_fwd_grad_enabled(True):
            primals = [t if t is None else _unpack(t).primal for t in ctx.saved_tensors]
            return ctx.derivatives.forward(_restore(ctx, primals), *tangents[1:])


@dataclass(frozen=True)
class _Call:
    op: Any
    derivatives: Derivatives
    keys: Any
    arguments: Arguments
    reverse_mode: bool
    forward_mode: bool


def _unpack(tensor: torch.Tensor) -> forward_ad.UnpackedDualTensor:
    # There is only ever level 0, and a compiler enters it without telling forward_ad.
    dual: forward_ad.UnpackedDualTensor = forward_ad.unpack_dual(tensor, level=0)
    return dual


def _restore(ctx: Any, saved: Iterable[torch.Tensor | None]) -> Arguments:
    pairs = zip(ctx.derivatives.saved, saved, strict=True)
    return Arguments(**ctx.unsaved | {name: value for name, value in pairs if value is not None})


def _below_autograd(op: Any, keys: Any, arguments: Arguments) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keys & torch._C._after_autograd_keyset, *vars(arguments).values())


def _holds_floats(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def call_with_autograd(
    op: Any, derivatives: Derivatives | None, keys: Any, arguments: Arguments
) -> Any:
    inputs = [getattr(arguments, name) for name in derivatives.inputs] if derivatives else []
    if derivatives is None or not any(map(_holds_floats, inputs)):
        return _below_autograd(op, keys, arguments)
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    with enable_single_level_autograd_function():
        call = _Call(op, derivatives, keys, arguments, *modes)
        return Segbin.apply(call, *inputs)  # type: ignore[attr-defined]


def refuse_derivatives(operation: str, values: Iterable[Any]) -> None:
    """Raises if writing to ``out`` would lose a gradient or a tangent."""
    for value in filter(_holds_floats, values):
        has_tangent = forward_ad._current_level >= 0 and _unpack(value).tangent is not None
        if has_tangent or (value.requires_grad and torch.is_grad_enabled()):
            raise ValueError(
                f"{operation}: out and accumulate cannot be used where a gradient is needed; "
                "leave them out, or call this under torch.no_grad()"
            )
