"""The table of operators, with one row for each. It drives all the front ends.

A row has the name of a public function and of a function in ``_core``. The one in ``_core`` takes
the row's parameters in order, and then ``out`` and ``accumulate`` if the row has them. Add new
parameters last, because a released torch schema must stay a prefix of its row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from segbin._arrays import ListKind
from segbin._shapes import Arguments, Shape, bincount_shape, reduced_shape, spread_shape

Kind: TypeAlias = Literal[
    "array",
    "segment_ids",  # An array or a `Segments`.
    "graph",
    "size",  # An integer that sizes the result.
    "integer",
    "flag",
    "scalar",
    "dtype",
    "axis",
    "shape",
    "reduce",
    "out_of_range",
]

REQUIRED: Any = object()
EXTREMES = ("max", "min")
INDEXED = (*EXTREMES, "first", "last")
"""The reductions whose result is one of the elements, and which can give its position."""

GAPS = ("skip_nan", "mask")
"""The parameters with which a reduction by segment leaves elements out."""


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    default: Any = REQUIRED
    list_kind: ListKind = "any"

    @property
    def holds_arrays(self) -> bool:
        return self.kind in ("array", "segment_ids", "graph")


@dataclass(frozen=True)
class Result:
    """One result of an operator.

    Attributes:
        shape: Works out its shape from the arguments of a call.
        is_given: Whether a call with these arguments returns this result at all.
    """

    shape: Callable[[Arguments], Shape]
    is_given: Callable[[Arguments], bool] = lambda a: True


@dataclass(frozen=True)
class Batching:
    """Describes how ``vmap`` can run a whole batch in one call, as one more axis of some arrays.

    Attributes:
        arrays: The arrays that get the axis. If another is batched, each sample takes its own call.
        layout: How their axes map to the result's. With ``"leading"``, the first axes pass through
            unchanged. The others are for segment functions, whose arrays are ``"reduced"`` to
            segments, ``"spread"`` back from segments, or ``"kept"`` in their shape.
        least_rank: The minimum rank of a sample. With fewer axes, the operator would mistake the
            batch's axis for one of the sample's.
        axis: Where the batch's axis goes, for an operator without an ``axis`` parameter.
    """

    arrays: tuple[str, ...]
    layout: Literal["leading", "reduced", "spread", "kept"] = "leading"
    least_rank: int = 1
    axis: int = 0


@dataclass(frozen=True)
class Row:
    """What the front ends need to know of an operator. Its checks and dtypes come from ``_core``.

    Attributes:
        batching: How ``vmap`` batches it. With None, each sample takes its own call.
        takes_out: Whether it takes ``out``, for its first result.
        accumulates: Whether it takes ``accumulate``.
        may_synchronise: Whether some arguments make the host wait for a GPU.
        reduce: If it is ``segment_reduce`` with a fixed reduction, the name of that reduction.
        merging: Which plan of ``_pieces`` computes it in pieces, if any can.
    """

    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Result, ...]
    batching: Batching | None = None
    takes_out: bool = True
    accumulates: bool = False
    may_synchronise: bool = False
    reduce: str | None = None
    merging: Literal["segments", "bins", "dense_bins", "counts"] | None = None

    @property
    def no_destination(self) -> tuple[Any, ...]:
        """The values of ``out`` and ``accumulate``, if it takes them, that ask for a new result."""
        return (None, False)[: self.takes_out + self.accumulates]


def _array(name: str, list_kind: ListKind = "any", default: Any = REQUIRED) -> Parameter:
    return Parameter(name, "array", default, list_kind)


def _flag(name: str) -> Parameter:
    return Parameter(name, "flag", False)


def _one(shape: Callable[[Arguments], Shape]) -> tuple[Result]:
    return (Result(shape),)


def _with_index(shape: Callable[[Arguments], Shape]) -> tuple[Result, Result]:
    return Result(shape), Result(shape, lambda a: a.reduce in INDEXED)


def _gradient_for(name: str) -> Result:
    return Result(lambda a: getattr(a, name).shape, lambda a: getattr(a, name) is not None)


_DATA, _FLOAT_DATA, _GRAD = _array("data"), _array("data", "float"), _array("grad", "float")
_SEGMENTS = (
    Parameter("segment_ids", "segment_ids", list_kind="ids"),
    Parameter("num_segments", "size", None),
)
_GRAPH = Parameter("graph", "graph")
_WEIGHT, _INDEX = _array("weight", "float", None), _array("index", "ids", None)
_MASK = _array("mask", "mask", None)
_AXIS = Parameter("axis", "axis", 0)
_DTYPE = Parameter("dtype", "dtype", None)
_FILL = Parameter("fill", "scalar", 0)
_REDUCE = Parameter("reduce", "reduce", "sum")
_OUT_OF_RANGE = Parameter("out_of_range", "out_of_range", "raise")
_PRECISE, _RETURN_INDEX, _SKIP_NAN = _flag("precise"), _flag("return_index"), _flag("skip_nan")
_EXACT = _flag("exact")
_REDUCED = Batching(("data", "mask"), "reduced")
_SCAN = (
    *(_array(name, "float32") for name in ("x", "dt", "A", "B", "C")),
    *(_array(name, "float32", None) for name in ("D", "initial_state")),
)
_SEQ_IDX = _array("seq_idx", "ids", None)

_ROWS = (
    Row(
        "segment_reduce",
        (
            _DATA,
            *_SEGMENTS,
            _REDUCE,
            _AXIS,
            _SKIP_NAN,
            _MASK,
            Parameter("fill", "scalar", None),
            Parameter("ddof", "scalar", 0),
            Parameter("q", "scalar", None),
            _DTYPE,
            _PRECISE,
            _OUT_OF_RANGE,
            _RETURN_INDEX,
            _EXACT,
        ),
        _with_index(reduced_shape),
        _REDUCED,
        may_synchronise=True,
        merging="segments",
    ),
    Row(
        "segment_sum",
        (_DATA, *_SEGMENTS, _DTYPE, _PRECISE, _OUT_OF_RANGE, _AXIS, _SKIP_NAN, _EXACT),
        _one(reduced_shape),
        _REDUCED,
        accumulates=True,
        may_synchronise=True,
        reduce="sum",
        merging="segments",
    ),
    Row(
        "segment_mean",
        (_FLOAT_DATA, *_SEGMENTS, _FILL, _OUT_OF_RANGE, _AXIS, _DTYPE, _SKIP_NAN, _EXACT),
        _one(reduced_shape),
        _REDUCED,
        may_synchronise=True,
        reduce="mean",
    ),
    *(
        Row(
            f"segment_{extreme}",
            (_DATA, *_SEGMENTS, _FILL, _RETURN_INDEX, _OUT_OF_RANGE, _AXIS, _SKIP_NAN),
            _with_index(reduced_shape),
            _REDUCED,
            may_synchronise=True,
            reduce=extreme,
        )
        for extreme in EXTREMES
    ),
    Row(
        "segment_reduce_backward",
        (
            _GRAD,
            *_SEGMENTS,
            _REDUCE,
            _INDEX,
            _OUT_OF_RANGE,
            _AXIS,
            Parameter("shape", "shape", None),
        ),
        _one(spread_shape),
        Batching(("grad", "index"), "spread"),
        may_synchronise=True,
    ),
    Row(
        "segment_softmax",
        (_FLOAT_DATA, *_SEGMENTS, _OUT_OF_RANGE, _AXIS),
        _one(lambda a: a.data.shape),
        Batching(("data",), "kept"),
    ),
    Row(
        "segment_softmax_backward",
        (_GRAD, _array("y", "float"), *_SEGMENTS, _OUT_OF_RANGE, _AXIS),
        _one(lambda a: a.y.shape),
        Batching(("grad", "y"), "kept"),
    ),
    Row(
        "aggregate",
        (_array("x", "float"), _GRAPH, _WEIGHT, _REDUCE, _RETURN_INDEX),
        _with_index(lambda a: (a.graph.num_targets, *a.x.shape[1:])),
    ),
    Row(
        "aggregate_backward",
        (_GRAD, _GRAPH, _WEIGHT, _REDUCE, _INDEX),
        _one(lambda a: (a.graph.num_sources, *a.grad.shape[1:])),
    ),
    Row(
        "aggregate_weight_backward",
        (_GRAD, _array("x", "float"), _GRAPH, _REDUCE, _flag("per_head"), _INDEX),
        _one(lambda a: (a.graph.num_edges, *a.x.shape[1 : 2 if a.per_head else 1])),
    ),
    Row(
        "bincount",
        (
            _array("x", "ids"),
            _array("weights", "any", None),
            Parameter("minlength", "size", 0),
            Parameter("length", "size", None),
            _MASK,
            _DTYPE,
            _OUT_OF_RANGE,
            Parameter("axis", "axis", -1),
            _EXACT,
        ),
        _one(bincount_shape),
        Batching(("x", "weights", "mask")),
        accumulates=True,
        may_synchronise=True,
        merging="bins",
    ),
    Row(
        "dense_bincount",
        (
            _array("input", "ids"),
            Parameter("size", "size"),
            _array("weights", "float32", None),
            _flag("binary_output"),
        ),
        _one(lambda a: (*a.input.shape[:-1], a.size)),
        merging="dense_bins",
    ),
    Row(
        "confusion_matrix",
        (
            _array("target", "ids"),
            _array("prediction", "ids"),
            Parameter("num_classes", "size"),
            Parameter("ignore", "integer", None),
            _OUT_OF_RANGE,
        ),
        _one(lambda a: (a.num_classes, a.num_classes)),
        accumulates=True,
        may_synchronise=True,
        merging="counts",
    ),
    Row(
        "byte_histogram",
        (_array("data", "bytes"), _MASK),
        _one(lambda a: (256,)),
        accumulates=True,
        merging="counts",
    ),
    Row(
        "bin_ids",
        (_array("x"), _array("edges")),
        _one(lambda a: a.x.shape),
        Batching(("x",), least_rank=0),
    ),
    Row(
        "factorize",
        (_array("keys", "ids"), _flag("sort")),
        (
            Result(lambda a: a.keys.shape[:1]),  # The ids.
            Result(lambda a: (None, *a.keys.shape[1:])),  # The distinct keys.
        ),
        takes_out=False,
    ),
    Row(
        "exp_segsum",
        (_array("x", "float"),),
        _one(lambda a: (*a.x.shape, a.x.shape[-1])),
        Batching(("x",)),
    ),
    Row(
        "exp_segsum_backward",
        (_GRAD, _array("y", "float")),
        _one(lambda a: a.y.shape[:-1]),
        Batching(("grad", "y"), least_rank=2),
    ),
    Row(
        "ssd_scan",
        (*_SCAN, _flag("return_final_state"), _SEQ_IDX),
        (
            Result(lambda a: a.x.shape),
            Result(  # The final state.
                lambda a: (a.x.shape[0], *a.x.shape[2:], a.B.shape[3]),
                lambda a: a.return_final_state,
            ),
        ),
        takes_out=False,
    ),
    Row(
        "ssd_scan_backward",
        (_array("grad", "float32"), *_SCAN, _array("grad_final_state", "float32", None), _SEQ_IDX),
        tuple(_gradient_for(parameter.name) for parameter in _SCAN),
        takes_out=False,
    ),
)

TABLE = {row.name: row for row in _ROWS}
