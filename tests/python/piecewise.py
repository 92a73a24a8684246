"""Calls of `segment_reduce` that every front end must get right, however it cuts them."""

from dataclasses import dataclass

import numpy as np
import pytest

import references
from segbin._core import MERGING_REDUCTIONS
from support import FLOATS

every_reduction = pytest.mark.parametrize("reduce", MERGING_REDUCTIONS)


@dataclass
class Case:
    data: np.ndarray
    ids: np.ndarray
    axis: tuple[int, ...]
    num_segments: int | None
    fill: int | None
    skip_nan: bool
    mask: np.ndarray | None  # Of the data's rank.
    ddof: int

    @property
    def options(self):
        return {
            "axis": self.axis,
            "fill": self.fill,
            "skip_nan": self.skip_nan,
            "ddof": self.ddof,
            "out_of_range": "drop",
        }

    def expected(self, reduce):
        count = self.num_segments or self.ids.max(initial=-1) + 1
        options = {"ddof": self.ddof} if reduce in ("var", "std") else {}
        options |= {} if self.mask is None else {"mask": self.mask}
        return references.segment_reduce(
            self.data, self.ids, count, reduce, self.axis, self.fill, self.skip_nan, **options
        )


def cases(count):
    """Powers of two, which combine exactly in any order; with many ties, and some NaNs."""
    rng = np.random.default_rng(0)
    dtypes = [*FLOATS, np.int32, np.int64, np.int8]
    for i in range(count):
        shape = rng.choice([0, 1, 3, 4, 6], rng.integers(1, 4), p=[0.04, 0.1, 0.3, 0.3, 0.26])
        axis = tuple(sorted(rng.permutation(len(shape))[: rng.integers(1, 4)].tolist()))
        dtype = dtypes[i % len(dtypes)]
        if dtype in FLOATS:
            data = rng.choice(
                [-2, -1, 0.5, 1, 2, np.nan], shape, p=[0.2, 0.2, 0.3, 0.2, 0.08, 0.02]
            )
        else:
            data = rng.choice([-2, -1, 1, 2], shape)
        is_shared = rng.random() < 0.5
        ids_shape = (
            shape[[*axis]] if is_shared else np.where(rng.random(len(shape)) < 0.3, 1, shape)
        )
        ids = rng.integers(-1, 5, ids_shape)
        mask = rng.random(np.where(rng.random(len(shape)) < 0.3, 1, shape)) < 0.7
        options = rng.choice([None, 4]), rng.choice([None, 1]), i % 3 == 0
        yield Case(data.astype(dtype), ids, axis, *options, mask if i % 4 == 1 else None, i % 2)
