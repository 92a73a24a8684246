"""The grouped statistics among the everyday tasks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.problems import ULP, Array, Problem, Shape, Tolerance

Name = Literal["mean", "std", "median"]


@dataclass(frozen=True)
class Statistics(Problem):
    """Statistics of each group along the first axes, which skip any NaN. No group is empty."""

    operator = "statistics"
    fixed_dtype = False

    dtype: str
    segments: int
    names: tuple[Name, ...]
    # Groups in turn, at random, or as rounded regions of an image.
    grouping: Literal["months", "uniform", "blobs"]
    missing: float = 0  # The share of the values that are NaN.

    @property
    def axes(self) -> Shape:
        return (0, 1) if self.grouping == "blobs" else (0,)

    @property
    def result_shape(self) -> Shape:
        shape = (self.segments, *self.shape[len(self.axes) :])
        return shape if len(self.names) == 1 else (len(self.names), *shape)

    @property
    def result_dtype(self) -> str:
        return self.dtype if self.dtype in ULP else "float64"

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        if self.dtype in ULP:
            data = 280 + 10 * rng.standard_normal(self.shape, self.dtype)
        else:
            data = rng.integers(0, np.iinfo(self.dtype).max, self.shape, self.dtype)
        if self.missing:
            data[rng.random(self.shape, "float32") < self.missing] = np.nan
        if self.grouping == "months":
            return data, np.arange(self.shape[0]) % self.segments
        if self.grouping == "uniform":
            return data, rng.integers(0, self.segments, self.shape[0])
        return data, self._blobs(rng)

    def _blobs(self, rng: np.random.Generator) -> Array:
        """A grid whose lines wave, with its cells numbered at random."""
        side = round(self.segments**0.5)
        y, x = np.ogrid[0 : side : self.shape[0] * 1j, 0 : side : self.shape[1] * 1j]
        rows, columns = (
            (a + 0.3 * np.sin(5 * b)).clip(0, side - 1).astype(np.int32)
            for a, b in ((y, x), (x, y))
        )
        return rng.permutation(self.segments).astype(np.uint16)[rows * side + columns]

    def reference(self, *inputs: Array) -> Array:
        data, ids = inputs
        rows = data.reshape(ids.size, *self.shape[ids.ndim :])
        order = np.argsort(ids, axis=None, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(ids.ravel()))[:-1])
        functions = [getattr(np, f"nan{name}" if self.missing else name) for name in self.names]
        results = [[f(rows[g].astype(np.float64), axis=0) for g in groups] for f in functions]
        return np.reshape(results, self.result_shape)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        unit = max(ULP[self.result_dtype], 1e-12)
        if strict:
            return Tolerance(unit)
        # Peers subtract sums of squares, which in float32 leaves a deviation only a few digits.
        return Tolerance(unit * (1e5 if "std" in self.names else 20))


@dataclass(frozen=True)
class Climatology(Statistics):
    """The same through xarray's `groupby`, for monthly data."""

    operator = "climatology"
