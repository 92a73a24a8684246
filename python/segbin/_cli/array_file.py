"""An array in a file, of which only a piece is in memory at a time."""

import math
import mmap
import os
import re
import stat
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segbin._boxes import Box, Shape, origin_of, shape_of
from segbin._cli import dtypes, formats, npy
from segbin._stand_ins import stand_in

PIECE_BYTES = 64 << 20
"""Large enough to hide the cost of a call and of a mapping; a few of them are held at once."""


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
    def order(self) -> list[int]:
        """The axes, from the slowest in the file to the fastest."""
        return sorted(range(len(self.shape)), reverse=self.is_fortran)

    @property
    def strides(self) -> Shape:
        return tuple(
            self.dtype.itemsize
            * math.prod(self.shape[:i] if self.is_fortran else self.shape[i + 1 :])
            for i in range(len(self.shape))
        )

    def read(self, box: Box) -> NDArray[Any]:
        """Returns the elements in ``box``. Their memory is released when the array is."""
        if 0 in shape_of(box):
            return np.empty(shape_of(box), self.dtype)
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
    """Works out a file's dtype and shape.

    Raw binary with no stated shape gets ``likely_shape`` if that fits, and otherwise one axis.
    """
    try:
        if not is_regular(file):
            raise ValueError("must be a regular file, not a pipe or a device")
        size = os.fstat(file.fileno()).st_size
        start = file.read(formats.START_BYTES)
        if start.startswith(npy.MAGIC):
            file.seek(len(npy.MAGIC))
            array = _npy_array(file, stated)
        else:
            dtype = _raw_dtype(file.name, start, stated)
            array = ArrayFile(file, dtype, _raw_shape(size, dtype, stated.shape, likely_shape))
        _check_size(array, size - array.offset)
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from error
    except ImportError as error:
        raise ImportError(f"{file.name}: {error}") from error
    return array


def _raw_dtype(name: str, start: bytes, stated: Stated) -> np.dtype[Any]:
    """Returns the stated dtype. Raises if there is none, or the file looks like another format."""
    container, is_text = formats.container_of(start), formats.is_text(name, start)
    seems_raw = not (container or is_text or name.lower().endswith((".npy", ".npz")))
    if stated.dtype is not None and (seems_raw or formats.is_named_raw(name)):
        return dtypes.named(stated.dtype)
    if npy.MAGIC.startswith(start):
        raise ValueError("is truncated within its .npy header" if start else "is empty")
    if container:
        problem = f"it seems to be {container}; save the array that it holds with numpy.save"
    elif is_text:
        kind = "float" if re.search(rb"\d\.\d", start) else "int"
        # Semicolons come first, since in a file that has them a comma is a decimal mark.
        delimiter = next((mark for mark in ";,|" if mark.encode() in start), None)
        load = f"numpy.loadtxt({name!r}, {kind}, delimiter={delimiter!r})"
        problem = f"it is text; convert it, as with numpy.save('{stated.name}.npy', {load})"
    else:
        remedy = "rename it" if stated.dtype else f"give --{stated.name}-dtype"
        raise ValueError(f"is not a .npy file; if it is raw binary, {remedy}")
    if stated.dtype is not None:
        problem += "; or if it is raw binary after all, end its name in .bin"
    elif formats.is_named_raw(name):
        problem += f"; or if it is raw binary after all, give --{stated.name}-dtype"
    raise ValueError(f"is not a .npy file; {problem}")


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
