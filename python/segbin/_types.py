"""The type aliases that the public signatures use."""

from typing import Any, Literal, SupportsIndex, TypeAlias

# torch is optional, so none of these three can name its types.

ArrayLike: TypeAlias = Any
"""A NumPy array, torch tensor, DLPack producer, buffer, object with ``__array__``, or list."""

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

DTypeLike: TypeAlias = Any
"""A ``torch.dtype``, a dtype's name, or whatever ``numpy.dtype`` takes."""

OutOfRange: TypeAlias = Literal["raise", "drop"]

Axis: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
"""One axis, several, or None for all."""

Aggregation: TypeAlias = Literal["sum", "mean", "max", "min"]
"""The reductions that ``aggregate`` and the backward functions take."""
