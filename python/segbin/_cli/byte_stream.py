"""Counts the bytes of a file, pipe or device, whose length need not be known."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

import segbin
from segbin._cli import array_file, formats, messages, npy, walk
from segbin._cli.array_file import ArrayFile
from segbin._cli.progress import Progress
from segbin._stand_ins import stand_in

_STREAM_BUFFER_BYTES = 1 << 20  # Stays in the cache between being read and being counted.


def _bytes_of(file: BinaryIO) -> Iterator[NDArray[np.uint8]]:
    """Maps what it can, which saves a copy, and reads the rest."""
    size = os.fstat(file.fileno()).st_size if array_file.is_regular(file) else 0
    # The files of /proc and /sys report a size of nothing or of one page, whatever they hold.
    if size > _STREAM_BUFFER_BYTES and (start := file.tell()) < size:
        array = ArrayFile(file, np.dtype(np.uint8), (size - start,), start)
        try:
            array.read((slice(0, 1),))
        except OSError:  # Some file systems cannot map.
            pass
        else:
            yield from map(array.read, walk.over("counting", array.shape, 1))
            file.seek(size)
    with Progress("counting", None) as progress:
        while data := file.read(_STREAM_BUFFER_BYTES):
            yield np.frombuffer(data, np.uint8)
            progress.advance(len(data))


def _note_container(name: str, start: bytes) -> None:
    if start.startswith(npy.MAGIC):
        messages.note(
            f"{name} is a .npy file, and its header is counted too; "
            "to count its elements, use segbin bincount --axis all"
        )
    elif (container := formats.container_of(start)) and not formats.is_named_raw(name):
        messages.note(f"{name} seems to be {container}; its bytes are counted as they are stored")


def byte_histogram(file: BinaryIO, mask: ArrayFile | None) -> NDArray[Any]:
    if mask is not None:
        segbin.byte_histogram(b"", stand_in((0,), mask.dtype))
    counts, seen, first_bytes = np.zeros(256, np.int64), 0, b""
    with contextlib.nullcontext() if mask is None else walk.reshaped(mask, (mask.size,)) as flat:
        for piece in _bytes_of(file):
            first_bytes += piece[: formats.START_BYTES - len(first_bytes)].tobytes()
            start, seen = seen, seen + piece.size
            if flat is not None and seen > flat.size:
                break
            kept = None if flat is None else flat.read((slice(start, seen),))
            segbin.byte_histogram(piece, kept, out=counts, accumulate=True)
    if mask is not None and seen != mask.size:
        raise ValueError(
            f"{mask.file.name}: must have an element for each byte of {file.name}, "
            f"but its {mask.size} are too {'few' if seen > mask.size else 'many'}"
        )
    _note_container(file.name, first_bytes)
    return counts
