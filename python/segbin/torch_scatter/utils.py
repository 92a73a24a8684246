"""What programs import from ``torch_scatter.utils``."""

from torch import Tensor

from segbin.torch_scatter._groups import aligned, axis_of

__all__ = ["broadcast"]


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expand ``src`` to the shape of ``other``, as the scatter functions do their index.

    One of a single axis lies along ``dim``. Any other is aligned with the leading axes.
    """
    return aligned(src, other.dim(), axis_of("broadcast", other, dim)).expand(other.shape)
