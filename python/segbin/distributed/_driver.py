"""Any operator over a process group: a partial result on each rank, merged and finished."""

import math
from dataclasses import replace
from typing import Any

import torch
import torch.distributed as dist

import segbin
from segbin import _pieces
from segbin._arrays import ListKind, as_numpy
from segbin._pieces import Piecewise
from segbin._refusal import refusal
from segbin.distributed import _gradient, _merging
from segbin.distributed._agreement import agreement

_MAY_BE_ANY_ARRAY = ("segment_ids", "mask")


def results(
    function: str,
    *,
    group: "dist.ProcessGroup | None",
    out: torch.Tensor | None,
    **arguments: Any,
) -> tuple[torch.Tensor, ...]:
    """Runs a call with all its arguments. The ranks' inputs join along the first reduced axis."""
    if dist.get_rank(group) < 0:
        raise refusal(ValueError, function, None, "this process is not a member of group")
    outputs = {"out": out} | {k: arguments.pop(k) for k in ["accumulate"] if k in arguments}
    with agreement(function, group) as terms:
        arguments = _pieces.converted(function, arguments, _as_array)
        call = _fitted(_pieces.plan(function, arguments, wide=True), arguments, outputs)
        piece = {name: arguments[name] for name in call.inputs}
        shape = tuple(piece[call.first].shape)
        if has_gradient := _gradient.is_needed(call, piece):
            sums = _gradient.local_sums(call, arguments)
        if has_gradient and not call.is_exact:
            # The local sums have left the NaNs out already, and are all that is merged.
            call = replace(call, options=call.options | {"skip_nan": False})
            partial = [sums.detach()]
        else:
            with torch.no_grad():
                partial = call.partial_of(piece, (0,) * len(shape))
        terms.slots = partial[0].shape[call.slot_axis]
        terms.form = _form(call, shape, has_gradient)
    if has_gradient:
        return (_gradient.Total.apply(sums, partial, call, terms.slots, group),)
    if call.keeps_positions:
        first = _merging.first_position(math.prod(shape[axis] for axis in call.reduced), group)
        call.move_positions(partial, lambda positions: positions + first)
    total = _merging.merged(call, partial, terms.slots, group)
    if out is not None and outputs.get("accumulate"):
        if call.is_exact:
            return (call.finish(total, 0, out, accumulate=True),)
        # For a sum, the first field is the unrounded result, and the only other is a count.
        call.merge(total, [out.to(total[0].dtype), *map(torch.zeros_like, total[1:])])
    return tuple(call.finish(total, which, out) for which in range(len(call.dtypes)))


def _as_array(function: str, name: str, value: Any, kind: ListKind) -> Any:
    if not isinstance(value, torch.Tensor):
        if name in _MAY_BE_ANY_ARRAY:
            return as_numpy(function, name, value, kind)
        raise refusal(TypeError, function, name, f"must be a tensor, got {type(value).__name__}")
    if not value.is_cpu:
        problem = f"must be on the CPU in segbin.distributed, got {value.device}"
        raise refusal(ValueError, function, name, problem)
    return value


def _fitted(call: Piecewise, arguments: dict[str, Any], outputs: dict[str, Any]) -> Piecewise:
    """Takes the dtype and the number of slots from ``out``, which a call on no elements checks."""
    out = outputs["out"]
    if out is not None:
        out = _as_array(call.function, "out", out, "any")
        outputs = outputs | {"out": torch.zeros_like(out, requires_grad=out.requires_grad)}
    elif outputs.get("accumulate", False) is False:
        return call
    box = [slice(0 if axis in call.reduced else None) for axis in call.inputs[call.first]]
    nothing = {n: arguments[n][call.for_input(n, box, slice(None))] for n in call.inputs}
    model = getattr(segbin, call.function)(**arguments | nothing | outputs)
    if out is None:
        return call
    slots = (model.shape[call.slot_axis],)
    return replace(call, slots=slots, is_open=False, dtypes=(model.dtype,))


def _form(call: Piecewise, shape: tuple[int, ...], has_gradient: bool) -> str:
    """Describes everything that must be the same for the partial results of two ranks to merge."""
    result_shape = call.for_result(shape, ["any"] if call.is_open else call.slots)
    names = [*call.options.get("reduce", ()), *call.inputs.keys() & {"weights"}]
    names += [f"{key}={call.options[key]}" for key in ("skip_nan", "ddof") if call.options.get(key)]
    dtypes = ", ".join(map(str, call.dtypes))
    fields = ", ".join(map(str, call.field_dtypes))
    return ", ".join(
        [
            *names,
            f"shape {result_shape}",
            f"{dtypes} from {fields}",
            f"requires_grad={has_gradient}",
        ]
    )
