from typing import Any

from segbin._groupings import Graph
from segbin._route import route
from segbin._types import Aggregation, Array, ArrayLike


def aggregate(
    x: ArrayLike,
    graph: Graph,
    weight: ArrayLike | None = None,
    reduce: Aggregation = "sum",
    *,
    return_index: bool = False,
    out: Array | None = None,
) -> Any:
    """Pass messages along the edges of a graph, without an array of the messages.

    Each target reduces ``weight[e] * x[source[e]]`` over its edges ``e``, in their order, and is
    zero if it has none. The arithmetic is float32 unless ``x`` is float64.

    Args:
        x: float16, bfloat16, float32 or float64, with a row for each source.
        graph: The edges.
        weight: Floats of shape ``(E,)`` or ``(E, 1)``, or ``(E, H)`` for ``x`` of ``(N, H, F)``.
        reduce: ``"sum"``, ``"mean"``, ``"max"`` or ``"min"``. The mean divides by the edge count.
        return_index: For ``"max"`` and ``"min"``, also return the first edge that gives each
            extreme, as int64, or -1 for a target without edges. That edge receives the gradient.
        out: Receives the result. It may be strided.

    Returns:
        The result, with ``x``'s dtype and a row for each target, or ``(result, index)``.

    Example:
        >>> graph = segbin.Graph([[0, 1, 2], [1, 2, 1]], num_nodes=3)
        >>> segbin.aggregate([1.0, 2.0, 4.0], graph, weight=[10, 1, 100])
        array([  0., 410.,   2.])
    """
    return route(graph, x, weight, out).aggregate(x, graph, weight, reduce, return_index, out)


def aggregate_backward(
    grad: ArrayLike,
    graph: Graph,
    weight: ArrayLike | None = None,
    reduce: Aggregation = "sum",
    *,
    index: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """Compute the gradient of ``aggregate`` for ``x``. torch's autograd calls this by itself.

    Args:
        grad: The gradient for the result, with a row for each target.
        graph: As in the forward call, like ``weight`` and ``reduce``.
        index: What ``return_index`` gave. ``"max"`` and ``"min"`` need it.
        out: Receives the result. It may be strided.

    Example:
        >>> graph = segbin.Graph([[0, 1, 2], [1, 2, 1]], num_nodes=3)
        >>> segbin.aggregate_backward([1.0, 1.0, 1.0], graph, reduce="mean")
        array([0.5, 1. , 0.5])
    """
    return route(graph, grad, weight, index, out).aggregate_backward(
        grad, graph, weight, reduce, index, out
    )


def aggregate_weight_backward(
    grad: ArrayLike,
    x: ArrayLike,
    graph: Graph,
    reduce: Aggregation = "sum",
    *,
    per_head: bool = False,
    index: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """Compute the gradient of ``aggregate`` for ``weight``. torch's autograd calls this by itself.

    For ``"sum"`` it is the dot product of ``grad[target[e]]`` and ``x[source[e]]`` for each edge.

    Args:
        grad: The gradient for the result, with a row for each target and the dtype of ``x``.
        x: As in the forward call, like ``graph`` and ``reduce``.
        per_head: Whether ``weight`` had shape ``(E, H)`` and not ``(E,)``, as the result then does.
        index: What ``return_index`` gave. ``"max"`` and ``"min"`` need it.
        out: Receives the result. It may be strided.

    Example:
        >>> graph = segbin.Graph([[0, 1, 2], [1, 2, 1]], num_nodes=3)
        >>> segbin.aggregate_weight_backward([0.0, 1.0, 10.0], [1.0, 2.0, 4.0], graph)
        array([ 1., 20.,  4.])
    """
    return route(graph, grad, x, index, out).aggregate_weight_backward(
        grad, x, graph, reduce, per_head, index, out
    )
