"""Arrays that take no memory, on which an operator checks a call whose data is not at hand.

That way the rules and their messages stay the operator's own.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from segbin._boxes import Shape


class Described(NamedTuple):
    """What is known of an array. A negative extent is not known, and agrees only with itself."""

    shape: Shape
    dtype: Any


class UnknownExtentError(ValueError):
    """Shapes disagree, and the operator cannot say how, as an extent is not known."""


def stand_in(shape: Shape, dtype: Any) -> Any:
    """Zeros: a NumPy array, or a tensor for a ``torch.dtype``."""
    if any(extent < 0 for extent in shape):
        raise UnknownExtentError
    if isinstance(dtype, np.dtype):
        return np.broadcast_to(np.zeros((), dtype), shape)
    return sys.modules["torch"].zeros((), dtype=dtype).expand(shape)


def stand_ins(arrays: dict[str, Any], *, agree: bool, extent: int = 0) -> dict[str, Any]:
    """Tiny arrays of the same ranks and dtypes, if the shapes agree.

    Otherwise they have the true shapes, which the operator refuses before it starts any work.
    """
    return {
        name: stand_in((extent,) * len(array.shape) if agree else array.shape, array.dtype)
        for name, array in arrays.items()
    }


def have_one_shape(arrays: dict[str, Any]) -> bool:
    return len({tuple(array.shape) for array in arrays.values()}) == 1
