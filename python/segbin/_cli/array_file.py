"""An array in a file, of which only a piece is in memory at a time."""

import math
import mmap
import os
import stat
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segbin._cli import dtypes, npy
from segbin._pieces import Box, Shape, stand_in

PIECE_BYTES = 64 << 20
"""Large enough to hide the cost of a call and of a mapping; a few of them are held at once."""

_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as .npz or .pt",
    b"\x1f\x8b": "compressed by gzip",
    b"\x89HDF": "an HDF5 file",
    **{bytes([0x80, protocol]): "a pickle, which is never loaded" for protocol in range(2, 6)},
}


def shape_of(box: Box) -> Shape:
    return tuple(side.stop - side.start for side in box)


def origin_of(box: Box) -> Shape:
    return tuple(side.start for side in box)


@dataclass(frozen=True)
class ArrayFile:
    file: BinaryIO
    dtype: np.dtype[Any]
    shape: Shape
    offset: int = 0
    is_fortran: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_raw(self) -> bool:
        return self.offset == 0

    @property
    def strides(self) -> Shape:
        return tuple(
            self.dtype.itemsize
            * math.prod(self.shape[:i] if self.is_fortran else self.shape[i + 1 :])
            for i in range(len(self.shape))
        )

    def read(self, box: Box) -> NDArray[Any]:
        """The memory is released with the array."""
        if 0 in shape_of(box):
            return stand_in(shape_of(box), self.dtype)
        if self._span(box) <= PIECE_BYTES:
            return self._map(box)
        # The box cuts across the file's order. Mapped pages count as memory, so gather it in steps.
        gathered = np.empty(shape_of(box), self.dtype, order="F" if self.is_fortran else "C")
        self._gather(box, gathered)
        return gathered

    def _span(self, box: Box) -> int:
        pairs = zip(shape_of(box), self.strides, strict=True)
        return self.dtype.itemsize + sum((extent - 1) * stride for extent, stride in pairs)

    def _map(self, box: Box) -> NDArray[Any]:
        pairs = zip(origin_of(box), self.strides, strict=True)
        first = self.offset + sum(index * stride for index, stride in pairs)
        skipped = first % mmap.ALLOCATIONGRANULARITY
        try:
            pages = mmap.mmap(
                self.file.fileno(),
                skipped + self._span(box),
                access=mmap.ACCESS_READ,
                offset=first - skipped,
            )
        except ValueError as error:
            raise ValueError(f"{self.file.name}: was truncated while it was read") from error
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.file.name) from error
        return np.ndarray(shape_of(box), self.dtype, pages, skipped, self.strides)

    def _gather(self, box: Box, target: NDArray[Any]) -> None:
        if self._span(box) <= PIECE_BYTES:
            target[...] = self._map(box)
            return
        divisible = [axis for axis, extent in enumerate(target.shape) if extent > 1]
        axis = divisible[-1 if self.is_fortran else 0]
        start = box[axis].start
        for half in np.array_split(target, 2, axis):
            side = slice(start, start + half.shape[axis])
            self._gather((*box[:axis], side, *box[axis + 1 :]), half)
            start = side.stop


@dataclass(frozen=True)
class Stated:
    """What the options ``--NAME-dtype`` and ``--NAME-shape`` say of a file."""

    name: str
    dtype: str | None
    shape: Shape | None


def is_regular(file: BinaryIO) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def inspect(file: BinaryIO, stated: Stated, likely_shape: Shape | None = None) -> ArrayFile:
    """Raw binary with no stated shape has ``likely_shape`` if that fits, and otherwise one axis."""
    try:
        if not is_regular(file):
            raise ValueError("must be a regular file, not a pipe or a device")
        size = os.fstat(file.fileno()).st_size
        start = file.read(len(npy.MAGIC))
        if start == npy.MAGIC:
            array = _npy_array(file, stated)
        elif stated.dtype is None or file.name.lower().endswith((".npy", ".npz")):
            raise ValueError(_why_not_npy(start, stated))
        else:
            dtype = dtypes.named(stated.dtype)
            array = ArrayFile(file, dtype, _raw_shape(size, dtype, stated.shape, likely_shape))
        _check_size(array, size - array.offset)
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from error
    except ImportError as error:
        raise ImportError(f"{file.name}: {error}") from error
    return array


def _why_not_npy(start: bytes, stated: Stated) -> str:
    if npy.MAGIC.startswith(start):
        return "is truncated within its .npy header" if start else "is empty"
    for magic, description in _OTHER_FORMATS.items():
        if start.startswith(magic):
            return f"is not a .npy file; it seems to be {description}"
    remedy = "rename it" if stated.dtype else f"give --{stated.name}-dtype"
    return f"is not a .npy file; if it is raw binary, {remedy}"


def _npy_array(file: BinaryIO, stated: Stated) -> ArrayFile:
    header = npy.read_header(file)
    option = f"--{stated.name}"
    dtype = None if stated.dtype is None else dtypes.named(stated.dtype)
    if header.dtype is not None:
        if dtype is not None and dtype.name != header.dtype.name:
            raise ValueError(f"holds {header.dtype.name}, but {option}-dtype says {dtype.name}")
        dtype = header.dtype
    elif dtype is None or dtype.itemsize != 1:
        raise ValueError(
            f"holds an unnamed one-byte dtype; name it, as in {option}-dtype float8_e4m3fn"
        )
    if stated.shape is not None and _filled(stated.shape, math.prod(header.shape)) != header.shape:
        raise ValueError(f"has shape {header.shape}, but {option}-shape says {stated.shape}")
    return ArrayFile(file, dtype, header.shape, file.tell(), header.is_fortran)


def _filled(shape: Shape, count: int) -> Shape:
    """Replaces an extent of -1 by the most that ``count`` elements can fill."""
    others = math.prod(extent for extent in shape if extent != -1)
    return tuple(count // max(others, 1) if extent == -1 else extent for extent in shape)


def _raw_shape(
    size: int, dtype: np.dtype[Any], stated: Shape | None, likely: Shape | None
) -> Shape:
    if stated is None and likely is not None and math.prod(likely) * dtype.itemsize == size:
        return likely
    return _filled(stated or (-1,), size // dtype.itemsize)


def _check_size(array: ArrayFile, present: int) -> None:
    needed = array.size * array.dtype.itemsize
    if present != needed:
        problem = "has the wrong size" if array.is_raw or present > needed else "is truncated"
        raise ValueError(
            f"{problem}: {array.dtype.name} of shape {array.shape} takes {needed} bytes, "
            f"but there are {present}"
        )
    stand_in(array.shape, array.dtype)  # Refuses a shape that no array can have.
