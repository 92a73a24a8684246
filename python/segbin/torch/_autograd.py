"""Records the operators for autograd.

``torch.library.register_autograd`` is not enough: with it ``torch.func.grad`` fails, and forward
mode silently takes the derivative to be zero. The kernel here acts as those of torch's own
operators do, on one level of a stack of transforms at a time. That takes private names of torch.
Without them the public way is used, and what it would get wrong is refused.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.autograd import forward_ad

from segbin import _torch_internals
from segbin._refusal import refusal
from segbin._shapes import Arguments
from segbin._torch_internals import AUTOGRAD
from segbin.torch._schema import LIBRARY


@dataclass(frozen=True)
class Derivatives:
    """An operator's derivatives, written in differentiable operators so that they have their own.

    Both formulas first take the call's arguments, with its first ``result`` and any ``index`` as
    two more. Of the tensors that ``saved`` does not name, only the ``dtype`` and ``shape`` remain.

    Attributes:
        inputs: The tensors that the result can be differentiated for.
        saved: The tensors whose elements the formulas read.
        backward: Takes the gradient of each result but an index, and returns one for each of
            ``inputs``.
        forward: Takes a tangent for each of ``inputs``, and returns the result's.
        only_for: Maps a saved tensor to the one input whose gradient needs it. Where that gradient
            is not among the arguments' ``needed`` ones, the tensor is not saved for ``backward``.
    """

    inputs: tuple[str, ...]
    saved: tuple[str, ...]
    backward: Callable[..., Sequence[torch.Tensor | None]]
    forward: Callable[..., Any]
    only_for: Mapping[str, str] = field(default_factory=dict)


DerivativesFor: TypeAlias = Callable[[Arguments], Derivatives | None]
"""Gives those of a call, or None if its results are constant."""


class Outline(NamedTuple):
    """What remains of a tensor that is not saved."""

    dtype: torch.dtype
    shape: Sequence[int]


def _save(
    ctx: Any, derivatives: Derivatives, arguments: Arguments, results: Any, needed: set[str]
) -> list[Any]:
    """Returns the tensors that forward mode would need."""
    values = vars(arguments) | {"needed": needed, "result": results}
    ctx.has_index = "return_index" in values
    if ctx.has_index:
        values["result"], values["index"] = results
    elif isinstance(results, tuple):
        values["result"] = results[0]
    tensors = {name: value for name, value in values.items() if isinstance(value, torch.Tensor)}
    ctx.derivatives = derivatives
    ctx.unsaved = values | {name: Outline(t.dtype, t.shape) for name, t in tensors.items()}
    saved = [tensors.get(name) for name in derivatives.saved]
    for_backward = saved
    if derivatives.only_for:
        unused = {name for name, user in derivatives.only_for.items() if user not in needed}
        for_backward = [None if name in unused else tensors.get(name) for name in derivatives.saved]
    ctx.save_for_backward(*for_backward)
    _torch_internals.spare_gradients_of_integers(ctx)
    return saved


def _restore(ctx: Any, saved: Iterable[torch.Tensor | None]) -> Arguments:
    pairs = zip(ctx.derivatives.saved, saved, strict=True)
    return Arguments(**ctx.unsaved | {name: value for name, value in pairs if value is not None})


def gradients(derivatives: Derivatives, arguments: Arguments, grads: Iterable[Any]) -> Any:
    dense = [g if g is None or g.layout == torch.strided else g.to_dense() for g in grads]
    return derivatives.backward(arguments, *dense)


def _gradients(ctx: Any, *grads: Any) -> Any:
    arguments = _restore(ctx, ctx.saved_tensors)
    return gradients(ctx.derivatives, arguments, grads[:1] if ctx.has_index else grads)


def _unpack(tensor: torch.Tensor) -> forward_ad.UnpackedDualTensor:
    # There is only ever level 0, and a compiler enters it without telling forward_ad.
    dual: forward_ad.UnpackedDualTensor = forward_ad.unpack_dual(tensor, level=0)
    return dual


class Segbin(AUTOGRAD.function if AUTOGRAD else object):  # type: ignore[misc]
    """Shows in a graph as ``SegbinBackward``."""

    @staticmethod
    def forward(ctx: Any, recorded: tuple[Any, ...], *inputs: torch.Tensor) -> Any:
        derivatives, arguments, compute = recorded
        results = compute()
        needs = ctx.needs_input_grad
        needed = {name for i, name in enumerate(derivatives.inputs, 1) if needs[i]}
        ctx.save_for_forward(*_save(ctx, derivatives, arguments, results, needed))
        return results

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return (None, *_gradients(ctx, *grads))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        # Left off, forward mode would make the second derivative of a nested jvp zero.
        with AUTOGRAD.set_forward_mode(True):
            primals = [t if t is None else _unpack(t).primal for t in ctx.saved_tensors]
            tangent = ctx.derivatives.forward(_restore(ctx, primals), *tangents[1:])
        return (tangent, None) if ctx.has_index else tangent


def _holds_floats(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def _record(
    derivatives_for: DerivativesFor, arguments: Arguments, compute: Callable[[], Any]
) -> Any:
    """Gives ``compute()``, with its derivatives."""
    derivatives = derivatives_for(arguments)
    inputs = [getattr(arguments, name) for name in derivatives.inputs] if derivatives else []
    if not any(map(_holds_floats, inputs)):
        return compute()
    return Segbin.apply((derivatives, arguments, compute), *inputs)


def register(
    op: Any,
    derivatives_for: DerivativesFor,
    bind: Callable[[Sequence[Any]], Arguments],
    names: Sequence[str],
) -> None:
    """``bind`` takes the items of the schema, whose ``names`` these are."""
    if AUTOGRAD is None:
        return _register_publicly(op, derivatives_for, bind, names)

    def below(keys: Any, items: Sequence[Any], reverse_mode: bool, forward_mode: bool) -> Any:
        # torch has turned both modes off, but an enclosing transform still needs them.
        with (
            torch.set_grad_enabled(reverse_mode),
            AUTOGRAD.set_forward_mode(forward_mode),
            AUTOGRAD.below(),
        ):
            return op.redispatch(keys & AUTOGRAD.keys_below, *items)

    def kernel(keys: Any, *items: Any) -> Any:
        modes = torch.is_grad_enabled(), AUTOGRAD.is_forward_mode_enabled()
        with AUTOGRAD.allow_single_level():
            return _record(derivatives_for, bind(items), partial(below, keys, items, *modes))

    LIBRARY.impl(op, kernel, "Autograd", with_keyset=True)
    return None


def _register_publicly(
    op: Any,
    derivatives_for: DerivativesFor,
    bind: Callable[[Sequence[Any]], Arguments],
    names: Sequence[str],
) -> None:
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        arguments = bind(inputs)
        if derivatives := derivatives_for(arguments):
            pairs = zip(names, ctx.needs_input_grad, strict=False)
            _save(ctx, derivatives, arguments, output, {name for name, needs in pairs if needs})

    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        found = dict(zip(ctx.derivatives.inputs, _gradients(ctx, *grads), strict=True))
        return tuple(found.get(name) for name in names[: len(ctx.needs_input_grad)])

    torch.library.register_autograd(op, backward, setup_context=setup_context, lib=LIBRARY)


def register_refusal(out_op: Any, operation: str) -> None:
    """For an operator that writes to ``out``."""

    def kernel(*items: Any) -> None:
        refuse_derivatives(operation, items)
        with AUTOGRAD.below():
            out_op(*items)

    if AUTOGRAD is not None:
        LIBRARY.impl(out_op, kernel, "Autograd")


def _has_tangent(value: Any) -> bool:
    return _torch_internals.forward_level() >= 0 and _unpack(value).tangent is not None


def refuse_derivatives(operation: str, values: Iterable[Any]) -> None:
    """Raises if writing to ``out`` would lose a gradient or a tangent."""
    for value in filter(_holds_floats, values):
        if _torch_internals.carries_derivative(value):
            problem = (
                "and accumulate cannot be used where a gradient is needed; "
                "leave them out, or call this under torch.no_grad()"
            )
            raise refusal(ValueError, operation, "out", problem)


def refuse_lost_writes(operation: str, values: Iterable[Any]) -> None:
    """Does what ``register_refusal`` would have, where it could not."""
    if AUTOGRAD is None and not torch.compiler.is_dynamo_compiling():
        refuse_derivatives(operation, values)


def refuse_lost_tangents(operation: str, values: Iterable[Any]) -> None:
    if AUTOGRAD is None and any(map(_has_tangent, filter(_holds_floats, values))):
        problem = f"forward mode is not available with torch {torch.__version__}"
        raise refusal(NotImplementedError, operation, None, problem)
