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
"""The checked groupings there, by their memory. To check one again would wait for the GPU."""


def shared_with_torch(arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    """Ordinary tensors over ``arrays``, which no mode that is in force sees being made."""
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
    """It never changes, and is nothing but some int32 arrays.

    They are NumPy arrays over the memory of ``_checked``, the library's own object. On a GPU they
    are tensors, to which ``_checked`` refers. Where they have passed through a torch operator they
    are tensors, ``_checked`` is None, and each call checks them, unless ``_checked_before``
    spares it.
    """

    _checked: object
    _arrays: tuple[Any, ...]
    _tensors: tuple[Any, ...] | None = None
    """The same memory for torch's compilers, which do not keep a NumPy array as a constant."""
    _is_on_gpu = False

    @classmethod
    def _of(cls: type[_G], arrays: tuple[Any, ...], checked: object = None) -> _G:
        grouping = cls.__new__(cls)
        grouping._hold(checked, arrays)
        return grouping

    @classmethod
    def _for_eager_calls(cls: type[_G], checked: object, arrays: tuple[Any, ...]) -> _G:
        """Without the tensors that compilers need, which take longer to make than the rest."""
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
        """For tensors on a GPU: the ``_checked`` of their own grouping, if it still exists."""
        original = _ON_GPU.get(_memory_of(self._arrays))
        return None if original is None else original._checked

    def __copy__(self: _G) -> _G:
        return self

    def __deepcopy__(self: _G, memo: object) -> _G:
        return self


class Segments(_Grouping):
    """Segment ids that have been checked and grouped once, for any number of calls.

    It stands in for both ``segment_ids`` and ``num_segments`` in every segment function. It keeps a
    copy of the ids, so later changes to them do not reach it. ``counts``, ``offsets`` and ``order``
    are new int64 arrays, which are tensors if it was made from a tensor. Made from a CUDA tensor,
    it stays on that device.

    Args:
        segment_ids: Integers or bools in any order, in the shape of the axes that calls reduce.
        num_segments: Below 2**31, as is the number of ids. By default the largest id plus one.
        out_of_range: Whether an id outside ``[0, num_segments)`` raises ``ValueError`` here, or its
            row is dropped in every call.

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
        """Make segment ``s`` the rows from ``offsets[s]`` up to ``offsets[s + 1]``, with no sort.

        Args:
            offsets: Integers in ``[0, 2**31)`` that do not fall. Rows that they leave out are
                dropped, so data may have more rows than the last offset.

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
        """The number of ids, the dropped ones included. After ``from_offsets``, the last offset."""
        rows: int = self._offsets[-1].item() if self._ids is None else len(self._ids.reshape(-1))
        return rows

    @property
    def num_segments(self) -> int:
        count: int = self._offsets.shape[0] - 1
        return count

    @property
    def counts(self) -> Array:
        """The number of rows in each segment."""
        return self._shown(self._offsets[1:] - self._offsets[:-1])

    @property
    def offsets(self) -> Array:
        """Segment ``s`` is the rows ``order[offsets[s]:offsets[s + 1]]``, so these start at 0."""
        return self._shown(self._offsets - self._offsets[:1])

    @property
    def order(self) -> Array:
        """The rows that are kept, sorted stably by id."""
        first, end = self._offsets[0].item(), self._offsets[-1].item()
        if self._ids is not None:
            return self._shown(self._arrays[2][:end])
        if is_tensor(self._offsets):
            return self._shown(sys.modules["torch"].arange(first, end, device=self._offsets.device))
        return self._shown(np.arange(first, end))

    @property
    def _offsets(self) -> Any:
        """After ``from_offsets``, as they were given."""
        return self._arrays[0]

    @property
    def _ids(self) -> Any:
        """With -1 for each that was dropped. None after ``from_offsets``."""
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
    """Directed edges that have been checked once, and grouped both by target and by source.

    It keeps a copy of the edges, so later changes to them do not reach it. Duplicate edges, self
    loops, isolated nodes and no edges at all are valid.

    Args:
        edge_index: Integers of shape ``(2, num_edges)``: the sources, then the targets.
        num_nodes: A count below 2**31, or ``(num_sources, num_targets)`` for a bipartite graph.
        out_of_range: Whether an edge with an end that names no node raises ``ValueError``, or is
            dropped, as for padding of -1. A dropped edge keeps its number and its weight's place.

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
        count: int = self._edge_index.shape[1]
        return count

    @property
    def num_sources(self) -> int:
        count: int = self._arrays[0].shape[0] - 1
        return count

    @property
    def num_targets(self) -> int:
        count: int = self._arrays[3].shape[0] - 1
        return count

    @property
    def _edge_index(self) -> Any:
        """It follows the offsets, order and neighbours by source, and then those by target."""
        return self._arrays[6]

    def __repr__(self) -> str:
        nodes = f"{self.num_sources} sources to {self.num_targets} targets"
        return f"<segbin.Graph: {self.num_edges} edges from {nodes}>"

    def __reduce__(self) -> tuple[Any, ...]:
        counts = self.num_sources, self.num_targets
        return partial(Graph, out_of_range="drop"), (np.asarray(self._edge_index), counts)


SegmentIds: TypeAlias = ArrayLike | Segments
