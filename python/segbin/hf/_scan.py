"""Stands in for the scan of transformers."""

import math
from typing import Any

import torch

from segbin._ssd_scan import ssd_scan


def takes(hidden_states: torch.Tensor, *_: Any, z: Any = None, **kwargs: Any) -> bool:
    """Whether segbin serves the call. The gate ``z`` is supported only by the GPU kernels."""
    return hidden_states.is_cpu and z is None


def step_sizes(dt: torch.Tensor, dt_bias: torch.Tensor | None, dt_softplus: bool) -> torch.Tensor:
    """Applies the bias and the softplus in the dtype of ``dt``, as transformers does."""
    if dt_bias is not None:
        dt = dt + dt_bias.to(dt.dtype)
    return torch.nn.functional.softplus(dt) if dt_softplus else dt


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
    """Replaces ``mamba2_chunk_scan``. Like the original, it computes in float32."""
    dt = step_sizes(dt, dt_bias, dt_softplus)
    if initial_states is not None:
        # The cache overwrites its state with the final one, but the backward pass still needs it.
        initial_states = initial_states.to(torch.float32, copy=torch.is_grad_enabled())
    y, final_state = ssd_scan(
        *(value.float() for value in (hidden_states, dt.clamp(*dt_limit), A, B, C)),
        D=None if D is None else D.float(),
        initial_state=initial_states,
        return_final_state=True,
        seq_idx=kwargs.get("seq_idx"),
    )
    if D is not None:  # transformers adds `D * x` last, which widens `y` in a float64 model.
        y = y.to(torch.promote_types(y.dtype, D.dtype))
    return (y, final_state) if return_final_states else y
