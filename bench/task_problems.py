"""What the everyday tasks compute, beyond the four operators of `problems.py`."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.problems import (
    FLOAT32_THRESHOLD,
    ULP,
    Array,
    Problem,
    Shape,
    Skew,
    Tolerance,
    draw_edges,
    draw_ids,
)

Reduce = Literal["sum", "mean", "prod", "max", "min", "argmax", "argmin", "count"]


@dataclass(frozen=True)
class _Floats(Problem):
    """Floats in, and the same dtype out."""

    fixed_dtype = True

    dtype: str

    @property
    def result_dtype(self) -> str:
        return self.dtype

    def draw_values(self, rng: np.random.Generator) -> Array:
        return rng.standard_normal(self.shape, self.dtype)


@dataclass(frozen=True)
class Reduction(_Floats):
    """One reducer over adjacent axes. No segment may be empty, as the peers fill differently."""

    operator = "reduction"

    segments: int
    reduce: Reduce = "sum"
    axes: Shape = (0,)
    id_dtype: str = "int64"
    id_shape: Shape | None = None  # For an id for each element. Otherwise the ids are shared.
    skew: Skew = "uniform"
    with_index: bool = False  # The values and their positions are checked as one stacked array.
    strides: Shape | None = None  # Of the data, in elements, unless it is dense.

    @property
    def outer(self) -> Shape:
        return self.shape[: self.axes[0]]

    @property
    def reduced(self) -> Shape:
        return self.shape[self.axes[0] : self.axes[-1] + 1]

    @property
    def inner(self) -> Shape:
        return self.shape[self.axes[-1] + 1 :]

    @property
    def value_shape(self) -> Shape:
        return (*self.outer, self.segments, *self.inner)

    @property
    def result_shape(self) -> Shape:
        return (2, *self.value_shape) if self.with_index else self.value_shape

    @property
    def result_dtype(self) -> str:
        if self.reduce in ("argmax", "argmin", "count"):
            return "int64"
        return "float64" if self.with_index else self.dtype

    def laid_out(self, data: Array) -> Array:
        """The same values with the problem's strides, which a way arranges before it is timed."""
        if self.strides is None:
            return data
        span = 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))
        steps = [step * data.itemsize for step in self.strides]
        view = np.lib.stride_tricks.as_strided(np.zeros(span, data.dtype), self.shape, steps)
        view[...] = data
        return view

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        data = self.draw_values(rng)
        ids = draw_ids(rng, self.id_shape or self.reduced, self.segments, self.skew, self.id_dtype)
        return 1 + data / 1000 if self.reduce == "prod" else data, ids

    def cells(self, ids: Array) -> Array:
        """For each element of the flat data, its place in the flat result."""
        if self.shape == (ids.size,):
            return ids
        starts = np.arange(math.prod(self.value_shape)).reshape(self.value_shape)
        starts = starts.take(0, self.axes[0]).reshape(
            *self.outer, *(1,) * len(self.axes), *self.inner
        )
        spread = ids.reshape(self.id_shape or (*self.reduced, *(1,) * len(self.inner)))
        return (starts + spread * np.intp(math.prod(self.inner))).reshape(-1)

    def reference(self, *inputs: Array) -> Array:
        values, cells = inputs[0].astype(np.float64).reshape(-1), self.cells(inputs[1])
        if self.reduce == "count":
            return np.bincount(cells).reshape(self.result_shape)
        ufunc, start = UFUNCS[self.reduce.removeprefix("arg")]
        result = np.full(math.prod(self.value_shape), start)
        ufunc.at(result, cells, values)
        if self.reduce == "mean":
            result /= np.bincount(cells)
        if self.with_index or self.reduce.startswith("arg"):
            (extremes,) = np.nonzero(values == result[cells])
            positions = extremes // math.prod(self.inner) % math.prod(self.reduced)
            firsts = np.full(result.size, np.inf)
            np.minimum.at(firsts, cells[extremes], positions)
            result = np.stack([result, firsts]) if self.with_index else firsts
        return result.reshape(self.result_shape)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        # The rounding errors in a sum of n standard normal values come to about n / 5 units.
        unit, length = ULP[self.dtype], int(np.bincount(self.cells(inputs[1])).max())
        return {
            "sum": Tolerance(unit, 4 * length * unit),
            "mean": Tolerance(unit, 4 * (ULP["float64"] if strict else unit)),
            "prod": Tolerance(length * unit),
        }.get(self.reduce, Tolerance())


# Each reducer's ufunc, and the value that it starts from.
UFUNCS = {
    "sum": (np.add, 0.0),
    "mean": (np.add, 0.0),
    "prod": (np.multiply, 1.0),
    "max": (np.maximum, -np.inf),
    "min": (np.minimum, np.inf),
}


@dataclass(frozen=True)
class OffsetSum(Reduction):
    """Sums runs of rows, given where each starts."""

    operator = "offset_sum"

    skew: Skew = "sorted"

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        data, ids = super().draw_inputs(rng)
        return data, np.searchsorted(ids, np.arange(self.segments + 1))

    def cells(self, ids: Array) -> Array:
        return super().cells(np.arange(self.segments).repeat(np.diff(ids)))


@dataclass(frozen=True)
class Accumulation(Reduction):
    """Adds rows into a table of ones, which each way keeps from call to call."""

    operator = "accumulation"

    def new_table(self) -> Array:
        return np.ones(self.result_shape, self.dtype)

    def reference(self, *inputs: Array) -> Array:
        table = self.new_table()
        np.add.at(table, inputs[1], inputs[0])
        return table

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        return Tolerance() if strict else Tolerance(absolute=16 * ULP[self.dtype])


@dataclass(frozen=True)
class Softmax(_Floats):
    """Of one value a row."""

    operator = "softmax"

    segments: int

    @property
    def result_shape(self) -> Shape:
        return self.shape

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        return self.draw_values(rng), rng.integers(0, self.segments, self.shape)

    def reference(self, *inputs: Array) -> Array:
        powers, ids = np.exp(inputs[0].astype(np.float64)), inputs[1]
        return powers / np.bincount(ids, powers)[ids]

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        return Tolerance(FLOAT32_THRESHOLD * (1 if strict else 10))


@dataclass(frozen=True)
class Aggregation(_Floats):
    """Sums along the edges of a graph, which each library prepares ahead of the call."""

    operator = "aggregation"

    edges: int
    transposed: bool = False  # Whether the features are a transposed view of the stored array.
    # No weights, or those of edges in random order, or of edges sorted as a CSR matrix's are.
    weights: Literal["none", "shuffled", "sorted"] = "shuffled"

    @property
    def result_shape(self) -> Shape:
        return self.shape

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        x, edge_index = self.draw_values(rng), draw_edges(rng, self.shape[0], self.edges)
        weight = rng.random(edge_index.shape[1], self.dtype)
        if self.weights == "none":
            weight[:] = 1
        elif self.weights == "sorted":
            edge_index = edge_index.take(np.argsort(edge_index[1], kind="stable"), 1)
        return np.ascontiguousarray(x.T) if self.transposed else x, edge_index, weight

    def reference(self, *inputs: Array) -> Array:
        stored, (sources, targets), weight = inputs
        features = np.ascontiguousarray(stored if self.transposed else stored.T, np.float64)
        return np.stack([np.bincount(targets, f[sources] * weight, f.size) for f in features], 1)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        longest = int(np.bincount(inputs[1][1]).max())
        return Tolerance(ULP[self.dtype], 4 * longest * ULP[self.dtype])


@dataclass(frozen=True)
class ChannelCounts(Problem):
    """A histogram of each channel of an image, whose channels come last."""

    operator = "channel_counts"
    fixed_dtype = False

    # A photograph is repeated to fill the shape. With more than 8 bits, its lowest are noise.
    content: Literal["photograph", "noise"] = "photograph"
    bits: int = 8

    @property
    def bins(self) -> int:
        return 2**self.bits

    @property
    def result_shape(self) -> Shape:
        return (self.shape[-1], self.bins)

    @property
    def result_dtype(self) -> str:
        return "int64"

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        dtype = "uint8" if self.bits == 8 else "uint16"
        if self.content == "noise":
            return (draw_ids(rng, self.shape, self.bins, "skewed", dtype),)
        from sklearn.datasets import load_sample_image

        image = load_sample_image("china.jpg")
        for axis, size in enumerate(self.shape):
            image = image.take(range(size), axis, mode="wrap")
        steps = self.bins // 256
        return (image.astype(dtype) * steps + rng.integers(0, steps, self.shape, dtype),)

    def reference(self, *inputs: Array) -> Array:
        counts = np.zeros(self.result_shape, np.int64)
        for channel, row in enumerate(counts):
            np.add.at(row, inputs[0][..., channel].reshape(-1), 1)
        return counts
