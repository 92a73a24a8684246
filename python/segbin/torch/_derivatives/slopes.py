"""For the reductions that are not linear: the derivative of each element's result for it.

Each function takes the arguments of the call, its data in float64, and which elements it used. The
others are 0 in that data, and what the function gives for them does not matter if it is finite.
"""

from typing import Any

import torch

from segbin._shapes import Arguments
from segbin.torch._derivatives.segments import reduce, spread


def of_product(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    """Zeros are kept apart, so that nothing is divided by one. That is exact to second order."""
    is_zero = used & (data == 0)
    nonzeros, zeros = data.masked_fill(data == 0, 1), data.masked_fill(~is_zero, 0)
    other_zeros = spread(a, reduce(a, is_zero.double())) - is_zero.double()
    # One other zero is a factor that has a derivative. With two, that is zero as well.
    lone_zero = (spread(a, reduce(a, zeros)) - zeros).masked_fill(other_zeros != 1, 0)
    return spread(a, reduce(a, nonzeros, "prod")) / nonzeros * (lone_zero + (other_zeros == 0))


def _distances(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> tuple[Any, Any]:
    """Each element's from the mean, and the reciprocal of each variance's divisor, or else 0."""
    means = reduce(a, data, "mean", mask=used, fill=0)
    divisors = reduce(a, used.double()) - a.ddof
    distances = (data - spread(a, means)).masked_fill(~used, 0)
    return distances, divisors.masked_fill(divisors <= 0, torch.inf).reciprocal()


def of_variance(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    distances, scales = _distances(a, data, used)
    return 2 * distances * spread(a, scales)


def of_deviation(a: Arguments, data: torch.Tensor, used: torch.Tensor) -> Any:
    """It is 0 where the deviation is, as in torch."""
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
    """It lies between two elements, which share it. Of equal ones the first is taken."""
    data, q = data.detach(), 0.5 if a.q is None else a.q
    results = spread(a, reduce(a, data, "quantile", mask=used, q=q))
    lower = reduce(a, data, "argmax", mask=used & (data <= results))
    upper = reduce(a, data, "argmin", mask=used & (data >= results))
    share = (q * (reduce(a, used.double()) - 1)).frac()
    return spread(a, 1 - share, "max", lower) + spread(a, share, "max", upper)
