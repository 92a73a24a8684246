"""What is computed: each operator's inputs, its reference result, and what counts as the same."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Skew = Literal["uniform", "skewed", "sorted", "dominant", "equal"]

# Large arrays are worked through in pieces of this many elements, to bound the temporaries.
_PIECE = 1 << 16

# One unit in the last place, as a share of the value, at most.
ULP = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}
# CANN's precision standard bounds float32's mean relative error by this, its greatest by ten times.
FLOAT32_THRESHOLD = 2.0**-13


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(name)


def draw_ids(rng: np.random.Generator, shape: Shape, bins: int, skew: Skew, dtype: str) -> Array:
    if skew == "equal":
        return np.full(shape, bins // 2, dtype)
    if skew == "skewed":
        permutation = rng.permutation(bins).astype(dtype)
        ids = np.empty(math.prod(shape), dtype)
        for start in range(0, ids.size, _PIECE):
            piece = ids[start : start + _PIECE]
            piece[:] = permutation[(bins * rng.random(piece.size) ** 4).astype(np.int64)]
        return ids.reshape(shape)
    ids = rng.integers(0, bins, shape, dtype)
    if skew == "dominant":
        ids[rng.random(shape) < 0.95] = bins // 2
    return np.sort(ids) if skew == "sorted" else ids


def draw_edges(rng: np.random.Generator, nodes: int, edges: int) -> Array:
    """Distinct edges, as a sparse matrix would merge duplicates and so change the result."""
    drawn = (2 * edges,)
    pairs = np.stack([draw_ids(rng, drawn, nodes, skew, "int64") for skew in ("uniform", "skewed")])
    pairs = pairs[:, pairs[0] != pairs[1]]
    _, firsts = np.unique(pairs[0] * nodes + pairs[1], return_index=True)
    return np.ascontiguousarray(pairs[:, np.sort(firsts)[:edges]])


def _count_pieces(ids: Array, bins: int, weights: Array | None = None) -> Array:
    """Counts along the last axis, in int64, or sums the weights in float64."""
    counts = np.zeros(ids.size // ids.shape[-1] * bins, np.int64 if weights is None else np.float64)
    for start in range(0, ids.size, _PIECE):
        piece = slice(start, min(start + _PIECE, ids.size))
        cells = ids.reshape(-1)[piece].astype(np.int64)
        if ids.ndim > 1:
            cells += np.arange(piece.start, piece.stop) // ids.shape[-1] * bins
        addends = 1 if weights is None else weights.reshape(-1)[piece].astype(np.float64)
        np.add.at(counts, cells, addends)
    return counts.reshape(*ids.shape[:-1], bins)


@dataclass(frozen=True)
class Tolerance:
    """How far an element may be from the reference. The default is not at all."""

    relative: float = 0.0
    absolute: float = 0.0


@dataclass(frozen=True)
class Problem(ABC):
    """One call of an operator. `shape` is that of its main input."""

    operator: ClassVar[str]
    # Whether a peer's result must have segbin's dtype. A count is as good in any exact one.
    fixed_dtype: ClassVar[bool]

    shape: Shape

    @property
    @abstractmethod
    def result_shape(self) -> Shape: ...

    @property
    @abstractmethod
    def result_dtype(self) -> str: ...

    @abstractmethod
    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]: ...

    @abstractmethod
    def reference(self, *inputs: Array) -> Array:
        """The right result, by plain NumPy."""

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        """What segbin promises if `strict`, and otherwise what a peer is allowed."""
        return Tolerance()

    @property
    def result_bytes(self) -> int:
        return math.prod(self.result_shape) * numpy_dtype(self.result_dtype).itemsize

    def scaled(self, factor: int) -> "Problem":
        """The same problem with `factor` times the input."""
        return replace(self, shape=(self.shape[0] * factor, *self.shape[1:]))

    def fault(
        self, result: Array, reference: Array, tolerance: Tolerance, *, strict: bool
    ) -> str | None:
        """Says what is wrong with `result`, if anything is."""
        if result.shape != self.result_shape:
            return f"shape {result.shape}, not {self.result_shape}"
        if (strict or self.fixed_dtype) and result.dtype.name != self.result_dtype:
            return f"dtype {result.dtype.name}, not {self.result_dtype}"
        result, reference = result.reshape(-1), reference.reshape(-1)
        wide = np.float64 if reference.itemsize == 8 else np.float32
        for start in range(0, result.size, _PIECE):
            got, want = result[start : start + _PIECE], reference[start : start + _PIECE]
            if tolerance == Tolerance():
                right = got == want
            else:
                got, want = got.astype(wide, copy=False), want.astype(wide, copy=False)
                right = abs(got - want) <= tolerance.relative * abs(want) + tolerance.absolute
            if not right.all():
                first = int(right.argmin())
                return f"element {start + first} is {got[first]}, not {want[first]}"
        return None


@dataclass(frozen=True)
class SegmentSum(Problem):
    operator = "segment_sum"
    fixed_dtype = True

    dtype: str
    segments: int
    id_dtype: str = "int64"
    skew: Skew = "uniform"

    @property
    def result_shape(self) -> Shape:
        return (self.segments, *self.shape[1:])

    @property
    def result_dtype(self) -> str:
        return self.dtype

    @property
    def is_16_bit(self) -> bool:
        return self.dtype in ("float16", "bfloat16")

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        if self.dtype in ULP:
            data = rng.standard_normal(self.shape, np.float32)
        else:
            data = rng.integers(-1000, 1000, self.shape, self.dtype)
        ids = draw_ids(rng, self.shape[:1], self.segments, self.skew, self.id_dtype)
        return data.astype(numpy_dtype(self.dtype), copy=False), ids

    def reference(self, *inputs: Array) -> Array:
        data, ids = inputs
        width = math.prod(self.shape[1:])
        sums = np.zeros(self.segments * width, np.float32 if self.is_16_bit else data.dtype)
        step = max(1, _PIECE // width)
        for start in range(0, len(ids), step):
            rows = slice(start, start + step)
            cells = ids[rows, None].astype(np.int64) * width + np.arange(width)
            np.add.at(sums, cells.reshape(-1), data[rows].astype(sums.dtype).reshape(-1))
        return sums.astype(data.dtype, copy=False).reshape(self.result_shape)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        if strict or self.dtype not in ULP:
            return Tolerance()
        # A peer may add in any order, but in no less than float32. Over n standard normal values,
        # the rounding errors of one order come to about n / 5 units of float32's last place.
        longest = int(np.bincount(inputs[1].astype(np.int64, copy=False)).max())
        unit = min(ULP[self.dtype], ULP["float32"])
        return Tolerance(relative=ULP[self.dtype], absolute=4 * longest * unit)


@dataclass(frozen=True)
class Bincount(Problem):
    """`bincount` with a given length for 1-D input, and `dense_bincount` for 2-D or binary."""

    operator = "bincount"
    fixed_dtype = False

    dtype: str
    bins: int
    skew: Skew = "uniform"
    weighted: bool = False
    binary: bool = False
    weight_dtype: str = "float32"

    @property
    def dense(self) -> bool:
        return self.binary or len(self.shape) == 2

    @property
    def result_shape(self) -> Shape:
        return (*self.shape[:-1], self.bins)

    @property
    def result_dtype(self) -> str:
        if self.weighted:
            return self.weight_dtype
        return "float32" if self.dense else "int64"

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        ids = draw_ids(rng, self.shape, self.bins, self.skew, self.dtype)
        if not self.weighted:
            return (ids,)
        if self.weight_dtype in ULP:
            return ids, rng.random(self.shape, self.weight_dtype)
        return ids, rng.integers(-1000, 1000, self.shape, self.weight_dtype)

    def reference(self, *inputs: Array) -> Array:
        counts = _count_pieces(inputs[0], self.bins, *inputs[1:])
        return np.minimum(counts, 1, out=counts) if self.binary else counts

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        if not self.weighted or self.weight_dtype not in ULP:
            return Tolerance()
        if self.weight_dtype == "float64":
            return Tolerance(relative=1e-12)
        return Tolerance(relative=ULP["float32"] if strict else 10 * FLOAT32_THRESHOLD)


@dataclass(frozen=True)
class ExpSegsum(Problem):
    operator = "exp_segsum"
    fixed_dtype = True

    dtype: str

    @property
    def result_shape(self) -> Shape:
        return (*self.shape, self.shape[-1])

    @property
    def result_dtype(self) -> str:
        return self.dtype

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        return ((-0.2 * rng.random(self.shape)).astype(numpy_dtype(self.dtype)),)

    def reference(self, *inputs: Array) -> Array:
        n = self.shape[-1]
        x = inputs[0].reshape(-1, n).astype(np.float64)
        result = np.zeros((len(x), n, n), np.float64 if self.dtype == "float64" else np.float32)
        sums = np.zeros_like(x)
        for i in range(n):
            sums[:, :i] += x[:, i, None]
            result[:, i, : i + 1] = np.exp(sums[:, : i + 1])
        return result.reshape(self.result_shape)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        if self.dtype == "float64":
            return Tolerance(relative=1e-12)
        if self.dtype == "float32":
            relative = FLOAT32_THRESHOLD * (1 if strict else 10)
            return Tolerance(relative, absolute=relative * 1e-7)
        # The least float16, or what bfloat16 may flush to zero.
        return Tolerance(ULP[self.dtype], 2.0**-24 if self.dtype == "float16" else 2.0**-126)


@dataclass(frozen=True)
class ByteHistogram(Problem):
    operator = "byte_histogram"
    fixed_dtype = False

    skew: Skew = "uniform"
    masked: bool = False

    @property
    def result_shape(self) -> Shape:
        return (256,)

    @property
    def result_dtype(self) -> str:
        return "int64"

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        data = draw_ids(rng, self.shape, 256, self.skew, "uint8")
        return (data, rng.integers(0, 2, self.shape, np.bool_)) if self.masked else (data,)

    def reference(self, *inputs: Array) -> Array:
        return _count_pieces(inputs[0][inputs[1]] if self.masked else inputs[0], 256)
