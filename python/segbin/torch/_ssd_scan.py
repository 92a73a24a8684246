from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from segbin import _core
from segbin.torch._autograd import Derivatives
from segbin.torch._operator import BaseOperator
from segbin.torch._parameters import Arguments, Parameter, flag, optional_tensor, tensor

_INPUTS = [
    *(tensor(name, "float32") for name in ("x", "dt", "A", "B", "C")),
    *(optional_tensor(name, "float32") for name in ("D", "initial_state")),
]
_INPUT_NAMES = tuple(parameter.name for parameter in _INPUTS)


class _SeveralResults(BaseOperator):
    """Where ``_core`` gives None, the operator gives an empty 1-D tensor, as torch's own do.

    Args:
        switches: For each result, the argument that must be given, or true, for there to be one.
        allocate: Gives results with unset elements, from arguments that may be symbolic.
    """

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        switches: Sequence[str],
        allocate: Callable[[Arguments], Sequence[torch.Tensor | None]],
        derivatives: Derivatives,
    ) -> None:
        super().__init__(name, parameters, len(switches), derivatives)
        self._kernel = getattr(_core, name)
        self._switches = tuple(map(self._names.index, switches))
        self._allocate = allocate

    def __call__(self, *values: Any) -> list[torch.Tensor | None]:
        fitted = self._fit(values)
        return [
            None if fitted[switch] is None or fitted[switch] is False else result
            for switch, result in zip(self._switches, self._op(*fitted), strict=True)
        ]

    def _run(self, *values: Any) -> Any:
        return _without_none(self._kernel(*self._complete(values)))

    def _fake_result(self, arguments: Arguments) -> Any:
        self._kernel(*self._placeholders(arguments))
        return _without_none(self._allocate(arguments))


def _without_none(results: Sequence[Any]) -> tuple[torch.Tensor, ...]:
    return tuple(results[0].new_empty(0) if result is None else result for result in results)


def _inputs(a: Arguments) -> list[Any]:
    return [getattr(a, name) for name in _INPUT_NAMES]


def _allocate_results(a: Arguments) -> tuple[torch.Tensor, torch.Tensor | None]:
    batch, _, heads, channels = a.x.shape
    state = a.x.new_empty((batch, heads, channels, a.B.shape[3]), dtype=torch.float32)
    return a.x.new_empty(a.x.shape), state if a.return_final_state else None


def _allocate_gradients(a: Arguments) -> list[torch.Tensor | None]:
    return [None if value is None else value.new_empty(value.shape) for value in _inputs(a)]


def _backward(a: Arguments, grad: torch.Tensor, grad_final_state: torch.Tensor) -> Any:
    return ssd_scan_backward(grad, *_inputs(a), grad_final_state if a.return_final_state else None)


def _refuse(*_: object) -> NoReturn:
    raise NotImplementedError("ssd_scan: only first derivatives in reverse mode are available")


ssd_scan = _SeveralResults(
    "ssd_scan",
    [*_INPUTS, flag("return_final_state")],
    ("x", "return_final_state"),
    _allocate_results,
    Derivatives(_INPUT_NAMES, _INPUT_NAMES, _backward, _refuse),
)

ssd_scan_backward = _SeveralResults(
    "ssd_scan_backward",
    [tensor("grad", "float32"), *_INPUTS, optional_tensor("grad_final_state", "float32")],
    _INPUT_NAMES,
    _allocate_gradients,
    Derivatives(("grad", *_INPUT_NAMES, "grad_final_state"), (), _refuse, _refuse),
)
