import sys
from functools import partial
from typing import Any, SupportsIndex, TypeAlias

from segbin import _core
from segbin._backend import backend
from segbin._types import ArrayLike, OutOfRange


class Segments:
    """Segment ids that have been checked and grouped once, for any number of calls.

    It stands in for both ``segment_ids`` and ``num_segments`` in every segment function. It keeps a
    copy of the ids, so later changes to them do not reach it.

    Args:
        segment_ids: One integer or bool for each row, in any order.
        num_segments: Below 2**31, as is the number of ids.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises ``ValueError`` here, or its
            row is dropped in every call.

    Example:
        >>> segments = segbin.Segments([1, 0, 1], 2)
        >>> segbin.segment_sum([1.0, 2.0, 4.0], segments)
        array([2., 5.])
        >>> segbin.segment_max([1.0, 2.0, 4.0], segments)
        array([2., 4.])
    """

    def __init__(
        self,
        segment_ids: ArrayLike,
        num_segments: SupportsIndex,
        *,
        out_of_range: OutOfRange = "raise",
    ) -> None:
        self._ids = _core.group_ids(unwrap_ids(segment_ids), num_segments, out_of_range)
        self._num_segments = num_segments.__index__()

    @property
    def num_rows(self) -> int:
        """The number of ids, the dropped ones included."""
        return len(self._ids)

    @property
    def num_segments(self) -> int:
        return self._num_segments

    def __repr__(self) -> str:
        return f"<segbin.Segments: {self.num_rows} rows in {self.num_segments} segments>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Segments, out_of_range="drop"), (self._ids, self._num_segments)


class Graph:
    """Directed edges that have been checked once, and grouped both by target and by source.

    It keeps a copy of the edges, so later changes to them do not reach it. Duplicate edges, self
    loops, isolated nodes and no edges at all are valid.

    Args:
        edge_index: Integers of shape ``(2, num_edges)``: the sources, then the targets.
        num_nodes: A count below 2**31, or ``(num_sources, num_targets)`` for a bipartite graph.

    Example:
        >>> segbin.Graph([[0, 1, 2], [1, 0, 1]], num_nodes=(3, 2))
        <segbin.Graph: 3 edges from 3 sources to 2 targets>
    """

    def __init__(
        self, edge_index: ArrayLike, num_nodes: SupportsIndex | tuple[SupportsIndex, SupportsIndex]
    ) -> None:
        counts = num_nodes if isinstance(num_nodes, tuple | list) else (num_nodes, num_nodes)
        if len(counts) != 2:
            raise ValueError(
                f"Graph: num_nodes must be a count or a pair of counts, got {len(counts)} values"
            )
        self._edge_index = _core.group_edges(unwrap_ids(edge_index), *counts)
        self._num_nodes = counts[0].__index__(), counts[1].__index__()

    @property
    def num_edges(self) -> int:
        return len(self._edge_index[0])

    @property
    def num_sources(self) -> int:
        return self._num_nodes[0]

    @property
    def num_targets(self) -> int:
        return self._num_nodes[1]

    def __repr__(self) -> str:
        nodes = f"{self.num_sources} sources to {self.num_targets} targets"
        return f"<segbin.Graph: {self.num_edges} edges from {nodes}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._edge_index, self._num_nodes)


SegmentIds: TypeAlias = ArrayLike | Segments


def unwrap_ids(ids: Any) -> Any:
    """``torch.func`` wraps even integers to track gradients, and a wrapper has no memory."""
    torch = sys.modules.get("torch")
    # Another thread may still be importing it.
    if torch is None or not isinstance(ids, getattr(torch, "Tensor", ())):
        return ids
    while not torch.compiler.is_compiling() and torch._C._functorch.is_gradtrackingtensor(ids):
        ids = torch._C._functorch.get_unwrapped(ids)
    return ids


def _shared_with(chosen: Any, ids: Any) -> Any:
    """``_core`` knows a grouping by the address of its ids, so they must not be copied."""
    return ids if chosen is _core else sys.modules["torch"].from_numpy(ids)


def unpack_segments(
    operation: str, segment_ids: Any, num_segments: Any, out_of_range: Any, *arrays: object
) -> tuple[Any, Any, Any, Any]:
    """Returns the backend for ``arrays``, and the three arguments before them as it takes them."""
    if not isinstance(segment_ids, Segments):
        return backend(*arrays, segment_ids), segment_ids, num_segments, out_of_range
    if num_segments is not None:
        raise TypeError(f"{operation}: num_segments must be left out where Segments are given")
    chosen = backend(*arrays)
    # The only stray ids left are those that were to be dropped.
    policy = "drop" if out_of_range == "raise" else out_of_range
    return chosen, _shared_with(chosen, segment_ids._ids), segment_ids._num_segments, policy


def unpack_graph(operation: str, graph: Any, *arrays: object) -> tuple[Any, tuple[Any, int, int]]:
    """Returns the backend for ``arrays``, and the arguments that stand for ``graph`` there."""
    if not isinstance(graph, Graph):
        raise TypeError(f"{operation}: graph must be a segbin.Graph, got {type(graph).__name__}")
    chosen = backend(*arrays)
    return chosen, (_shared_with(chosen, graph._edge_index), *graph._num_nodes)
