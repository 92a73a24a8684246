"""Advances the cached states by one token.

Each ``takes_*`` function says whether the ``update_*`` function after it can serve a call.
"""

from typing import Any

import torch

from segbin._ssd_scan import ssd_scan
from segbin.hf._activation import activate
from segbin.hf._scan import step_sizes


def _suits(state: torch.Tensor, hidden_states: torch.Tensor) -> bool:
    """Leaves float64 models to transformers, whose decoding, unlike its scan, stays in float64."""
    return state.is_cpu and torch.float64 not in (state.dtype, hidden_states.dtype)


def takes_state(
    state: torch.Tensor,
    hidden_states: torch.Tensor,
    dt: torch.Tensor,
    A: torch.Tensor,
    B: torch.Tensor,
    C: torch.Tensor,
    D: torch.Tensor | None = None,
    dt_bias: torch.Tensor | None = None,
    *_: Any,
    seq_idx: torch.Tensor | None = None,
    **kwargs: Any,
) -> bool:
    """Requires ``dt``, ``A``, ``D`` and ``dt_bias`` to be the same for all channels of a head."""
    return (
        _suits(state, hidden_states)
        and (seq_idx is None or seq_idx.shape[-1] == 1)
        and _repeats(dt, 2)
        and all(value is None or _repeats(value, 1) for value in (A, D, dt_bias))
    )


def _repeats(value: torch.Tensor, axis: int) -> bool:
    """Whether it is expanded along every axis from ``axis`` on."""
    return value.ndim > axis and not any(value.stride()[axis:])


def update_state(
    state: torch.Tensor,
    hidden_states: torch.Tensor,
    dt: torch.Tensor,
    A: torch.Tensor,
    B: torch.Tensor,
    C: torch.Tensor,
    D: torch.Tensor | None = None,
    dt_bias: torch.Tensor | None = None,
    dt_softplus: bool = False,
    z: torch.Tensor | None = None,
    **kwargs: Any,
) -> torch.Tensor:
    D, dt_bias = (None if value is None else value[:, 0] for value in (D, dt_bias))
    dt = step_sizes(dt[:, None, :, 0], dt_bias, dt_softplus)
    y, final_state = _step(state, hidden_states[:, None], dt, A[:, 0, 0], B[:, None], C[:, None], D)
    state.copy_(final_state)
    result: torch.Tensor = y[:, 0]
    return result if z is None else (result * torch.nn.functional.silu(z)).to(result.dtype)


def takes_layer(
    module: Any,
    hidden_states: torch.Tensor,
    B: torch.Tensor,
    C: torch.Tensor,
    dt: torch.Tensor,
    cache: Any,
    **kwargs: Any,
) -> bool:
    if cache is None or hidden_states.shape[1] != 1:
        return False
    state = cache.get_recurrent_state(module.layer_idx, state_idx=0)
    return state is not None and _suits(state, hidden_states)


def update_layer(
    module: Any,
    hidden_states: torch.Tensor,
    B: torch.Tensor,
    C: torch.Tensor,
    dt: torch.Tensor,
    cache: Any,
    **kwargs: Any,
) -> torch.Tensor:
    """Replaces a whole step, to copy the state once where the original copies it three times."""
    state = cache.get_recurrent_state(module.layer_idx, state_idx=0)
    x = hidden_states.unflatten(2, (module.num_heads, -1))
    B, C = (value.unflatten(2, (module.n_groups, -1)) for value in (B, C))
    dt = step_sizes(dt, module.dt_bias, dt_softplus=True)
    y, final_state = _step(state, x, dt, -module.A_log.float().exp(), B, C, module.D)
    cache.update_recurrent_state(final_state, module.layer_idx)
    return y.flatten(2)


def _step(
    state: torch.Tensor,
    x: torch.Tensor,
    dt: torch.Tensor,
    A: torch.Tensor,
    B: torch.Tensor,
    C: torch.Tensor,
    D: torch.Tensor | None,
) -> tuple[torch.Tensor, torch.Tensor]:
    needs_gradient = any(v is not None and v.requires_grad for v in (state, x, dt, A, B, C, D))
    if needs_gradient and torch.is_grad_enabled():
        state = state.clone()  # It is about to be overwritten, but the backward pass needs it.
    y, final_state = ssd_scan(x, dt, A, B, C, D=D, initial_state=state, return_final_state=True)
    return y, final_state


def takes_convolution(hidden_states: torch.Tensor, *_: Any, **kwargs: Any) -> bool:
    return hidden_states.is_cpu and hidden_states.shape[-1] == 1


def update_convolution(
    hidden_states: torch.Tensor,
    conv_state: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    activation: str | None = None,
) -> torch.Tensor:
    """Computes a weighted sum, since ``conv1d`` takes far longer to set up than one token takes."""
    window = torch.cat([conv_state, hidden_states], -1).to(weight.dtype)
    conv_state.copy_(window[..., 1:])
    wide = torch.promote_types(weight.dtype, torch.float32)
    total = (window[..., -weight.shape[-1] :].to(wide) * weight).sum(-1)
    if bias is not None:
        total = total + bias
    return activate(total.to(weight.dtype), activation).to(hidden_states.dtype)[..., None]
