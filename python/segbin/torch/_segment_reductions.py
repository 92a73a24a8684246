from typing import Any

import torch

from segbin.torch._autograd import Derivatives
from segbin.torch._indexed import EXTREMES, RETURN_INDEX, IndexedOperator, pick_rows
from segbin.torch._operator import Operator
from segbin.torch._parameters import (
    FILL,
    OUT_OF_RANGE,
    REDUCE,
    Arguments,
    optional_tensor,
    size,
    tensor,
)
from segbin.torch._vmap import Batching

_ops = torch.ops.segbin
_SEGMENTS = (tensor("segment_ids", "ids"), size("num_segments"))


def _reduce(a: Arguments, data: torch.Tensor, reduce: str, index: Any = None) -> Any:
    """The reduction as a linear function of ``data``: with no fill, and at a given index."""
    if reduce in EXTREMES:
        return pick_rows(data, index)
    reduction = _ops.segment_mean if reduce == "mean" else _ops.segment_sum
    return reduction(data, a.segment_ids, a.num_segments, out_of_range=a.out_of_range)


def _spread(a: Arguments, grad: torch.Tensor, reduce: str, index: Any = None) -> Any:
    """The transpose of ``_reduce``."""
    return _ops.segment_reduce_backward(
        grad, a.segment_ids, a.num_segments, reduce, index, a.out_of_range
    )


def _reduced_shape(a: Arguments) -> tuple[Any, ...]:
    return (a.num_segments, *a.data.shape[1:])


segment_mean = Operator(
    "segment_mean",
    [tensor("data", "float"), *_SEGMENTS, FILL, OUT_OF_RANGE],
    shape=_reduced_shape,
    derivatives=Derivatives(
        inputs=("data",),
        saved=("segment_ids",),
        backward=lambda a, grad: (_spread(a, grad, "mean"),),
        forward=lambda a, tangent: _reduce(a, tangent, "mean"),
    ),
    batching=Batching(("data",), axis=1),
)


def _extreme(reduce: str) -> IndexedOperator:
    return IndexedOperator(
        f"segment_{reduce}",
        [tensor("data"), *_SEGMENTS, FILL, RETURN_INDEX, OUT_OF_RANGE],
        finds_extreme=lambda a: True,
        shape=_reduced_shape,
        derivatives=Derivatives(
            inputs=("data",),
            saved=("segment_ids", "index"),
            backward=lambda a, grad, _: (_spread(a, grad, reduce, a.index),),
            forward=lambda a, tangent: (pick_rows(tangent, a.index), None),
            results=("result", "index"),
        ),
        batching=Batching(("data",), axis=1),
    )


segment_max = _extreme("max")
segment_min = _extreme("min")

segment_reduce_backward = Operator(
    "segment_reduce_backward",
    [tensor("grad", "float"), *_SEGMENTS, REDUCE, optional_tensor("index", "ids"), OUT_OF_RANGE],
    shape=lambda a: (a.segment_ids.shape[0], *a.grad.shape[1:]),
    derivatives=Derivatives(
        inputs=("grad",),
        saved=("segment_ids", "index"),
        backward=lambda a, grad: (_reduce(a, grad, a.reduce, a.index),),
        forward=lambda a, tangent: _spread(a, tangent, a.reduce, a.index),
    ),
    batching=Batching(("grad", "index"), axis=1),
)


def _softmax_gradient(a: Arguments, grad: torch.Tensor, y: torch.Tensor) -> Any:
    """The softmax's Jacobian is symmetric, so this serves both modes."""
    return _ops.segment_softmax_backward(grad, y, a.segment_ids, a.num_segments, a.out_of_range)


segment_softmax = Operator(
    "segment_softmax",
    [tensor("data", "float"), *_SEGMENTS, OUT_OF_RANGE],
    shape=lambda a: a.data.shape,
    derivatives=Derivatives(
        inputs=("data",),
        saved=("segment_ids", "result"),
        backward=lambda a, grad: (_softmax_gradient(a, grad, a.result),),
        forward=lambda a, tangent: _softmax_gradient(a, tangent, a.result),
    ),
    batching=Batching(("data",), axis=1),
)


def _totals(a: Arguments, values: torch.Tensor) -> Any:
    """For each row, the sum over its segment."""
    return _spread(a, _reduce(a, values, "sum"), "sum")


def _centred_grad(a: Arguments) -> Any:
    """What the softmax's gradient multiplies ``y`` by, which is zero in a dropped row."""
    is_kept = _totals(a, torch.ones_like(a.y)) > 0
    return torch.where(is_kept, a.grad - _totals(a, a.grad * a.y), 0)


def _second_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    for_y = grad * _centred_grad(a) - a.grad * _totals(a, grad * a.y)
    return _softmax_gradient(a, grad, a.y), for_y


def _second_forward(a: Arguments, grad_tangent: torch.Tensor, y_tangent: torch.Tensor) -> Any:
    from_y = y_tangent * _centred_grad(a) - a.y * _totals(a, a.grad * y_tangent)
    return _softmax_gradient(a, grad_tangent, a.y) + from_y


segment_softmax_backward = Operator(
    "segment_softmax_backward",
    [tensor("grad", "float"), tensor("y", "float"), *_SEGMENTS, OUT_OF_RANGE],
    shape=lambda a: a.y.shape,
    derivatives=Derivatives(
        ("grad", "y"), ("grad", "y", "segment_ids"), _second_backward, _second_forward
    ),
    batching=Batching(("grad", "y"), axis=1),
)
