"""The derivatives of each reduction by segment. A new reduction needs an entry in ``BY_NAME``."""

from collections.abc import Callable
from typing import Any

import torch

from segbin._shapes import Arguments
from segbin._table import EXTREMES
from segbin.torch._autograd import Derivatives
from segbin.torch._derivatives.segments import pick, reduce, spread

_Formula = Callable[[Arguments, torch.Tensor], torch.Tensor]


def _for_data(backward: _Formula, forward: _Formula, saved: tuple[str, ...] = ()) -> Derivatives:
    """``backward`` takes the result's gradient, and ``forward`` the data's tangent.

    ``saved`` names those of ``data``, ``result`` and ``index`` whose elements they read.
    """
    return Derivatives(
        ("data",), ("segment_ids", *saved), lambda a, grad: (backward(a, grad),), forward
    )


def _mean_backward(a: Arguments, grad: torch.Tensor) -> Any:
    wide = torch.promote_types(grad.dtype, a.data.dtype)
    return spread(a, grad.to(wide), "mean").to(a.data.dtype)


def _products_of_others(a: Arguments) -> Any:
    """Zeros are kept apart, so that nothing is divided by one. That is exact to second order."""
    data = a.data.double()
    is_zero = data == 0
    nonzeros, zeros = data.masked_fill(is_zero, 1), data.masked_fill(~is_zero, 0)
    other_zeros = spread(a, reduce(a, is_zero.double())) - is_zero.double()
    # One other zero is a factor that has a derivative. With two, that is zero as well.
    lone_zero = (spread(a, reduce(a, zeros)) - zeros).masked_fill(other_zeros != 1, 0)
    return spread(a, reduce(a, nonzeros, "prod")) / nonzeros * (lone_zero + (other_zeros == 0))


_EXTREME = _for_data(
    lambda a, grad: spread(a, grad, a.reduce, a.index),
    lambda a, tangent: pick(a, tangent, a.index),
    saved=("index",),
)

BY_NAME: dict[str, Derivatives | None] = {
    "sum": _for_data(
        lambda a, grad: spread(a, grad.to(a.data.dtype)),
        lambda a, tangent: reduce(a, tangent, dtype=a.result.dtype, precise=a.precise),
    ),
    "prod": _for_data(
        lambda a, grad: (spread(a, grad.double()) * _products_of_others(a)).to(a.data.dtype),
        lambda a, tangent: reduce(a, tangent * _products_of_others(a)).to(a.result.dtype),
        saved=("data",),
    ),
    "mean": _for_data(
        _mean_backward, lambda a, tangent: reduce(a, tangent, "mean", fill=0, dtype=a.result.dtype)
    ),
    "max": _EXTREME,
    "min": _EXTREME,
    "count": None,
    "argmax": None,
    "argmin": None,
}


def _spread_backward(a: Arguments, grad: torch.Tensor) -> tuple[torch.Tensor]:
    if a.reduce in EXTREMES:
        return (pick(a, grad, a.index),)
    return (reduce(a, grad, a.reduce, fill=0 if a.reduce == "mean" else None),)


SPREAD = Derivatives(
    inputs=("grad",),
    saved=("segment_ids", "index"),
    backward=_spread_backward,
    forward=lambda a, tangent: spread(a, tangent, a.reduce, a.index),
)
