"""Reads the header of a .npy file.

NumPy's public functions for this take neither version 3 nor the header that it writes for
ml_dtypes' float8_e5m2.
"""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from segbin._boxes import Shape
from segbin._cli import dtypes

MAGIC = np.lib.format.MAGIC_PREFIX

_LENGTH_BYTES = {(1, 0): 2, (2, 0): 4, (3, 0): 4}
_LONGEST_HEADER = 10_000  # NumPy's own limit on what it lets Python parse.

# NumPy records little more than the size of ml_dtypes' types. Only one of them has two bytes.
_ML_DTYPES = {"<V2": "bfloat16", "|V2": "bfloat16", "<f1": "float8_e5m2"}
_ANY_ONE_BYTE_TYPE = ("<V1", "|V1")


@dataclass(frozen=True)
class Header:
    dtype: np.dtype[Any] | None
    """None for a one-byte type that the header does not name."""
    shape: Shape
    is_fortran: bool


def _read_exactly(file: BinaryIO, count: int) -> bytes:
    data = file.read(count)
    if len(data) < count:
        raise ValueError("is truncated within its .npy header")
    return data


def _dtype(descriptor: object) -> np.dtype[Any] | None:
    if not isinstance(descriptor, str):
        raise ValueError("holds records, not numbers")
    if descriptor in _ANY_ONE_BYTE_TYPE:
        return None
    if descriptor.startswith("|O"):
        raise ValueError("holds pickled Python objects, which are never loaded")
    name = _ML_DTYPES.get(descriptor, descriptor)
    if not dtypes.is_known(name):
        raise ValueError(f"holds the unsupported dtype {descriptor!r}")
    return dtypes.named(name)


def _fields(text: str) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return ast.literal_eval(re.sub(r"(?<=\d)L\b", "", text))  # Python 2 wrote (3L, 4L).
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return None


def read_header(file: BinaryIO) -> Header:
    """Starts after the magic bytes, and leaves ``file`` at the first element."""
    major, minor = _read_exactly(file, 2)
    if (major, minor) not in _LENGTH_BYTES:
        raise ValueError(f"has the unknown .npy version {major}.{minor}")
    length = int.from_bytes(_read_exactly(file, _LENGTH_BYTES[major, minor]), "little")
    if length > _LONGEST_HEADER:
        raise ValueError(f"has a .npy header of {length} bytes, too long for an array of numbers")
    match _fields(_read_exactly(file, length).decode("latin-1")):
        case {"descr": descriptor, "fortran_order": bool(is_fortran), "shape": tuple(shape)} if all(
            type(extent) is int and extent >= 0 for extent in shape
        ):
            return Header(_dtype(descriptor), shape, is_fortran)
    raise ValueError("has a damaged .npy header")
