import torch


def activate(values: torch.Tensor, activation: str | None) -> torch.Tensor:
    """Applies the function that transformers knows by that name, if any."""
    from transformers.activations import ACT2FN  # Here, so `enable` can report its absence.

    return values if activation is None else ACT2FN[activation](values)
