import torch


def activate(values: torch.Tensor, activation: str | None) -> torch.Tensor:
    """Applies the function that transformers knows by that name, if any."""
    from transformers.activations import ACT2FN  # Late, so that `enable` reports a lack of it.

    return values if activation is None else ACT2FN[activation](values)
