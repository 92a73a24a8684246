"""The everyday tasks whose keys are not ids yet: real values, and arbitrary integers."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bench.problems import Array, Problem, Shape, Tolerance

RANGE = (-4.0, 4.0)
"""Of every dimension's bins. It leaves out a few normal values."""


@dataclass(frozen=True)
class Histogram(Problem):
    """`shape` is (dimensions, points). The second input has a weight or a value for each point."""

    operator = "histogram"
    fixed_dtype = False

    bins: int
    dtype: str = "float64"
    # Equal bins within `RANGE` or between the data's extremes; or edges that are drawn at random.
    spacing: Literal["equal", "automatic", "uneven"] = "equal"
    total: Literal["count", "weight", "mean"] = "count"
    on_edges: bool = False  # As measurements are that were rounded to the bins' width.

    @property
    def result_shape(self) -> Shape:
        return (self.bins,) * self.shape[0]

    @property
    def result_dtype(self) -> str:
        return "int64" if self.total == "count" and self.shape[0] == 1 else "float64"

    def scaled(self, factor: int) -> Problem:
        return replace(self, shape=(self.shape[0], self.shape[1] * factor))

    def edges(self) -> Array:
        if self.spacing == "uneven":
            return np.sort(np.random.default_rng(0).uniform(*RANGE, self.bins + 1))
        return np.linspace(*RANGE, self.bins + 1)

    def arguments(self) -> tuple[int | Array, object]:
        """The `bins` and `range` of NumPy's function for so many dimensions."""
        if self.spacing != "equal":
            return self.edges() if self.spacing == "uneven" else self.bins, None
        return self.bins, RANGE if self.shape[0] == 1 else [RANGE] * self.shape[0]

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        x = rng.standard_normal(self.shape, self.dtype)
        if self.total == "mean":  # So that no bin is empty, which the peers fill differently.
            x = rng.uniform(*RANGE, self.shape).astype(self.dtype)
        if self.on_edges:
            width = (RANGE[1] - RANGE[0]) / self.bins
            x = np.round(x / width) * width
        return x, rng.random(0 if self.total == "count" else self.shape[1])

    def reference(self, *inputs: Array) -> Array:
        x, addends = inputs

        def count(weights: Array | None) -> Array:
            if len(x) == 1:
                return np.histogram(x[0], *self.arguments(), weights=weights)[0]
            return np.histogramdd(list(x), *self.arguments(), weights=weights)[0]

        totals = count(None if self.total == "count" else addends)
        return totals / count(None) if self.total == "mean" else totals

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        return Tolerance(0 if self.total == "count" else 1e-11)


@dataclass(frozen=True)
class BinIds(Histogram):
    """The bin of each value, or -1."""

    operator = "bin_ids"

    @property
    def result_shape(self) -> Shape:
        return self.shape[1:]

    def reference(self, *inputs: Array) -> Array:
        x, edges = inputs[0][0], self.edges()
        ids = sum((x >= edge).astype(np.int64) for edge in edges[:-1]) - 1
        return np.where(x <= edges[-1], ids, -1)


@dataclass(frozen=True)
class ByKey(Problem):
    """Sums of float64 by 64-bit keys, or means of points by their voxel's coordinates.

    The groups may come in any order, so each column of a result is sorted before it is checked.
    """

    operator = "by_key"
    fixed_dtype = False

    distinct: int

    @property
    def is_cloud(self) -> bool:
        return len(self.shape) == 2

    @property
    def result_shape(self) -> Shape:
        return (self.distinct, *self.shape[1:])

    @property
    def result_dtype(self) -> str:
        return "float32" if self.is_cloud else "float64"

    def scaled(self, factor: int) -> Problem:
        shape = (self.shape[0] * factor, *self.shape[1:])
        return replace(self, shape=shape, distinct=self.distinct * factor)

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        groups = rng.integers(0, self.distinct, self.shape[0])
        groups[rng.permutation(self.shape[0])[: self.distinct]] = np.arange(self.distinct)
        if not self.is_cloud:
            return rng.integers(-(2**63), 2**63, self.distinct)[groups], rng.random(self.shape)
        extents = (800, 800, 40)  # A street in voxels of 10 cm.
        cells = rng.choice(np.prod(extents), self.distinct, replace=False)
        voxels = np.column_stack(np.unravel_index(cells, extents))[groups]
        return voxels, (voxels + rng.random(self.shape)).astype(np.float32) / 10

    def reference(self, *inputs: Array) -> Array:
        keys, values = inputs
        ids = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        sums = np.zeros(self.result_shape)
        np.add.at(sums, ids, values)
        return np.sort(sums / np.bincount(ids)[:, None] if self.is_cloud else sums, axis=0)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        return Tolerance(1e-12 if not self.is_cloud else 2.0**-23 if strict else 1e-5)

    def fault(
        self, result: Array, reference: Array, tolerance: Tolerance, *, strict: bool
    ) -> str | None:
        return super().fault(np.sort(result, axis=0), reference, tolerance, strict=strict)
