"""Precise and exact sums, whose peer is segbin's own default sum."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.problems import ULP, Array, Problem, Shape, Skew, Tolerance, draw_ids


@dataclass(frozen=True)
class AccurateSum(Problem):
    operator = "accurate_sum"
    fixed_dtype = True

    dtype: str
    segments: int
    option: Literal["exact", "precise"] = "exact"
    skew: Skew = "uniform"
    spans_all_exponents: bool = False

    @property
    def result_shape(self) -> Shape:
        return (self.segments, *self.shape[1:])

    @property
    def result_dtype(self) -> str:
        return self.dtype

    def draw_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        data = rng.standard_normal(self.shape, self.dtype)
        if self.spans_all_exponents:  # Short of the last few, so that no sum overflows.
            info = np.finfo(self.dtype)
            data = np.ldexp(data, rng.integers(info.minexp, info.maxexp - 16, self.shape))
        return data, draw_ids(rng, self.shape[:1], self.segments, self.skew, "int64")

    def reference(self, *inputs: Array) -> Array:
        data, ids = inputs
        ends = np.cumsum(np.bincount(ids, minlength=self.segments))
        groups = np.split(data.reshape(len(data), -1)[np.argsort(ids)], ends[:-1])
        sums = [math.fsum(column) for group in groups for column in group.T.tolist()]
        return np.array(sums).astype(self.dtype).reshape(self.result_shape)

    def tolerance(self, inputs: tuple[Array, ...], *, strict: bool) -> Tolerance:
        if strict and self.option == "exact":
            return Tolerance()
        # The errors of a running sum add up as a random walk does.
        longest = int(np.bincount(inputs[1]).max())
        return Tolerance(absolute=ULP[self.dtype] * longest * float(abs(inputs[0]).max()))
