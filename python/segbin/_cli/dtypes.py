"""The dtypes that a file may hold, by the names that users and .npy headers give them."""

import re
from typing import Any

import numpy as np

from segbin._extras import require

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY_NAMES = ["float16", "float32", "float64", *_INTEGERS, "bool"]
_ML_NAMES = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
_TYPE_CODE = re.compile(r"[<>|=](b1|[iu][1248]|f[248])")

NAMES = [*_NUMPY_NAMES, *_ML_NAMES]


def is_known(name: str) -> bool:
    """Rejects ``float`` and ``int``, which are ambiguous: 32 bits in C, but 64 in NumPy."""
    return name in NAMES or _TYPE_CODE.fullmatch(name) is not None


def named(name: str) -> np.dtype[Any]:
    kind: str | type[np.generic] = name
    if name in _ML_NAMES:
        kind = getattr(require("ml_dtypes", name, "cli"), name)
    return np.dtype(kind)
