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
    """Reduce the elements of ``src`` that share an id, along ``dim``.

    Args:
        src: The values. The result has their dtype.
        index: Ids in any order. One of a single axis lies along ``dim``. Any other is aligned with
            the leading axes of ``src``, and expanded to its shape.
        dim: The axis to reduce.
        out: Receives the result, and its own values join the reduction.
        dim_size: The number of groups, unless ``out`` gives it. By default the largest id plus one.
        reduce: ``"sum"``, ``"add"``, ``"mul"``, ``"mean"``, ``"min"`` or ``"max"``.

    Returns:
        The values alone. An empty group gives 0, or 1 for ``"mul"``.
    """
    return _reduce("scatter", src, index, dim, out, dim_size, reduce)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Sum each group. The arguments are those of ``scatter``."""
    return _reduce("scatter_sum", src, index, dim, out, dim_size, "sum")


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The same as ``scatter_sum``."""
    return _reduce("scatter_add", src, index, dim, out, dim_size, "sum")


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Multiply each group. An empty one gives 1, unless ``src`` has no elements at all."""
    return _reduce("scatter_mul", src, index, dim, out, dim_size, "mul")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Average each group. Integers round down, and ``out`` is added to the sum but not counted."""
    return _reduce("scatter_mean", src, index, dim, out, dim_size, "mean")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """As ``scatter_max``, for the smallest value."""
    return extremes(src, by_index("scatter_min", src, index, dim, out, dim_size), out, "min")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Find each group's largest value that is not NaN, and its first position along ``dim``.

    The position is ``src.size(dim)`` for an empty group, and where ``out`` keeps its own value.
    """
    return extremes(src, by_index("scatter_max", src, index, dim, out, dim_size), out, "max")
