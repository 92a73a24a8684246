"""One ordinary call of each operator, for the tests of what holds for them all."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import segbin


@dataclass
class Call:
    name: str
    arrays: dict
    options: dict = field(default_factory=dict)
    accumulates: bool = True

    def __call__(self, convert=None, **overrides):
        """Calls the operator, after applying `convert` to each array."""
        arrays = {name: convert(a) if convert else a for name, a in self.arrays.items()}
        return getattr(segbin, self.name)(**arrays | self.options | overrides)


def make_calls(scale=1):
    """`scale` lengthens the inputs; at 5000, every operator uses several threads."""
    rng = np.random.default_rng(0)
    rows = 24 * scale

    def floats(*shape):
        return rng.standard_normal(shape, np.float32)

    def ids(*shape):
        return rng.integers(0, 5, shape)

    def mask(*shape):
        return rng.random(shape) < 0.7

    matrices = (2 * scale, 9, 9)
    return [
        Call(
            "segment_sum",
            {"data": floats(rows, 3, 6), "segment_ids": ids(rows)},
            {"num_segments": 6},
        ),
        *(
            Call(
                name,
                {"data": floats(rows, 3, 6), "segment_ids": ids(rows)},
                {"num_segments": 6},
                False,
            )
            for name in ("segment_mean", "segment_max", "segment_softmax")
        ),
        Call(
            "bincount",
            {"x": ids(3, rows), "weights": floats(3, rows), "mask": mask(3, rows)},
            {"length": 6},
        ),
        Call(
            "dense_bincount",
            {"input": ids(3, rows) - 1, "weights": floats(3, rows)},
            {"size": 3},
            False,
        ),
        Call(
            "confusion_matrix",
            {"target": ids(3, rows), "prediction": ids(3, rows)},
            {"num_classes": 5},
        ),
        Call("byte_histogram", {"data": ids(9, rows).astype(np.uint8), "mask": mask(9, rows)}),
        Call("exp_segsum", {"x": -abs(floats(*matrices[:2]))}, accumulates=False),
        Call(
            "exp_segsum_backward",
            {"grad": floats(*matrices), "y": np.tril(abs(floats(*matrices)))},
            accumulates=False,
        ),
    ]


def for_each(calls):
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.name)


CALLS = make_calls()
every_call = for_each(CALLS)
every_accumulating_call = for_each([call for call in CALLS if call.accumulates])
