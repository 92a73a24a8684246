"""Reductions by an index in any order, along any axis."""

from torch import Tensor

from segbin.torch_scatter import _shortcuts
from segbin.torch_scatter._groups import by_index, refuse
from segbin.torch_scatter._reductions import extreme_values, extremes, means, products, sums


def _reduce(
    function: str,
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    reduce: str,
) -> Tensor:
    result = _shortcuts.by_index(src, index, dim, dim_size, reduce) if out is None else None
    if result is not None:
        return result
    groups = by_index(function, src, index, dim, out, dim_size)
    if reduce in ("sum", "add"):
        return sums(src, groups, out)
    if reduce == "mean":
        return means(src, groups, out, "floor")
    if reduce == "mul":
        return products(src, groups, out)
    if reduce not in ("min", "max"):
        refuse(function, "reduce", f"must be sum, add, mul, mean, min or max, got '{reduce}'")
    return extreme_values(src, groups, out, reduce)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the elements of ``src`` that share an id, along the axis ``dim``.

    Args:
        src: The values.
        index: The group of each element, in any order. If it has one axis, that axis lies along
            ``dim``. Otherwise its axes match the leading axes of ``src``, and it is broadcast.
        dim: The axis to reduce.
        out: A tensor to write the result to. Its existing values take part in the reduction.
        dim_size: The number of groups, unless ``out`` gives it. The default is the largest id plus
            one.
        reduce: ``"sum"`` or its synonym ``"add"``, ``"mul"``, ``"mean"``, ``"min"`` or ``"max"``.

    Returns:
        A tensor of ``src``'s dtype with an entry for each group along ``dim``. An empty group gives
        0, or 1 for ``"mul"``.
    """
    return _reduce("scatter", src, index, dim, out, dim_size, reduce)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Return the sum of each group. ``scatter`` describes the arguments."""
    return _reduce("scatter_sum", src, index, dim, out, dim_size, "sum")


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Return the sum of each group. This is the same as ``scatter_sum``."""
    return _reduce("scatter_add", src, index, dim, out, dim_size, "sum")


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Return the product of each group. ``scatter`` describes the arguments.

    An empty group gives 1. As in torch_scatter, it gives 0 if ``src`` has no elements at all.
    """
    return _reduce("scatter_mul", src, index, dim, out, dim_size, "mul")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Return the mean of each group. ``scatter`` describes the arguments.

    The mean of integers is rounded down. A value of ``out`` is added to the sum but not counted.
    """
    return _reduce("scatter_mean", src, index, dim, out, dim_size, "mean")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Find each group's smallest value that is not NaN. ``scatter`` describes the arguments.

    Returns:
        The pair of the minima and their positions, by the rules of ``scatter_max``.
    """
    return extremes(src, by_index("scatter_min", src, index, dim, out, dim_size), out, "min")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Find each group's largest value that is not NaN. ``scatter`` describes the arguments.

    Returns:
        The pair of the maxima and their positions along ``dim``. Of equal values, the first is
        taken. The position is ``src.size(dim)`` for an empty group, and where ``out`` keeps its own
        value.
    """
    return extremes(src, by_index("scatter_max", src, index, dim, out, dim_size), out, "max")
