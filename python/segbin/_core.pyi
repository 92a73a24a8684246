"""The binding of the C++ library. Each function checks its arguments itself.

An operator takes the parameters of its row in ``_table``. Given a ``Placeholder`` for each array,
it only checks them, and gives the name of a dtype in the place of each result.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias, final

from segbin._groupings import Graph, SegmentIds
from segbin._runtime import Info
from segbin._types import Array, ArrayLike, Axis, DTypeLike

__version__: str
REDUCTIONS: tuple[str, ...]
MERGING_REDUCTIONS: tuple[str, ...]
NEEDS_GRADIENT: int
NEEDS_OPERATOR: int

@final
class Placeholder:
    def __init__(self, dtype: DTypeLike, shape: Sequence[int]) -> None: ...

@final
class CheckedSegments: ...

@final
class CheckedGraph: ...

@final
class Combiner:
    """A partial result is a list of arrays, one for each of ``field_dtypes``."""

    @staticmethod
    def for_segment_reduce(
        data: DTypeLike,
        reduce: str,
        fill: float | None,
        dtype: DTypeLike | None,
        precise: bool,
        skip_nan: bool,
        has_mask: bool,
        ddof: float,
        exact: bool,
    ) -> Combiner: ...
    @staticmethod
    def for_counts(weights: DTypeLike | None, dtype: DTypeLike | None, exact: bool) -> Combiner: ...
    @staticmethod
    def for_dense_bincount(has_weights: bool, binary_output: bool) -> Combiner: ...
    @property
    def is_exact(self) -> bool: ...
    @property
    def field_dtypes(self) -> list[str]: ...
    @property
    def position_field(self) -> int | None: ...
    def start(self, partial: list[Array]) -> None: ...
    def add(
        self,
        partial: list[Array],
        data: ArrayLike,
        segment_ids: ArrayLike,
        mask: ArrayLike | None,
        axis: Axis,
        first_position: int,
        out_of_range: str,
    ) -> None: ...
    def add_dense_bincount(
        self, partial: list[Array], input: ArrayLike, weights: ArrayLike | None
    ) -> None: ...
    def merge(self, partial: list[Array], later: list[Array]) -> None: ...
    def finish(self, partial: list[Array], out: Array | None, accumulate: bool) -> Array: ...

_Comparison: TypeAlias = tuple[float, float, float, bool, tuple[int, ...] | None]

def segment_reduce(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    reduce: str | tuple[str, ...],
    axis: Axis,
    skip_nan: bool,
    mask: ArrayLike | None,
    fill: float | None,
    ddof: float,
    q: float | ArrayLike | None,
    dtype: DTypeLike | None,
    precise: bool,
    out_of_range: str,
    return_index: bool,
    exact: bool,
    out: Array | None,
) -> Array | tuple[Array, ...]: ...
def segment_sum(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    dtype: DTypeLike | None,
    precise: bool,
    out_of_range: str,
    axis: Axis,
    skip_nan: bool,
    exact: bool,
    out: Array | None,
    accumulate: bool,
) -> Array: ...
def segment_mean(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    fill: float,
    out_of_range: str,
    axis: Axis,
    dtype: DTypeLike | None,
    skip_nan: bool,
    exact: bool,
    out: Array | None,
) -> Array: ...
def segment_max(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    fill: float,
    return_index: bool,
    out_of_range: str,
    axis: Axis,
    skip_nan: bool,
    out: Array | None,
) -> Array | tuple[Array, Array]: ...
def segment_min(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    fill: float,
    return_index: bool,
    out_of_range: str,
    axis: Axis,
    skip_nan: bool,
    out: Array | None,
) -> Array | tuple[Array, Array]: ...
def segment_reduce_backward(
    grad: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    reduce: str,
    index: ArrayLike | None,
    out_of_range: str,
    axis: Axis,
    shape: Sequence[SupportsIndex] | None,
    out: Array | None,
) -> Array: ...
def segment_softmax(
    data: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    out_of_range: str,
    axis: Axis,
    out: Array | None,
) -> Array: ...
def segment_softmax_backward(
    grad: ArrayLike,
    y: ArrayLike,
    segment_ids: SegmentIds,
    num_segments: SupportsIndex | None,
    out_of_range: str,
    axis: Axis,
    out: Array | None,
) -> Array: ...
def aggregate(
    x: ArrayLike,
    graph: Graph,
    weight: ArrayLike | None,
    reduce: str,
    return_index: bool,
    out: Array | None,
) -> Array | tuple[Array, Array]: ...
def aggregate_backward(
    grad: ArrayLike,
    graph: Graph,
    weight: ArrayLike | None,
    reduce: str,
    index: ArrayLike | None,
    out: Array | None,
) -> Array: ...
def aggregate_weight_backward(
    grad: ArrayLike,
    x: ArrayLike,
    graph: Graph,
    reduce: str,
    per_head: bool,
    index: ArrayLike | None,
    out: Array | None,
) -> Array: ...
def bincount(
    x: ArrayLike,
    weights: ArrayLike | None,
    minlength: SupportsIndex,
    length: SupportsIndex | None,
    mask: ArrayLike | None,
    dtype: DTypeLike | None,
    out_of_range: str,
    axis: Axis,
    exact: bool,
    out: Array | None,
    accumulate: bool,
) -> Array: ...
def dense_bincount(
    input: ArrayLike,
    size: SupportsIndex | ArrayLike,
    weights: ArrayLike | None,
    binary_output: bool,
    out: Array | None,
) -> Array: ...
def confusion_matrix(
    target: ArrayLike,
    prediction: ArrayLike,
    num_classes: SupportsIndex,
    ignore: SupportsIndex | None,
    out_of_range: str,
    out: Array | None,
    accumulate: bool,
) -> Array: ...
def byte_histogram(
    data: ArrayLike, mask: ArrayLike | None, out: Array | None, accumulate: bool
) -> Array: ...
def count_bins(
    function: str,
    values: Sequence[Array],
    edges: Sequence[Array],
    weights: Array | None,
    mask: Array | None,
    axis: Axis,
    dtype: DTypeLike | None,
    exact: bool,
) -> Array: ...
def reduce_bins(
    x: Sequence[Array],
    edges: Sequence[Array],
    values: ArrayLike,
    reduce: str | tuple[str, ...],
    axis: Axis,
    skip_nan: bool,
    mask: ArrayLike | None,
    fill: float | None,
    ddof: float,
    q: float | ArrayLike | None,
    dtype: DTypeLike | None,
    precise: bool,
    exact: bool,
    out: Array | None,
) -> Any: ...
def value_range(function: str, name: str, values: Array) -> Array: ...
def bin_ids(x: ArrayLike, edges: ArrayLike, out: Array | None) -> Array: ...
def factorize(keys: ArrayLike, sort: bool) -> tuple[Array, Array]: ...
def exp_segsum(x: ArrayLike, out: Array | None) -> Array: ...
def exp_segsum_backward(grad: ArrayLike, y: ArrayLike, out: Array | None) -> Array: ...
def ssd_scan(
    x: ArrayLike,
    dt: ArrayLike,
    A: ArrayLike,
    B: ArrayLike,
    C: ArrayLike,
    D: ArrayLike | None,
    initial_state: ArrayLike | None,
    return_final_state: bool,
    seq_idx: ArrayLike | None,
) -> tuple[Array, Array | None]: ...
def ssd_scan_backward(
    grad: ArrayLike,
    x: ArrayLike,
    dt: ArrayLike,
    A: ArrayLike,
    B: ArrayLike,
    C: ArrayLike,
    D: ArrayLike | None,
    initial_state: ArrayLike | None,
    grad_final_state: ArrayLike | None,
    seq_idx: ArrayLike | None,
) -> tuple[Array | None, ...]: ...
def group_ids(
    segment_ids: ArrayLike, num_segments: SupportsIndex | None, out_of_range: str
) -> tuple[CheckedSegments, tuple[Array, Array, Array]]: ...
def group_offsets(offsets: ArrayLike) -> tuple[CheckedSegments, tuple[Array, None, None]]: ...
def group_bags(
    sources: ArrayLike,
    offsets: ArrayLike,
    num_sources: SupportsIndex,
    includes_end: bool,
    ignore: SupportsIndex | None,
) -> tuple[CheckedGraph, tuple[Array, Array, Array]]: ...
def reverse_bags(
    graph: Graph, only_used: bool
) -> tuple[tuple[CheckedGraph, tuple[Array, Array, Array]], Array]: ...
def group_edges(
    edge_index: ArrayLike, num_sources: SupportsIndex, num_targets: SupportsIndex, out_of_range: str
) -> tuple[CheckedGraph, tuple[Array, ...]]: ...
def compare(actual: ArrayLike, golden: ArrayLike, dtype: DTypeLike | None) -> _Comparison: ...
def merge_comparisons(a: _Comparison, a_size: int, b: _Comparison, b_size: int) -> _Comparison: ...
def comparison_bound(comparison: _Comparison) -> float: ...
def relative_errors(actual: ArrayLike, golden: ArrayLike) -> Array: ...
def infer_num_segments(segment_ids: ArrayLike) -> int: ...
def infer_length(x: ArrayLike, mask: ArrayLike | None) -> int: ...
def info() -> Info: ...
def set_num_threads(n: SupportsIndex) -> None: ...
def release_memory() -> None: ...
def get_num_threads() -> int: ...
def torch_needs(arrays: tuple[object, ...], /) -> int:
    """The number of a ``Need``, which ``dispatch.h`` describes."""

class Passes:
    def __init__(self, description: object) -> None: ...
    def record(self, values: tuple[object, ...], /) -> Any: ...

def make_recorder(
    signature: object, passes: Mapping[str | None, Passes], otherwise: Callable[..., Any], /
) -> Callable[..., Any]: ...

recorded_forward: Callable[..., Any]
recorded_backward: Callable[..., Any]

def is_plain_tensor(value: object, /) -> bool:
    """Whether it is a tensor with its elements in memory, and no subclass gives them a meaning."""

def dense_bincount_size(input_dtype: DTypeLike, size: object) -> int: ...
def to_size(operation: str, name: str, value: object) -> int: ...
def to_integer(operation: str, name: str, value: object) -> int: ...
def to_scalar(operation: str, name: str, value: object) -> float: ...
def to_flag(operation: str, name: str, value: object) -> bool: ...
def to_dtype_name(operation: str, name: str, value: object) -> str: ...
def to_out_of_range(operation: str, name: str, value: object) -> str: ...
def to_reduce(operation: str, name: str, value: object) -> str: ...
def to_axes(operation: str, name: str, value: object) -> tuple[int, ...] | None: ...
