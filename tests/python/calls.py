"""The list of every operator, with one ordinary call of each, for what holds for them all."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import segbin
from segbin._table import TABLE


@dataclass
class Example:
    name: str
    arrays: dict
    options: dict = field(default_factory=dict)

    @property
    def row(self):
        return TABLE[self.name]

    def __call__(self, convert=None, **overrides):
        """Gives the operator's first result, after applying `convert` to each array."""
        arrays = {name: convert(a) if convert else a for name, a in self.arrays.items()}
        result = getattr(segbin, self.name)(**arrays | self.options | overrides)
        return result[0] if isinstance(result, tuple) else result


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

    def by_segment(name, options=None, **arrays):
        return Example(
            name, arrays | {"segment_ids": ids(rows)}, {"num_segments": 6, **(options or {})}
        )

    matrices = (2 * scale, 9, 9)
    nodes = rows // 2
    on_graph = {"graph": segbin.Graph(rng.integers(0, nodes, (2, rows)), nodes)}
    tokens = (2, 6 * scale)
    scan = {
        "x": floats(*tokens, 2, 3),
        "dt": abs(floats(*tokens, 2)),
        "A": -abs(floats(2)),
        "B": floats(*tokens, 1, 4),
        "C": floats(*tokens, 1, 4),
    }
    return [
        *(
            by_segment(f"segment_{name}", data=floats(rows, 3, 6))
            for name in ("sum", "mean", "max", "min", "softmax")
        ),
        by_segment(
            "segment_reduce", {"reduce": "max", "axis": 1, "fill": 0}, data=floats(3, rows, 6)
        ),
        by_segment("segment_reduce_backward", {"reduce": "mean"}, grad=floats(6, 3, 6)),
        by_segment("segment_softmax_backward", grad=floats(rows, 6), y=abs(floats(rows, 6))),
        Example("aggregate", {"x": floats(nodes, 3, 6), "weight": floats(rows, 3)}, on_graph),
        Example(
            "aggregate_backward", {"grad": floats(nodes, 3, 6), "weight": floats(rows, 3)}, on_graph
        ),
        Example(
            "aggregate_weight_backward", {"grad": floats(nodes, 6), "x": floats(nodes, 6)}, on_graph
        ),
        Example("ssd_scan", scan),
        Example("ssd_scan_backward", {"grad": floats(*tokens, 2, 3), **scan}),
        Example(
            "bincount",
            {"x": ids(3, rows), "weights": floats(3, rows), "mask": mask(3, rows)},
            {"length": 6},
        ),
        Example(
            "dense_bincount",
            {"input": ids(3, rows) - 1, "weights": floats(3, rows)},
            {"size": 3},
        ),
        Example(
            "confusion_matrix",
            {"target": ids(3, rows), "prediction": ids(3, rows)},
            {"num_classes": 5},
        ),
        Example("byte_histogram", {"data": ids(9, rows).astype(np.uint8), "mask": mask(9, rows)}),
        Example("bin_ids", {"x": floats(3, rows), "edges": np.array([-1, 0, 0.5, 2], np.float32)}),
        Example("factorize", {"keys": ids(rows, 2)}),
        Example("exp_segsum", {"x": -abs(floats(*matrices[:2]))}),
        Example(
            "exp_segsum_backward",
            {"grad": floats(*matrices), "y": np.tril(abs(floats(*matrices)))},
        ),
    ]


def for_each(calls):
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.name)


CALLS = make_calls()
every_call = for_each(CALLS)
# Only its keys tell the shape of what `factorize` gives, as for `torch.unique`.
every_call_of_known_shape = for_each([call for call in CALLS if call.name != "factorize"])
every_call_with_out = for_each([call for call in CALLS if call.row.takes_out])
every_accumulating_call = for_each([call for call in CALLS if call.row.accumulates])
