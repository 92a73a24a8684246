"""Registers the operators' derivatives with autograd.

``torch.library.register_autograd`` is not enough: with it ``torch.func.grad`` fails, and forward
mode silently takes the derivative to be zero. The kernel here behaves like those of torch's own
operators, and handles one level of nested transforms at a time. That needs private names of torch.
If they are missing, ``register_autograd`` is used, and the cases that it gets wrong raise an error.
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
    """An operator's derivatives. They use differentiable operators, so higher orders work too.

    The first parameter of both formulas holds the call's arguments, along with its first ``result``
    and any ``index``. A tensor that ``saved`` does not name keeps only its ``dtype`` and ``shape``.

    Attributes:
        inputs: The tensors that the result can be differentiated for.
        saved: The tensors whose elements the formulas read.
        backward: Takes the gradient of each result except an index, and returns a gradient for each
            of ``inputs``.
        forward: Takes a tangent for each of ``inputs``, and returns the result's tangent.
        only_for: Maps a saved tensor to the only input whose gradient needs it. If that gradient is
            not needed, the tensor is not saved for ``backward``.
    """

    inputs: tuple[str, ...]
    saved: tuple[str, ...]
    backward: Callable[..., Sequence[torch.Tensor | None]]
    forward: Callable[..., Any]
    only_for: Mapping[str, str] = field(default_factory=dict)


DerivativesFor: TypeAlias = Callable[[Arguments], Derivatives | None]
"""Returns the derivatives of a call, or None if its results have none."""


class Outline(NamedTuple):
    """What remains of a tensor that is not saved."""

    dtype: torch.dtype
    shape: Sequence[int]


def _save(
    ctx: Any, derivatives: Derivatives, arguments: Arguments, results: Any, needed: set[str]
) -> list[Any]:
    """Saves what the backward pass needs on ``ctx``, and returns the tensors for forward mode."""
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
    """Returns ``compute()``, recorded for autograd if it has derivatives."""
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
    """Registers an operator's derivatives.

    ``names`` are the parameters of its schema, and ``bind`` turns their values into ``Arguments``.
    """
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
    """Makes an operator that writes to ``out`` raise where a derivative is needed."""

    def kernel(*items: Any) -> None:
        refuse_derivatives(operation, items)
        with AUTOGRAD.below():
            out_op(*items)

    if AUTOGRAD is not None:
        LIBRARY.impl(out_op, kernel, "Autograd")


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
    """Makes the check of ``register_refusal`` on a torch that lacks the private names for it."""
    if AUTOGRAD is None and not torch.compiler.is_dynamo_compiling():
        refuse_derivatives(operation, values)


def refuse_lost_tangents(operation: str, values: Iterable[Any]) -> None:
    if AUTOGRAD is None and any(map(_torch_internals.has_tangent, filter(_holds_floats, values))):
        problem = f"forward mode is not available with torch {torch.__version__}"
        raise refusal(NotImplementedError, operation, None, problem)
