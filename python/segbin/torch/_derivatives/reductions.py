"""The derivatives of each reduction by segment. A new reduction needs an entry in ``BY_NAME``."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from segbin._shapes import Arguments
from segbin._table import EXTREMES
from segbin.torch._autograd import Derivatives
from segbin.torch._derivatives import slopes
from segbin.torch._derivatives.segments import kept, pick, reduce, spread

_Formula = Callable[[Arguments, torch.Tensor], torch.Tensor]


def _for_data(backward: _Formula, forward: _Formula, saved: tuple[str, ...] = ()) -> Derivatives:
    """``backward`` takes the result's gradient, and ``forward`` the data's tangent.

    ``saved`` names those of ``data``, ``result`` and ``index`` whose elements they read.
    """
    return Derivatives(
        ("data",), ("segment_ids", *saved), lambda a, grad: (backward(a, grad),), forward
    )


def _only_kept(a: Arguments, values: torch.Tensor) -> Any:
    return values if (mask := kept(a)) is None else values.masked_fill(~mask, 0)


def _mean_backward(a: Arguments, grad: torch.Tensor) -> Any:
    grad = grad.to(torch.promote_types(grad.dtype, a.data.dtype))
    if (mask := kept(a)) is None:
        return spread(a, grad, "mean").to(a.data.dtype)
    counts = reduce(a, mask.expand(a.data.shape)).clamp(min=1)
    shares = (grad.double() / counts).to(grad.dtype)
    return spread(a, shares).masked_fill(~mask, 0).to(a.data.dtype)


def _by_slopes(find: Callable[[Arguments, torch.Tensor, torch.Tensor], Any]) -> Derivatives:
    """Derivatives from ``find``, a function in ``slopes``. Left-out elements get 0, never NaN."""

    def times_slopes(a: Arguments, values: torch.Tensor) -> Any:
        ones = torch.ones(a.result.shape, dtype=torch.float32, device=a.data.device)
        unused = _only_kept(a, spread(a, ones)) == 0
        found = find(a, a.data.double().masked_fill(unused, 0), ~unused)
        return (values.masked_fill(unused, 0) * found).masked_fill(unused, 0)

    return _for_data(
        lambda a, grad: times_slopes(a, spread(a, grad.double())).to(a.data.dtype),
        lambda a, tangent: reduce(a, times_slopes(a, tangent)).to(a.result.dtype),
        saved=("data",),
    )


_PICKED = _for_data(
    lambda a, grad: spread(a, grad, "max", a.index),
    lambda a, tangent: pick(a, tangent, a.index),
    saved=("index",),
)

BY_NAME: dict[str, Derivatives | None] = {
    "sum": _for_data(
        lambda a, grad: _only_kept(a, spread(a, grad.to(a.data.dtype))),
        lambda a, tangent: reduce(
            a, tangent, mask=kept(a), dtype=a.result.dtype, precise=a.precise, exact=a.exact
        ),
    ),
    "mean": _for_data(
        _mean_backward,
        lambda a, tangent: reduce(
            a, tangent, "mean", mask=kept(a), fill=0, dtype=a.result.dtype, exact=a.exact
        ),
    ),
    "prod": _by_slopes(slopes.of_product),
    "var": _by_slopes(slopes.of_variance),
    "std": _by_slopes(slopes.of_deviation),
    "logsumexp": _by_slopes(slopes.of_log_sum_exp),
    "median": _by_slopes(slopes.of_quantile),
    "quantile": _by_slopes(slopes.of_quantile),
    **dict.fromkeys(("max", "min", "first", "last"), _PICKED),
    **dict.fromkeys(("count", "argmax", "argmin", "any", "all")),
}


def derivatives_for(a: Arguments) -> Derivatives | None:
    """Also returns None for an unknown reduction, which the operator itself then reports."""
    found = BY_NAME.get(a.reduce)
    if found is None or found is _PICKED:
        return found
    # The data is saved only where it must be, as it can then no longer be changed in place.
    more = ["data"] if getattr(a, "skip_nan", False) else []
    more += ["mask"] if getattr(a, "mask", None) is not None else []
    return replace(found, saved=(*found.saved, *more)) if more else found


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
