"""Finds the scan in the module of each model, and puts ``ssd_scan`` in its place."""

import math
from collections.abc import Callable
from typing import Any

import torch

from segbin._patching import Patch, signature_of
from segbin._ssd_scan import ssd_scan

_MODELS = ("mamba2", "bamba", "zamba2", "falcon_h1", "nemotron_h", "granitemoehybrid")
_FUNCTION = "mamba2_chunk_scan"  # Each model's module has a copy of its own.
# Options of the GPU kernels. transformers' own function decides what they mean on a CPU.
_KERNEL_OPTIONS = ("z", "seq_idx", "cu_seqlens")


def enable() -> None:
    """Replace the scan of each model. Calling it again changes nothing.

    Raises:
        ImportError: transformers is not installed.
        RuntimeError: This release of transformers has another scan. Nothing is then replaced.
    """
    _PATCH.apply()


def disable() -> None:
    """Put back what ``enable`` replaced, if anything."""
    _PATCH.undo()


def _on_the_cpu_instead_of(original: Callable[..., Any]) -> Callable[..., Any]:
    def scan(hidden_states: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        has_kernel_option = any(kwargs.get(name) is not None for name in _KERNEL_OPTIONS)
        chosen = _chunk_scan if hidden_states.is_cpu and not has_kernel_option else original
        return chosen(hidden_states, *args, **kwargs)

    return scan


def _chunk_scan(
    hidden_states: torch.Tensor,
    dt: torch.Tensor,
    A: torch.Tensor,
    B: torch.Tensor,
    C: torch.Tensor,
    chunk_size: int,
    D: torch.Tensor | None = None,
    dt_bias: torch.Tensor | None = None,
    initial_states: torch.Tensor | None = None,
    dt_softplus: bool = False,
    dt_limit: tuple[float, float] = (0.0, math.inf),
    return_final_states: bool = False,
    **kwargs: Any,
) -> Any:
    """Like transformers, it prepares ``dt`` in its own dtype, and scans in float32."""
    if dt_bias is not None:
        dt = dt + dt_bias.to(dt.dtype)
    if dt_softplus:
        dt = torch.nn.functional.softplus(dt)
    if initial_states is not None:
        # The cache overwrites its state with the final one, but the backward pass still needs it.
        initial_states = initial_states.to(torch.float32, copy=torch.is_grad_enabled())
    y, final_state = ssd_scan(
        *(value.float() for value in (hidden_states, dt.clamp(*dt_limit), A, B, C)),
        D=None if D is None else D.float(),
        initial_state=initial_states,
        return_final_state=True,
    )
    if D is not None:  # transformers adds `D * x` last, which widens `y` in a float64 model.
        y = y.to(torch.promote_types(y.dtype, D.dtype))
    return (y, final_state) if return_final_states else y


_PATCH = Patch(
    extra="hf",
    package="transformers",
    modules=[f"transformers.models.{model}.modeling_{model}" for model in _MODELS],
    function=_FUNCTION,
    signature=signature_of(_chunk_scan),
    replacement=_on_the_cpu_instead_of,
)
