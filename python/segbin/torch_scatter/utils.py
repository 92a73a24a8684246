"""A replacement for ``torch_scatter.utils``."""

from torch import Tensor

from segbin.torch_scatter._groups import aligned, axis_of

__all__ = ["broadcast"]


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expand ``src`` to the shape of ``other``, as the scatter functions expand their index.

    Args:
        src: The tensor to expand. If it has one axis, that axis is placed along ``dim``. Otherwise
            its axes match the leading axes of ``other``.
        other: The tensor whose shape the result has.
        dim: An axis of ``other``.

    Returns:
        A view of ``src``.
    """
    return aligned(src, other.dim(), axis_of("broadcast", other, dim)).expand(other.shape)
