"""Records a call on plain tensors for a backward pass, without torch's dispatcher.

``_core`` does the bookkeeping, from the descriptions that are built here once for each operator,
and reads their fields by name. It refers to a call's *values* by their *places*, which are indices
into a list of the parameters, the first result and any index, in that order. Of a tensor that is
not saved, it keeps only the dtype and the shape.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from segbin import _core
from segbin._shapes import Arguments
from segbin._table import EXTREMES, GAPS, INDEXED, Row
from segbin._torch_internals import AUTOGRAD, autograd_function
from segbin.torch._autograd import Derivatives, DerivativesFor, Outline, gradients

_APPLY = AUTOGRAD and autograd_function(_core.recorded_forward, _core.recorded_backward)


class _Signature(NamedTuple):
    """The parameters of a row's function in ``_core``.

    Attributes:
        size: The number of the row's parameters.
        arrays: A bit mask of the places of arrays and groupings.
        gaps: A bit mask of the places of ``skip_nan`` and ``mask``, which change what is saved.
        flag_at: The place of ``return_index``, if there is one.
        reduce_at: The place of ``reduce``, if there is one.
        no_destination: The values of ``out`` and ``accumulate`` that ask for a new result.
    """

    size: int
    arrays: int
    gaps: int
    flag_at: int | None
    reduce_at: int | None
    no_destination: tuple[Any, ...]


class _Reduction(NamedTuple):
    """The places of the arguments of a sum, a mean, an extreme or a weighted ``bincount``.

    Attributes:
        defaults: The places of the other parameters, and the values that they must have for
            ``_core`` to use its fast paths.
        backward: Takes the gradient, the ids, any index, the axis and the data's shape.
    """

    name: str
    data: int
    ids: int
    size: int
    axis: int
    out_of_range: int
    least_size: int | None
    fill: int | None
    is_fill_optional: bool
    defaults: list[tuple[int, Any]]
    backward: Callable[..., torch.Tensor | None]


class _Passes(NamedTuple):
    """The forward and backward passes of a row, for one reduction.

    Attributes:
        apply: The autograd function's ``apply``.
        general: The backward pass. It takes the context, the values and the results' gradients.
        needs_index: Whether the kernel is to give an index, even if the caller does not want it.
        inputs: The places of the tensors that the results can be differentiated for.
        saved: The place of each tensor to save, with that of any input that it is only for.
    """

    signature: _Signature
    kernel: Callable[..., Any]
    apply: Callable[..., Any]
    general: Callable[..., Any]
    needs_index: bool
    inputs: list[int]
    saved: list[tuple[int, int | None]]
    reduction: _Reduction | None


class Recorder:
    """Records the calls of one row. It needs ``AUTOGRAD``."""

    def __init__(self, row: Row, kernel: Any, derivatives_for: DerivativesFor) -> None:
        self._row, self._kernel = row, kernel
        places = {parameter.name: place for place, parameter in enumerate(row.parameters)}
        self._signature = _Signature(
            size=len(places),
            arrays=sum(1 << places[p.name] for p in row.parameters if p.holds_arrays),
            gaps=sum(1 << places[name] for name in GAPS if name in places and "skip_nan" in places),
            flag_at=places.get("return_index"),
            reduce_at=places.get("reduce"),
            no_destination=row.no_destination,
        )
        self._places = places | {"result": len(places)}
        if "return_index" in places:
            self._places["index"] = len(places) + 1
        self._passes: dict[str | None, _core.Passes] = {}
        for given in _core.REDUCTIONS if "reduce" in places else [None]:
            reduce = given or row.reduce
            if derivatives := derivatives_for(Arguments(reduce=reduce)):
                self._passes[given] = _core.Passes(self._describe(derivatives, reduce))

    def function(self, otherwise: Callable[..., Any]) -> Callable[..., Any]:
        """A function like the kernel. It calls ``otherwise`` for arguments that need converting."""
        return _core.make_recorder(self._signature, self._passes, otherwise)

    def takes(self, values: Sequence[Any]) -> bool:
        """Whether it can record these fitted values."""
        places = [place for place in range(len(values)) if self._signature.gaps >> place & 1]
        return all(values[place] is None or values[place] is False for place in places)

    def record(self, values: Sequence[Any]) -> Any:
        """Takes fitted values, and gives what the kernel does."""
        at = self._signature.reduce_at
        if passes := self._passes.get(None if at is None else values[at]):
            return passes.record(tuple(values))
        return self._kernel(*values, *self._row.no_destination)

    def _describe(self, derivatives: Derivatives, reduce: str | None) -> _Passes:
        places = self._places
        only_for = {name: places[user] for name, user in derivatives.only_for.items()}
        return _Passes(
            signature=self._signature,
            kernel=self._kernel,
            apply=_APPLY,
            general=partial(self._backward, derivatives, reduce),
            needs_index="return_index" in places and reduce in INDEXED,
            inputs=[places[name] for name in derivatives.inputs],
            saved=[(places[name], only_for.get(name)) for name in derivatives.saved],
            reduction=self._reduction(reduce),
        )

    def _reduction(self, reduce: str | None) -> _Reduction | None:
        row, places = self._row, self._places
        if row.name == "bincount":
            name, reduce, (data, ids, size) = "bincount", "sum", ("weights", "x", "length")
        elif "data" in places and reduce in ("sum", "mean", *EXTREMES):
            name, (data, ids, size) = reduce, ("data", "segment_ids", "num_segments")
        else:
            return None
        read = [data, ids, size, "axis", "out_of_range", "minlength", "fill", "reduce"]
        read += ["return_index"] if reduce in EXTREMES else []
        others = [p for p in row.parameters if p.name not in read]
        return _Reduction(
            name=name,
            data=places[data],
            ids=places[ids],
            size=places[size],
            axis=places["axis"],
            out_of_range=places["out_of_range"],
            least_size=places.get("minlength"),
            fill=places.get("fill"),
            is_fill_optional=any(p.name == "fill" and p.default is None for p in row.parameters),
            defaults=[(places[p.name], p.default) for p in others],
            backward=partial(_spread, reduce),
        )

    def _backward(
        self,
        derivatives: Derivatives,
        reduce: str | None,
        ctx: Any,
        values: Sequence[Any],
        grads: Sequence[Any],
    ) -> tuple[Any, ...]:
        needs = zip(derivatives.inputs, ctx.needs_input_grad[1:], strict=True)
        arguments = Arguments(needed={name for name, is_needed in needs if is_needed})
        if reduce:
            arguments.reduce = reduce
        for name, place in self._places.items():
            value = values[place]  # Fitted options hold lists, so a tuple stands for a tensor.
            setattr(arguments, name, Outline(*value) if type(value) is tuple else value)
        if arguments.result is None:
            arguments.result = Outline(grads[0].dtype, grads[0].shape)
        return None, *gradients(derivatives, arguments, grads)


def _spread(
    reduce: str, grad: torch.Tensor, ids: Any, index: Any, axis: Any, shape: Sequence[int]
) -> Any:
    """The gradient for the data, or None if it has too many elements for the kernel."""
    given, wanted = grad.numel(), math.prod(shape)
    if max(given, wanted) >= 2**31:
        return None
    if given < wanted:  # Each row is read several times, which is slow for one that is expanded.
        grad = grad.contiguous()
    return _core.segment_reduce_backward(grad, ids, None, reduce, index, "drop", axis, shape, None)
