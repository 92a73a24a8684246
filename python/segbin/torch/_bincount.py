"""The counting operators."""

from typing import Any

import torch

from segbin import _core
from segbin.torch._autograd import Derivatives
from segbin.torch._operator import Operator
from segbin.torch._parameters import (
    DTYPE,
    OUT_OF_RANGE,
    Arguments,
    flag,
    is_traced_integer,
    optional_integer,
    optional_tensor,
    size,
    tensor,
)
from segbin.torch._segment_sum import redirect_to_zero
from segbin.torch._take import take_bins, take_rows
from segbin.torch._vmap import Batching


def _bincount_shape(a: Arguments) -> tuple[Any, ...]:
    length = torch.library.get_ctx().new_dynamic_size() if a.length is None else a.length
    return (*a.x.shape[:-1], length)


def _bincount_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor]:
    kept = None if a.mask is None else a.mask != 0
    grad = grad.to(a.weights.dtype)
    padded, index = redirect_to_zero(grad, -1, a.result.shape[-1], a.x.long(), kept)
    return (take_bins(padded, index),)


def _bincount_forward(a: Arguments, tangent: torch.Tensor) -> Any:
    # Finding the length or checking the ids a second time would wait for a GPU again.
    return torch.ops.segbin.bincount(a.x, tangent, 0, a.result.shape[-1], a.mask, a.dtype, "drop")


bincount = Operator(
    "bincount",
    [
        tensor("x", "ids"),
        optional_tensor("weights"),
        size("minlength", "0"),
        size("length", "None"),
        optional_tensor("mask", "mask"),
        DTYPE,
        OUT_OF_RANGE,
    ],
    shape=_bincount_shape,
    accumulates=True,
    derivatives=Derivatives(("weights",), ("x", "mask"), _bincount_backward, _bincount_forward),
    batching=Batching(("x", "weights", "mask")),
    may_synchronise=True,
)


def _ignores_weights(a: Arguments) -> bool:
    return bool(a.binary_output or 0 in a.weights.shape)


def _dense_bincount_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor]:
    if _ignores_weights(a):
        return (grad.new_zeros(a.weights.shape),)
    values = a.input.long()
    # In the flat result, bin v + size of the row before is simply v bins before this row's start.
    row_starts = torch.arange(len(values) if values.ndim == 2 else 1, device=grad.device) * a.size
    positions = row_starts[:, None] + values
    kept = (values >= -a.size) & (values < a.size)
    padded, index = redirect_to_zero(grad.flatten(), 0, grad.numel(), positions, kept)
    return (take_rows(padded, index.flatten()).reshape(a.weights.shape),)


def _dense_bincount_forward(a: Arguments, tangent: torch.Tensor) -> Any:
    if _ignores_weights(a):
        return tangent.new_zeros(a.result.shape)
    return torch.ops.segbin.dense_bincount(a.input, a.size, tangent)


class _DenseBincount(Operator):
    def __call__(self, *values: Any) -> Any:
        """``size`` may be an array, and must then have ``input``'s dtype."""
        input, size, *rest = values
        if not torch.compiler.is_dynamo_compiling() and not is_traced_integer(size):
            dtype = self._parameters[0].fit(self._name, input).dtype
            size = _core.dense_bincount_size(dtype, size)
        return super().__call__(input, size, *rest)


dense_bincount = _DenseBincount(
    "dense_bincount",
    [
        tensor("input", "ids"),
        size("size"),
        optional_tensor("weights", "float32"),
        flag("binary_output"),
    ],
    shape=lambda a: (*a.input.shape[:-1], a.size),
    derivatives=Derivatives(
        ("weights",), ("input",), _dense_bincount_backward, _dense_bincount_forward
    ),
)

confusion_matrix = Operator(
    "confusion_matrix",
    [
        tensor("target", "ids"),
        tensor("prediction", "ids"),
        size("num_classes"),
        optional_integer("ignore"),
    ],
    shape=lambda a: (a.num_classes, a.num_classes),
    accumulates=True,
    may_synchronise=True,
)

byte_histogram = Operator(
    "byte_histogram",
    [tensor("data", "bytes"), optional_tensor("mask", "mask")],
    shape=lambda _: (256,),
    accumulates=True,
)
