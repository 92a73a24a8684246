"""Keeps the documents of a packed batch apart in the layers around the scan."""

import copy
import sys
from functools import partial, wraps
from typing import Any

import torch
from torch.nn.functional import pad

from segbin._patching import Function
from segbin._refusal import refusal
from segbin.hf._activation import activate

_MASKED_ATTENTION = ("sdpa", "eager")


def is_packed(*args: Any, seq_idx: torch.Tensor | None = None, **kwargs: Any) -> bool:
    """Whether the call has a ``seq_idx``, and its first tensor is on the CPU."""
    if seq_idx is None:
        return False
    return next(v.is_cpu for v in (*args, *kwargs.values()) if isinstance(v, torch.Tensor))


def decline_to_fuse(*args: Any, **kwargs: Any) -> None:
    """Replaces the fused kernel. Given None, a layer runs the convolution and the scan in turn."""


def _number_documents(seq_idx: torch.Tensor, sequences: int, tokens: int) -> torch.Tensor:
    """Numbers the documents from 0, since ``seq_idx`` may use one value for several of them.

    Any tokens before those of ``seq_idx`` are from a cache, and the first document continues them.
    """
    if seq_idx.ndim != 2 or seq_idx.shape[0] != sequences or seq_idx.shape[1] > tokens:
        problem = f"must have the shape (b, T) of the tokens, got {tuple(seq_idx.shape)}"
        raise refusal(ValueError, "segbin.hf", "seq_idx", problem)
    restarts = seq_idx[:, 1:] != seq_idx[:, :-1]
    return pad(restarts.cumsum(1), (tokens - restarts.shape[1], 0))


def convolve(
    hidden_states: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    activation: str | None = None,
    dilation: int = 1,
    **kwargs: Any,
) -> torch.Tensor:
    """The causal convolution of ``(b, channels, T)``, in which a token sees only its document."""
    wide = torch.promote_types(weight.dtype, torch.float32)
    x = hidden_states.mT.to(weight.dtype).to(wide)
    sequences, tokens, _ = x.shape
    documents = _number_documents(kwargs["seq_idx"], sequences, tokens)[..., None]
    newest, *older = weight.T.flip(0).to(wide).contiguous()
    total = x * newest if bias is None else torch.addcmul(bias, x, newest)
    for lag, factors in zip(range(dilation, tokens, dilation), older, strict=False):
        # Unlike a product with the mask, this lets no NaN through.
        seen = torch.where(documents[:, lag:] == documents[:, :-lag], x[:, :-lag], 0)
        total[:, lag:].addcmul_(seen, factors)
    return activate(total.to(weight.dtype), activation).to(hidden_states.dtype).mT


def handing_on_seq_idx(forward: Function) -> Function:
    """Makes ``Mamba2ForCausalLM`` give ``seq_idx`` to its layers, as transformers 5.25 does."""
    release = tuple(map(int, sys.modules["transformers"].__version__.split(".")[:2]))
    if release >= (5, 25):
        return forward

    @wraps(forward)
    def handing_on(model: Any, *args: Any, **kwargs: Any) -> Any:
        if is_packed(*args, **kwargs):
            model = copy.copy(model)  # Shallow, so that no other thread sees the change.
            vars(model)["backbone"] = partial(model.backbone, seq_idx=kwargs["seq_idx"])
        return forward(model, *args, **kwargs)

    return handing_on


def within_documents(forward: Function) -> Function:
    """Narrows an attention layer's mask.

    transformers does that itself, but only from ``position_ids``, and not with a cache or padding.
    """

    @wraps(forward)
    def narrowed(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if is_packed(*args, **kwargs) and layer.config._attn_implementation in _MASKED_ATTENTION:
            kwargs["attention_mask"] = _narrow(kwargs.get("attention_mask"), kwargs["seq_idx"])
        return forward(layer, *args, **kwargs)

    return narrowed


def _narrow(mask: torch.Tensor | None, seq_idx: torch.Tensor) -> torch.Tensor | None:
    """Restricts attention to each token's document. A None from sdpa means a plain causal mask."""
    sequences, tokens = len(seq_idx), seq_idx.shape[-1]
    if tokens == 1:
        return mask
    if mask is not None and mask.shape[-1] != tokens:
        problem = (
            f"has {tokens} tokens, but attention has {mask.shape[-1]} keys. "
            "A model with attention layers cannot pack onto a cache that is static or has tokens"
        )
        raise refusal(ValueError, "segbin.hf", "seq_idx", problem)
    documents = _number_documents(seq_idx, sequences, tokens)
    is_shared = documents[:, None, :, None] == documents[:, None, None, :]
    if mask is None:
        return is_shared.tril()
    if mask.dtype == torch.bool:
        return mask & is_shared
    return torch.where(is_shared, mask, torch.finfo(mask.dtype).min)
