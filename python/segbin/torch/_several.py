"""Splits a ``segment_reduce`` of several reductions or quantiles into calls of its operator."""

from typing import Any

import torch

from segbin._arrays import has_items
from segbin._refusal import refusal
from segbin.torch._driver import Operator


class SeveralReductions(Operator):
    """A schema fixes the number and rank of results, so the operator takes one name and one q."""

    def __call__(self, *given: Any) -> Any:
        reduce, q = self._value(given, "reduce"), self._value(given, "q")
        if isinstance(reduce, tuple):
            passes_q = "quantile" not in reduce  # For the operator to refuse.
            return tuple(
                [
                    self._with(given, reduce=name, q=q if passes_q or name == "quantile" else None)
                    for name in reduce
                ]
            )
        if not has_items(q):
            return Operator.__call__(self, *given)
        if (out := given[-1]) is None:
            results = [self._with(given, q=each) for each in (q if len(q) else [0])]
            return torch.stack(results)[: len(q)]
        if len(out) != len(q):
            problem = f"must have a first axis of {len(q)}, one for each q, got {len(out)}"
            raise refusal(ValueError, self._row.name, "out", problem)
        for each, part in zip(q, out, strict=True):
            self._with((*given[:-1], part), q=each)
        return out

    def _value(self, given: tuple[Any, ...], name: str) -> Any:
        return given[self._names.index(name)]

    def _with(self, given: tuple[Any, ...], **changes: Any) -> Any:
        values = list(given)
        for name, value in changes.items():
            values[self._names.index(name)] = value
        return self(*values)
