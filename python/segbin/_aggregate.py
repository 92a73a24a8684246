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
    """Combine the features of each node's neighbours in a graph (message passing).

    Each edge ``e`` sends the message ``weight[e] * x[source[e]]`` to its target node, which reduces
    its messages in the order of the edges. A target without edges gets zeros. The messages are
    never stored as an array. The arithmetic is float32, or float64 if ``x`` is float64.

    Args:
        x: The features, with a row for each source node. float16, bfloat16, float32 or float64.
        graph: The ``E`` edges, as a ``Graph``.
        weight: A float factor for each edge, of shape ``(E,)`` or ``(E, 1)``. If ``x`` has the
            shape ``(N, H, F)``, it may also be ``(E, H)``, with a factor for each of ``H`` heads.
        reduce: ``"sum"``, ``"mean"``, ``"max"`` or ``"min"``. The mean divides by the number of
            edges, not by their total weight.
        return_index: For ``"max"`` and ``"min"``, also return the number of the first edge that
            gives each value, or -1 for a target without edges. That edge receives the gradient.
        out: An existing array to write the result to. It may be strided.

    Returns:
        An array of ``x``'s dtype with a row for each target node. With ``return_index=True``, the
        pair of that array and an int64 index of the same shape.

    Raises:
        TypeError: An array has an unsupported dtype, or ``graph`` is not a ``Graph``.
        ValueError: The shapes do not match the graph, or an option is invalid.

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
    """Compute the gradient of ``aggregate`` with respect to ``x``.

    With torch tensors you do not need to call this, because autograd computes the gradient.

    Args:
        grad: The gradient with respect to the result, with a row for each target node.
        graph: The graph that was given to ``aggregate``.
        weight: The weights that were given to ``aggregate``.
        reduce: The reduction that was given to ``aggregate``.
        index: The index that ``aggregate`` returned with ``return_index=True``. It is required for
            ``"max"`` and ``"min"``.
        out: An existing array to write the result to. It may be strided.

    Returns:
        An array of ``grad``'s dtype with a row for each source node.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, or an option is invalid.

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
    """Compute the gradient of ``aggregate`` with respect to ``weight``.

    For ``"sum"`` it is the dot product of ``grad[target[e]]`` and ``x[source[e]]`` for each edge.
    With torch tensors you do not need to call this, because autograd computes the gradient.

    Args:
        grad: The gradient with respect to the result, with a row for each target node and the
            dtype of ``x``.
        x: The features that were given to ``aggregate``.
        graph: The graph that was given to ``aggregate``.
        reduce: The reduction that was given to ``aggregate``.
        per_head: Pass true if ``weight`` had the shape ``(E, H)``, with a factor for each head.
        index: The index that ``aggregate`` returned with ``return_index=True``. It is required for
            ``"max"`` and ``"min"``.
        out: An existing array to write the result to. It may be strided.

    Returns:
        An array of ``x``'s dtype and of shape ``(E,)``, or ``(E, H)`` with ``per_head=True``.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, or an option is invalid.

    Example:
        >>> graph = segbin.Graph([[0, 1, 2], [1, 2, 1]], num_nodes=3)
        >>> segbin.aggregate_weight_backward([0.0, 1.0, 10.0], [1.0, 2.0, 4.0], graph)
        array([ 1., 20.,  4.])
    """
    return route(graph, grad, x, index, out).aggregate_weight_backward(
        grad, x, graph, reduce, per_head, index, out
    )
