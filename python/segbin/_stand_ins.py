"""Placeholder arrays that take no memory, for checking a call whose data is not loaded.

Calling the operator on them applies its own rules, and raises its own errors.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from segbin._boxes import Shape


class Described(NamedTuple):
    """An array's shape and dtype. An unknown extent is negative, and matches only its equal."""

    shape: Shape
    dtype: Any


class UnknownExtentError(ValueError):
    """Shapes do not match, and the operator cannot report how, because an extent is unknown."""


def stand_in(shape: Shape, dtype: Any) -> Any:
    """A broadcast zero of this shape. It is a tensor if ``dtype`` is torch's."""
    if any(extent < 0 for extent in shape):
        raise UnknownExtentError
    if isinstance(dtype, np.dtype):
        return np.broadcast_to(np.zeros((), dtype), shape)
    return sys.modules["torch"].zeros((), dtype=dtype).expand(shape)


def stand_ins(arrays: dict[str, Any], *, agree: bool, extent: int = 0) -> dict[str, Any]:
    """Placeholders with the ranks and dtypes of ``arrays``.

    If the shapes ``agree``, every axis has ``extent`` elements, so that the call does no real work.
    Otherwise they keep the true shapes, so that the operator raises its error about them.
    """
    return {
        name: stand_in((extent,) * len(array.shape) if agree else array.shape, array.dtype)
        for name, array in arrays.items()
    }


def have_one_shape(arrays: dict[str, Any]) -> bool:
    return len({tuple(array.shape) for array in arrays.values()}) == 1
