import sys
from functools import partial
from typing import Any, SupportsIndex, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from segbin._refusal import refusal
from segbin._route import is_tensor, route_for_grouping
from segbin._types import Array, ArrayLike, OutOfRange

_G = TypeVar("_G", bound="_Grouping")

_ON_GPU: "WeakValueDictionary[tuple[Any, ...], _Grouping]" = WeakValueDictionary()
"""The checked groupings on a GPU, by their memory. Checking one again would wait for the GPU."""


def shared_with_torch(arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    """Makes plain tensors that share the memory of ``arrays``, unseen by torch's active modes."""
    torch = sys.modules["torch"]
    if torch.is_inference_mode_enabled():
        with torch.inference_mode(False):
            return shared_with_torch(arrays)
    export = torch.to_dlpack if is_tensor(arrays[0]) else np.ndarray.__dlpack__
    return tuple([a if a is None else torch.from_dlpack(export(a)) for a in arrays])


def _memory_of(tensors: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        [t if t is None else (t.data_ptr(), t.dtype, t.shape, t.stride()) for t in tensors]
    )


def _on_host(array: Any) -> Any:
    return np.asarray(array.cpu() if is_tensor(array) else array)


class _Grouping:
    """The base of ``Segments`` and ``Graph``: a few int32 arrays that never change.

    It is in one of three states:

    - On the CPU, ``_arrays`` are NumPy views of the memory of ``_checked``, the C++ object.
    - On a GPU, ``_arrays`` are tensors, and ``_checked`` refers to their memory.
    - After passing through a torch operator, ``_arrays`` are tensors and ``_checked`` is None. Each
      call then checks the arrays, unless ``_checked_before`` finds the original.
    """

    _checked: object
    _arrays: tuple[Any, ...]
    _tensors: tuple[Any, ...] | None = None
    """``_arrays`` as tensors, for torch's compilers, which keep no NumPy array as a constant."""
    _is_on_gpu = False

    @classmethod
    def _of(cls: type[_G], arrays: tuple[Any, ...], checked: object = None) -> _G:
        grouping = object.__new__(cls)  # torch 2.6 cannot trace `cls.__new__`.
        grouping._hold(checked, arrays)
        return grouping

    @classmethod
    def _for_eager_calls(cls: type[_G], checked: object, arrays: tuple[Any, ...]) -> _G:
        """Like ``_of``, but skips the tensors that only compilers need, which are slow to make."""
        grouping = cls.__new__(cls)
        grouping._checked, grouping._arrays = checked, arrays
        return grouping

    def _hold(self, checked: object, arrays: tuple[Any, ...]) -> None:
        self._checked, self._arrays = checked, arrays
        if checked is None or not hasattr(sys.modules.get("torch"), "compiler"):
            return
        if is_tensor(arrays[0]):
            self._is_on_gpu = True
            self._arrays = shared_with_torch(arrays) if arrays[0].is_inference() else arrays
            _ON_GPU[_memory_of(arrays)] = self
        else:
            self._tensors = shared_with_torch(arrays)

    def _checked_before(self) -> object:
        """For tensors on a GPU, finds the C++ object that they came from. ``_core`` calls this."""
        original = _ON_GPU.get(_memory_of(self._arrays))
        return None if original is None else original._checked

    def __copy__(self: _G) -> _G:
        return self

    def __deepcopy__(self: _G, memo: object) -> _G:
        return self


class Segments(_Grouping):
    """Segment ids that are checked and grouped once, to be used in any number of calls.

    Pass it as ``segment_ids`` to any segment function, and leave ``num_segments`` out. It keeps a
    copy of the ids, so later changes to them have no effect on it. If it is made from a CUDA
    tensor, it stays on that device.

    ``counts``, ``offsets`` and ``order`` each return a new int64 array. That is a tensor if the ids
    were a tensor, and a NumPy array otherwise.

    Args:
        segment_ids: Integers or bools in any order. They have the shape of the axes that will be
            reduced, and there must be fewer than ``2**31`` of them.
        num_segments: The number of segments, below ``2**31``. The default is the largest id plus
            one.
        out_of_range: What to do with an id outside ``[0, num_segments)``. ``"raise"`` raises
            ``ValueError`` here, and ``"drop"`` leaves its row out of every call.

    Raises:
        TypeError: The ids are not integers or bools.
        ValueError: An id is out of range, or an option is invalid.

    Example:
        >>> segments = segbin.Segments([1, 0, 1])
        >>> segbin.segment_sum([1.0, 2.0, 4.0], segments)
        array([2., 5.])
        >>> segments.counts, segments.offsets, segments.order
        (array([1, 2]), array([0, 1, 3]), array([1, 0, 2]))
    """

    _gives_tensors = True

    def __init__(
        self,
        segment_ids: ArrayLike,
        num_segments: SupportsIndex | None = None,
        *,
        out_of_range: OutOfRange = "raise",
    ) -> None:
        chosen, ids = route_for_grouping(segment_ids)
        self._hold(*chosen.group_ids(ids, num_segments, out_of_range))
        self._gives_tensors = is_tensor(ids)

    @classmethod
    def from_offsets(cls, offsets: ArrayLike) -> "Segments":
        """Describe segments whose rows are already next to each other. Nothing is sorted.

        Segment ``s`` is the rows from ``offsets[s]`` up to, but not including, ``offsets[s + 1]``.
        Rows before the first offset, and from the last one on, belong to no segment.

        Args:
            offsets: Integers in ``[0, 2**31)`` that do not decrease, one more than there are
                segments.

        Returns:
            The new ``Segments``.

        Raises:
            TypeError: The offsets are not integers.
            ValueError: The offsets decrease, are out of range, or do not have one axis.

        Example:
            >>> segbin.segment_sum([1, 2, 4, 8], segbin.Segments.from_offsets([0, 2, 2, 3]))
            array([3, 0, 4])
        """
        chosen, offsets = route_for_grouping(offsets)
        checked, arrays = chosen.group_offsets(offsets)
        segments = cls._of(arrays, checked)
        segments._gives_tensors = is_tensor(offsets)
        return segments

    @property
    def num_rows(self) -> int:
        """The number of ids, including dropped ones. For ``from_offsets``, the last offset."""
        rows: int = self._offsets[-1].item() if self._ids is None else len(self._ids.reshape(-1))
        return rows

    @property
    def num_segments(self) -> int:
        """The number of segments, including empty ones."""
        count: int = self._offsets.shape[0] - 1
        return count

    @property
    def counts(self) -> Array:
        """The number of rows in each segment."""
        return self._shown(self._offsets[1:] - self._offsets[:-1])

    @property
    def offsets(self) -> Array:
        """Where each segment starts in ``order``, and then where the last one ends.

        Segment ``s`` is the rows ``order[offsets[s]:offsets[s + 1]]``. The first offset is 0.
        """
        return self._shown(self._offsets - self._offsets[:1])

    @property
    def order(self) -> Array:
        """The numbers of the rows that belong to a segment, sorted stably by id."""
        first, end = self._offsets[0].item(), self._offsets[-1].item()
        if self._ids is not None:
            return self._shown(self._arrays[2][:end])
        if is_tensor(self._offsets):
            return self._shown(sys.modules["torch"].arange(first, end, device=self._offsets.device))
        return self._shown(np.arange(first, end))

    @property
    def _offsets(self) -> Any:
        """The stored offsets. After ``from_offsets`` they need not start at 0."""
        return self._arrays[0]

    @property
    def _ids(self) -> Any:
        """The ids, with -1 for each dropped one. None after ``from_offsets``."""
        return self._arrays[1]

    def _shown(self, array: Any) -> Any:
        if is_tensor(array):
            return array.long() if self._gives_tensors else array.long().numpy()
        if not self._gives_tensors:
            return array.astype(np.int64)
        import torch  # Unpickling does not import it.

        # A copy, because a tensor over NumPy's memory cannot be resized.
        return torch.from_numpy(array.astype(np.int64)).clone()

    def __repr__(self) -> str:
        return f"<segbin.Segments: {self.num_rows} rows in {self.num_segments} segments>"

    def __reduce__(self) -> tuple[Any, ...]:
        # NumPy arrays, so that it loads without torch.
        state = {"gives_tensors": self._gives_tensors}
        if self._ids is None:
            return Segments.from_offsets, (_on_host(self._offsets),), state
        given = _on_host(self._ids), self.num_segments
        return partial(Segments, out_of_range="drop"), given, state

    def __setstate__(self, state: dict[str, bool]) -> None:
        self._gives_tensors = state["gives_tensors"]


class Graph(_Grouping):
    """The directed edges of a graph, checked and grouped once for use with ``aggregate``.

    It keeps a copy of the edges, grouped both by target and by source, so later changes to
    ``edge_index`` have no effect on it. Duplicate edges, self loops, isolated nodes and a graph
    without edges are all valid.

    Args:
        edge_index: Integers of shape ``(2, num_edges)``. Row 0 has the source node of each edge,
            and row 1 has its target node.
        num_nodes: The number of nodes, below ``2**31``. For a bipartite graph, the pair
            ``(num_sources, num_targets)``.
        out_of_range: What to do with an edge whose source or target is not a valid node.
            ``"raise"`` raises ``ValueError``. ``"drop"`` ignores the edge, which suits padding of
            -1. A dropped edge keeps its number, and its place among the weights.

    Raises:
        TypeError: ``edge_index`` does not hold integers.
        ValueError: ``edge_index`` has the wrong shape, a node is out of range, or an option is
            invalid.

    Example:
        >>> segbin.Graph([[0, 1, 2], [1, 0, 1]], num_nodes=(3, 2))
        <segbin.Graph: 3 edges from 3 sources to 2 targets>
    """

    def __init__(
        self,
        edge_index: ArrayLike,
        num_nodes: SupportsIndex | tuple[SupportsIndex, SupportsIndex],
        *,
        out_of_range: OutOfRange = "raise",
    ) -> None:
        is_pair = isinstance(num_nodes, (tuple, list))  # torch 2.6 cannot trace a union.
        counts: Any = num_nodes if is_pair else (num_nodes, num_nodes)
        if len(counts) != 2:
            problem = f"must be a count or a pair of counts, got {len(counts)} values"
            raise refusal(ValueError, "Graph", "num_nodes", problem)
        chosen, edges = route_for_grouping(edge_index)
        self._hold(*chosen.group_edges(edges, *counts, out_of_range))

    @property
    def num_edges(self) -> int:
        """The number of edges, including dropped ones."""
        count: int = self._edge_index.shape[1]
        return count

    @property
    def num_sources(self) -> int:
        """The number of source nodes, which is the number of rows that ``aggregate`` takes."""
        count: int = self._arrays[0].shape[0] - 1
        return count

    @property
    def num_targets(self) -> int:
        """The number of target nodes, which is the number of rows that ``aggregate`` returns."""
        count: int = self._arrays[3].shape[0] - 1
        return count

    @property
    def _edge_index(self) -> Any:
        """The last array. Before it are the offsets, order and ends by source, then by target."""
        return self._arrays[6]

    def __repr__(self) -> str:
        nodes = f"{self.num_sources} sources to {self.num_targets} targets"
        return f"<segbin.Graph: {self.num_edges} edges from {nodes}>"

    def __reduce__(self) -> tuple[Any, ...]:
        counts = self.num_sources, self.num_targets
        return partial(Graph, out_of_range="drop"), (np.asarray(self._edge_index), counts)


SegmentIds: TypeAlias = ArrayLike | Segments
