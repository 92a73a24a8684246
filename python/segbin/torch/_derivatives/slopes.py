"""For each nonlinear reduction, the derivative of a segment's result for each of its elements.

Each function takes the call's arguments, its data in float64, and a mask of the elements that it
used. Unused elements are 0 in that data, and a function may return any finite value for them.
"""

from typing import Any

import torch

from segbin._shapes import Arguments
from segbin.torch._derivatives.segments import reduce, spread


def of_product(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    """Treats zeros separately, to avoid dividing by them. The result is exact to second order."""
    is_zero = used & (data == 0)
    nonzeros, zeros = data.masked_fill(data == 0, 1), data.masked_fill(~is_zero, 0)
    other_zeros = spread(a, reduce(a, is_zero.double())) - is_zero.double()
    # With exactly one other zero the slope is 0, but its own derivative is not. With two, both are.
    lone_zero = (spread(a, reduce(a, zeros)) - zeros).masked_fill(other_zeros != 1, 0)
    return spread(a, reduce(a, nonzeros, "prod")) / nonzeros * (lone_zero + (other_zeros == 0))


def _distances(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> tuple[Any, Any]:
    """Each element's distance from the mean, and 1 over each variance's divisor, or else 0."""
    means = reduce(a, data, "mean", mask=used, fill=0)
    divisors = reduce(a, used.double()) - a.ddof
    distances = (data - spread(a, means)).masked_fill(~used, 0)
    return distances, divisors.masked_fill(divisors <= 0, torch.inf).reciprocal()


def of_variance(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    distances, scales = _distances(a, data, used)
    return 2 * distances * spread(a, scales)


def of_deviation(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    """As in torch, the derivative is 0 where the standard deviation is 0."""
    distances, scales = _distances(a, data, used)
    variances = reduce(a, data, "var", mask=used, ddof=a.ddof, fill=0)
    is_flat = (variances == 0) | (scales == 0)
    factors = (scales * variances.masked_fill(is_flat, 1).rsqrt()).masked_fill(is_flat, 0)
    return distances * spread(a, factors)


def of_log_sum_exp(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    totals = reduce(a, data, "logsumexp", mask=used)
    totals = totals.masked_fill(totals == -torch.inf, 0)  # So that -inf gets 0, and not NaN.
    return (data - spread(a, totals)).masked_fill(~used, 0).exp()


def of_quantile(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    """The two elements around the quantile share its gradient. Of equal ones, the first is used."""
    data, q = data.detach(), 0.5 if a.q is None else a.q
    results = spread(a, reduce(a, data, "quantile", mask=used, q=q))
    lower = reduce(a, data, "argmax", mask=used & (data <= results))
    upper = reduce(a, data, "argmin", mask=used & (data >= results))
    share = (q * (reduce(a, used.double()) - 1)).frac()
    return spread(a, 1 - share, "max", lower) + spread(a, share, "max", upper)
