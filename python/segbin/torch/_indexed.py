"""What the operators share that can find an extreme and its index."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from segbin.torch._operator import Operator
from segbin.torch._parameters import Arguments, Parameter, flag
from segbin.torch._segment_sum import redirect_to_zero

EXTREMES = ("max", "min")
RETURN_INDEX = flag("return_index")


class IndexedOperator(Operator):
    """Has ``RETURN_INDEX`` among its parameters, and returns the result and the index.

    The derivatives of an extreme need its index, so that is there whether or not it was asked for.
    A schema fixes the number of results, so any other reduction gives an index without rows.

    Args:
        finds_extreme: Says from the arguments whether there is an index.
    """

    _results = 2

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        finds_extreme: Callable[[Arguments], bool],
        **options: Any,
    ) -> None:
        super().__init__(name, parameters, **options)
        self._flag = parameters.index(RETURN_INDEX)
        self._finds_extreme = finds_extreme

    def __call__(self, *values: Any) -> Any:
        fitted, out = self._fit(values), values[-1]
        return_index = fitted[self._flag]
        if out is None:
            result, index = self._op(*fitted)
        else:
            index = self._op(*fitted)[1] if return_index else None
            result = super().__call__(*self._with_flag(fitted, False), out)
        return (result, index) if return_index else result

    def _with_flag(self, values: Sequence[Any], return_index: bool) -> tuple[Any, ...]:
        return (*values[: self._flag], return_index, *values[self._flag + 1 :])

    def _run(self, *values: Any) -> Any:
        arguments = self._bind(values)
        if arguments.return_index or self._finds_extreme(arguments):
            return super()._run(*self._with_flag(self._complete(values), True))
        result = super()._run(*values)
        return result, _new_index(result, rows=0)

    def _fake_result(self, arguments: Arguments) -> Any:
        result = super()._fake_result(arguments)
        rows = result.shape[0] if self._finds_extreme(arguments) else 0
        return result, _new_index(result, rows)


def _new_index(result: torch.Tensor, rows: int) -> torch.Tensor:
    return result.new_empty((rows, *result.shape[1:]), dtype=torch.int64)


def pick_rows(values: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """Takes each element from the row that ``index`` names, or zero if it names none."""
    padded, rows = redirect_to_zero(values, 0, values.shape[0], index)
    return padded.gather(0, rows)
