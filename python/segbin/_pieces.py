"""Computes one call of an operator from pieces of its input.

The command line, Dask and torch.distributed choose the pieces and move the partial results. Only
the C++ ``Combiner`` knows what a partial result holds, and how to merge and finish it.
"""

import functools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

import segbin
from segbin import _core
from segbin._arrays import ListKind
from segbin._boxes import Shape
from segbin._errors import fields_of, restated
from segbin._groupings import Segments
from segbin._refusal import refusal
from segbin._shapes import axes_of
from segbin._stand_ins import Described, have_one_shape, stand_in, stand_ins
from segbin._table import REQUIRED, TABLE

Partial = list[Any]
"""A partial result: an array of the result's shape for each field of each combiner, in order."""

Piece = dict[str, Any]
"""The same part of each input, by the input's name."""

T = TypeVar("T")


def allocate(function: str, shape: Shape, dtype: Any) -> Any:
    """An uninitialised NumPy array, or a tensor if ``dtype`` is torch's."""
    library = np if isinstance(dtype, np.dtype) else sys.modules["torch"]
    try:
        return library.empty(shape, dtype=dtype)
    except (MemoryError, RuntimeError, ValueError) as error:
        problem = f"cannot allocate {dtype} of shape {shape}"
        raise refusal(MemoryError, function, None, problem) from error


@dataclass(frozen=True, kw_only=True)
class Piecewise(ABC):
    """The plan of a checked call. It holds no arrays. Its axes are those of the first input.

    Attributes:
        function: The operator's name.
        inputs: For each input array, the axis of the first input that each of its own axes matches,
            or None where it is broadcast.
        reduced: The axes that the result does not keep, in ascending order.
        place: The axis before which the result has its axes of slots.
        slots: The extents of the axes of slots: the number of segments, bins or classes.
        is_open: Whether the number of slots depends on the keys. ``slots`` is then a minimum.
        dtypes: The dtype of each result. They are torch's if the inputs are tensors.
        options: The other arguments that the operator and its combiners need.
    """

    function: str
    inputs: dict[str, tuple[int | None, ...]]
    reduced: tuple[int, ...]
    place: int
    slots: Shape
    is_open: bool = False
    dtypes: tuple[Any, ...]
    options: dict[str, Any]

    keys: ClassVar[tuple[str, ...]] = ()
    """The inputs that ``slots_for`` reads."""
    is_ordered: ClassVar[bool] = False
    """Whether pieces must come in index order to give the bits of a single call."""
    rows_above: ClassVar[int] = 0
    """How many rows above its own a piece adds to, as DenseBincount's negative values do."""

    @classmethod
    @abstractmethod
    def checked(
        cls, function: str, arrays: dict[str, Any], options: dict[str, Any], *, wide: bool
    ) -> "Piecewise":
        """Does the work of ``plan``, with the arrays separated from the other arguments."""

    @abstractmethod
    def _combiners(self) -> list[_core.Combiner]:
        """A combiner for each result."""

    @abstractmethod
    def _add(self, combiner: _core.Combiner, fields: Partial, piece: Piece, position: int) -> None:
        """Adds a piece, which starts at ``position`` in index order, to one combiner's fields."""

    def slots_for(self, piece: Piece) -> Shape:
        """The number of slots that this piece needs."""
        return self.slots

    def _with_fields(self, *partials: Partial) -> Iterator[tuple[Any, ...]]:
        """Each combiner, with its own fields of each partial result."""
        stop = 0
        for combiner in self._combiners():
            start, stop = stop, stop + len(combiner.field_dtypes)
            yield combiner, *(partial[start:stop] for partial in partials)

    @property
    def first(self) -> str:
        """The name of the first input."""
        return next(iter(self.inputs))

    @property
    def field_dtypes(self) -> list[Any]:
        names = [name for combiner in self._combiners() for name in combiner.field_dtypes]
        if isinstance(self.dtypes[0], np.dtype):
            return [np.dtype(name) for name in names]
        return [getattr(sys.modules["torch"], name) for name in names]

    @property
    def is_exact(self) -> bool:
        return self._combiners()[0].is_exact

    @property
    def unmergeable(self) -> list[str]:
        """The reductions that need all of a segment's elements at once."""
        return [n for n in self.options.get("reduce", ()) if n not in _core.MERGING_REDUCTIONS]

    @property
    def keeps_positions(self) -> bool:
        return any(combiner.position_field is not None for combiner in self._combiners())

    @property
    def slot_axis(self) -> int:
        """The result's first axis of slots."""
        return self.place - sum(axis < self.place for axis in self.reduced)

    def for_input(self, name: str, sides: Sequence[T], broadcast: T) -> tuple[T, ...]:
        """Maps ``sides``, an item for each axis of the first input, to the axes of ``name``."""
        return tuple(broadcast if axis is None else sides[axis] for axis in self.inputs[name])

    def for_result(self, sides: Sequence[T], slots: Sequence[T]) -> tuple[T, ...]:
        """Maps ``sides`` to the axes of the result, with ``slots`` for its axes of slots."""
        kept = [side for axis, side in enumerate(sides) if axis not in self.reduced]
        return (*kept[: self.slot_axis], *slots, *kept[self.slot_axis :])

    def start(self, shape: Shape, slots: Shape) -> Partial:
        """An empty partial result for input of this shape."""
        first, *others = self.for_result(shape, slots)
        return self._started((first + self.rows_above, *others), 0)

    def _started(self, shape: Shape, first_slot: int) -> Partial:
        """Allocates a partial result, and initialises the slots from ``first_slot`` on."""
        partial = [allocate(self.function, shape, dtype) for dtype in self.field_dtypes]
        for combiner, fields in self._with_fields(self.in_slots(partial, first_slot, None)):
            combiner.start(fields)
        return partial

    def add(
        self, partial: Partial, piece: Piece, origin: Sequence[float], position: int = 0
    ) -> None:
        """Adds a piece to ``partial``.

        ``origin`` is where the piece starts in the first input, or NaN where that is unknown. It
        lets an error give the position of a bad id in the whole input.
        """
        origins = {name: self.for_input(name, origin, 0) for name in self.inputs}
        with restated(self.function, origins):
            for combiner, fields in self._with_fields(partial):
                self._add(combiner, fields, piece, position)

    def partial_of(self, piece: Piece, origin: Sequence[float]) -> Partial:
        """The partial result of one piece. Its positions count from the start of that piece."""
        partial = self.start(tuple(piece[self.first].shape), self.slots_for(piece))
        self.add(partial, piece, origin)
        return partial

    def move_positions(self, partial: Partial, move: Callable[[NDArray[Any]], Any]) -> None:
        """Replaces the positions, if there are any, with ``move(positions)``."""
        for combiner, fields in self._with_fields(partial):
            if combiner.position_field is not None:
                positions = np.asarray(fields[combiner.position_field])
                is_set = positions >= 0
                positions[is_set] = move(positions[is_set])

    def in_slots(self, partial: Partial, start: int, stop: int | None) -> Partial:
        """Views of the slots from ``start`` up to ``stop``."""
        return [field[(*[slice(None)] * self.slot_axis, slice(start, stop))] for field in partial]

    def widened(self, partial: Partial, count: int) -> Partial:
        """A copy with empty slots appended, up to ``count``."""
        shape, axis = tuple(partial[0].shape), self.slot_axis
        wider = self._started((*shape[:axis], count, *shape[axis + 1 :]), shape[axis])
        for target, field in zip(self.in_slots(wider, 0, shape[axis]), partial, strict=True):
            target[...] = field
        return wider

    def merge(self, partial: Partial, later: Partial) -> None:
        with restated(self.function, {}):
            for combiner, fields, later_fields in self._with_fields(partial, later):
                combiner.merge(fields, later_fields)

    def finish(
        self, partial: Partial, which: int, out: Any = None, accumulate: bool = False
    ) -> Any:
        """Gives result number ``which``. Only an exact sum can ``accumulate``."""
        combiner, fields = list(self._with_fields(partial))[which]
        with restated(self.function, {}):
            return combiner.finish(fields, out, accumulate)


class _Segments(Piecewise):
    keys = ("segment_ids",)
    is_ordered = True

    @classmethod
    def checked(
        cls, function: str, arrays: dict[str, Any], options: dict[str, Any], *, wide: bool
    ) -> Piecewise:
        call = getattr(segbin, function)
        data, ids = arrays["data"], arrays["segment_ids"]
        rank = len(data.shape)
        # Everything but the shape of the ids is checked first, as that depends on the axes.
        nothing = {name: stand_in((0,) * rank, array.dtype) for name, array in arrays.items()}
        found = call(**nothing, **options)
        results = found if isinstance(found, tuple) else (found,)
        reduced = tuple(axes_of(options["axis"], rank))
        shape = tuple(data.shape)
        inputs: dict[str, Any] = {
            "data": tuple(range(rank)),
            "segment_ids": _axes_of_ids(shape, tuple(ids.shape), reduced),
        }
        if "mask" in arrays:
            inputs["mask"] = _axes_of_broadcast(shape, tuple(arrays["mask"].shape))
        if None in inputs.values():
            call(**stand_ins(arrays, agree=False), **options)
        names = TABLE[function].reduce or options["reduce"]
        place = min(reduced, default=0)
        return cls(
            function=function,
            inputs=inputs,
            reduced=reduced,
            place=place,
            slots=(results[0].shape[place - (rank - len(reduced) + 1)],),  # `q` may add an axis.
            is_open=options["num_segments"] is None,
            dtypes=tuple(result.dtype for result in results),
            options={
                "data": data.dtype,
                "reduce": tuple(names) if isinstance(found, tuple) else (names,),
                "fill": options.get("fill"),
                "precise": options["precise"],
                "exact": options["exact"],
                "skip_nan": options["skip_nan"],
                "ddof": options.get("ddof", 0),
                "wide": wide,
                "out_of_range": options["out_of_range"],
            },
        )

    def _combiners(self) -> list[_core.Combiner]:
        data, fill, precise, wide = (self.options[k] for k in ("data", "fill", "precise", "wide"))
        gaps = self.options["skip_nan"], "mask" in self.inputs
        # A float64 result is computed in float64 anyway. Without `precise` it keeps index order.
        with restated(self.function, {}):
            return [
                _core.Combiner.for_segment_reduce(
                    data,
                    name,
                    fill,
                    dtype,
                    precise or (wide and dtype.itemsize < 8),
                    *gaps,
                    self.options["ddof"],
                    self.options["exact"],
                )
                for name, dtype in zip(self.options["reduce"], self.dtypes, strict=True)
            ]

    def _add(self, combiner: _core.Combiner, fields: Partial, piece: Piece, position: int) -> None:
        ids, policy = piece["segment_ids"], self.options["out_of_range"]
        try:
            combiner.add(
                fields, piece["data"], ids, piece.get("mask"), self.reduced, position, policy
            )
        except ValueError as error:
            if not self.is_open or (at := fields_of(error)["position"]) is None:
                raise
            # The combiner's message gives this piece's slots as the limit, but the call has none.
            problem = f"must not be negative, got {int(ids[at])}"
            raise refusal(ValueError, self.function, "segment_ids", problem, at) from None

    def slots_for(self, piece: Piece) -> Shape:
        if not self.is_open:
            return self.slots
        with restated(self.function, {}):
            return (_core.infer_num_segments(piece["segment_ids"]),)


def _axes_of_ids(data: Shape, ids: Shape, reduced: Shape) -> tuple[int | None, ...] | None:
    """The axis of the data that each axis of the ids matches, or None if the shapes do not fit."""
    if ids == tuple(data[axis] for axis in reduced):
        return reduced
    return _axes_of_broadcast(data, ids) if len(ids) == len(data) else None


def _axes_of_broadcast(data: Shape, other: Shape) -> tuple[int | None, ...] | None:
    """Like ``_axes_of_ids``, for an array that must broadcast to the data."""
    other = (1,) * (len(data) - len(other)) + other
    if len(other) == len(data) and all(n in (1, data[axis]) for axis, n in enumerate(other)):
        return tuple(axis if n == data[axis] else None for axis, n in enumerate(other))
    return None


class _Counts(Piecewise):
    """For an operator that counts all of its input into a table of one shape."""

    @classmethod
    def checked(
        cls, function: str, arrays: dict[str, Any], options: dict[str, Any], *, wide: bool
    ) -> Piecewise:
        nothing = stand_ins(arrays, agree=have_one_shape(arrays))
        result = getattr(segbin, function)(**nothing, **options)
        axes = tuple(range(len(next(iter(arrays.values())).shape)))
        return cls(
            function=function,
            inputs=dict.fromkeys(arrays, axes),
            reduced=axes,
            place=len(axes),
            slots=tuple(result.shape),
            dtypes=(result.dtype,),
            options=options,
        )

    def _combiners(self) -> list[_core.Combiner]:
        return [_core.Combiner.for_counts(None, None, False)]

    def _add(self, combiner: _core.Combiner, fields: Partial, piece: Piece, position: int) -> None:
        getattr(segbin, self.function)(**piece, **self.options, out=fields[0], accumulate=True)


class _Bins(Piecewise):
    keys = ("x", "mask")

    @classmethod
    def checked(
        cls, function: str, arrays: dict[str, Any], options: dict[str, Any], *, wide: bool
    ) -> Piecewise:
        result = segbin.bincount(**stand_ins(arrays, agree=have_one_shape(arrays)), **options)
        rank = len(arrays["x"].shape)
        return cls(
            function=function,
            inputs=dict.fromkeys(arrays, tuple(range(rank))),
            reduced=tuple(axes_of(options["axis"], rank)),
            place=rank,
            slots=(result.shape[-1],),
            is_open=options["length"] is None,
            dtypes=(result.dtype,),
            options={
                "weights": arrays["weights"].dtype if "weights" in arrays else None,
                "exact": options["exact"],
                "out_of_range": options["out_of_range"],
            },
        )

    def _combiners(self) -> list[_core.Combiner]:
        weights, exact = self.options["weights"], self.options["exact"]
        return [_core.Combiner.for_counts(weights, self.dtypes[0], exact)]

    def _add(self, combiner: _core.Combiner, fields: Partial, piece: Piece, position: int) -> None:
        x, mask, policy = piece["x"], piece.get("mask"), self.options["out_of_range"]
        count = functools.partial(
            segbin.bincount, length=None if self.is_open else self.slots[0], out_of_range=policy
        )
        if not self.is_exact:
            count(**piece, out=fields[0], accumulate=True, axis=self.reduced)
            return
        # Exact totals are segment sums, which would check masked ids too. So bincount checks them.
        if policy == "raise":
            count(x, mask=mask, axis=None)
        library = np if isinstance(fields[0], np.ndarray) else sys.modules["torch"]
        in_place = [library.moveaxis(field, -1, min(self.reduced, default=0)) for field in fields]
        combiner.add(in_place, piece["weights"], x, mask, self.reduced, 0, "drop")

    def slots_for(self, piece: Piece) -> Shape:
        if not self.is_open:
            return self.slots
        return (max(self.slots[0], _core.infer_length(piece["x"], piece.get("mask"))),)


class _DenseBins(Piecewise):
    @classmethod
    def checked(
        cls, function: str, arrays: dict[str, Any], options: dict[str, Any], *, wide: bool
    ) -> Piecewise:
        shape = arrays["input"].shape
        weight_count = math.prod(arrays["weights"].shape) if "weights" in arrays else 0
        tiny = stand_ins(arrays, agree=weight_count in (0, math.prod(shape)), extent=1)
        result = segbin.dense_bincount(**tiny, **options)
        read = ["input", "weights"] if weight_count and not options["binary_output"] else ["input"]
        return (_DenseRows if len(shape) == 2 else cls)(
            function=function,
            inputs=dict.fromkeys(read, tuple(range(len(shape)))),
            reduced=(len(shape) - 1,),
            place=len(shape),
            slots=(result.shape[-1],),
            dtypes=(result.dtype,),
            options={"binary_output": options["binary_output"]},
        )

    def _combiners(self) -> list[_core.Combiner]:
        has_weights = "weights" in self.inputs
        return [_core.Combiner.for_dense_bincount(has_weights, self.options["binary_output"])]

    def _add(self, combiner: _core.Combiner, fields: Partial, piece: Piece, position: int) -> None:
        combiner.add_dense_bincount(fields, piece["input"], piece.get("weights"))


class _DenseRows(_DenseBins):
    rows_above = 1


_KINDS: dict[str | None, type[Piecewise]] = {
    "segments": _Segments,
    "counts": _Counts,
    "bins": _Bins,
    "dense_bins": _DenseBins,
}


def array_kinds(function: str) -> dict[str, ListKind]:
    """The names of the operator's arrays, each with the ``ListKind`` that a list takes for it."""
    parameters = TABLE[function].parameters
    return {p.name: p.list_kind for p in parameters if p.kind in ("array", "segment_ids")}


def converted(
    function: str, arguments: dict[str, Any], convert: Callable[[str, str, Any, ListKind], Any]
) -> dict[str, Any]:
    """The arguments, with ``convert(function, name, value, kind)`` for each array that is given.

    A ``Segments`` becomes plain ids, which unlike a grouping can be cut into pieces.
    """
    arguments = dict(arguments)
    required = {p.name for p in TABLE[function].parameters if p.default is REQUIRED}
    for name, kind in array_kinds(function).items():
        if name == "segment_ids" and isinstance(arguments[name], Segments):
            arguments |= _ungrouped(function, arguments)
        if arguments[name] is not None or name in required:
            arguments[name] = convert(function, name, arguments[name], kind)
    if "segment_ids" in arguments and (mask := arguments.get("mask")) is not None:
        arguments["mask"] = mask[(*[None] * (arguments["data"].ndim - mask.ndim), ...)]
    return arguments


def _ungrouped(function: str, arguments: dict[str, Any]) -> dict[str, Any]:
    segments, data = arguments["segment_ids"], arguments["data"]
    if arguments["num_segments"] is not None:
        raise refusal(
            TypeError, function, "num_segments", "must be left out where Segments are given"
        )
    # A Segments holds -1 for each id that it dropped, and no other id that is out of range.
    policy = "drop" if arguments["out_of_range"] == "raise" else arguments["out_of_range"]
    plain = {"num_segments": segments.num_segments, "out_of_range": policy}
    if segments._ids is not None:
        return plain | {"segment_ids": segments._ids}
    any_ids = Described((1,) * len(data.shape), np.dtype(np.int32))
    unmasked = {"mask": None} if "mask" in arguments else {}  # It has not been converted yet.
    reduced = plan(function, arguments | plain | unmasked | {"segment_ids": any_ids}).reduced
    shape, offsets = [data.shape[axis] for axis in reduced], np.asarray(segments._offsets)
    if not offsets[-1] <= (rows := math.prod(shape)):
        problem = f"has offsets up to {offsets[-1]}, but data has {rows} rows"
        raise refusal(ValueError, function, "segment_ids", problem)
    ids = np.pad(np.arange(segments.num_segments, dtype=np.int32), 1, constant_values=-1)
    counts = np.diff(offsets, prepend=0, append=rows)
    return plain | {"segment_ids": ids.repeat(counts).reshape(shape)}


def plan(function: str, arguments: dict[str, Any], *, wide: bool = False) -> Piecewise:
    """Checks a whole call before any data is read, and returns its plan.

    Args:
        function: The name of an operator whose row in the table has ``merging``.
        arguments: All of the operator's arguments except ``out`` and ``accumulate``. An array needs
            only a ``shape`` and a ``dtype``.
        wide: Keep partial results of floats in float64. It suits pieces that are merged, since
            those cannot give the bits of a single call anyway.
    """
    kinds = array_kinds(function)
    arrays = {name: arguments[name] for name in kinds if arguments[name] is not None}
    options = {name: value for name, value in arguments.items() if name not in kinds}
    return _KINDS[TABLE[function].merging].checked(function, arrays, options, wide=wide)
