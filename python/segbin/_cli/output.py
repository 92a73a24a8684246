"""Writes files whole or not at all."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segbin._cli.formats import RAW_SUFFIXES

SUFFIXES = (".npy", *RAW_SUFFIXES)

_WRITTEN_AT_ONCE = 16 << 20  # Bytes. A signal is handled only between two writes.


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    """Makes an ``OSError`` name ``path``, rather than no file or a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), path) from error


def check(path: str, inputs: Iterable[BinaryIO]) -> None:
    """Raises before the work starts if ``path`` cannot be written, or is one of the inputs."""
    target = Path(os.path.realpath(path))
    with _blaming(path):
        os.stat(f"{target.parent}/")  # The slash demands a folder.
    if target.exists():
        if not target.is_file():
            raise ValueError(f"{path}: exists, and is not a regular file")
        if any(os.path.samestat(target.stat(), os.fstat(file.fileno())) for file in inputs):
            raise ValueError(f"{path}: is also an input, and would be overwritten")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)


def write_all(writers: Mapping[str, Callable[[BinaryIO], None]]) -> None:
    """Writes temporary files next to the targets, and renames them once all are on the disk."""
    with contextlib.ExitStack() as cleanup:
        moves = []
        for path, write in writers.items():
            target = Path(os.path.realpath(path))
            draft = target.with_name(f".segbin-{secrets.token_hex(8)}.tmp")
            with _blaming(path):
                cleanup.callback(draft.unlink, missing_ok=True)
                with draft.open("xb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    write(file)
                    file.flush()
                    os.fsync(file.fileno())
            moves.append((path, draft, target))
        for path, draft, target in moves:
            with _blaming(path):
                draft.replace(target)


def write_array(array: NDArray[Any], path: str, file: BinaryIO) -> None:
    """Unlike ``numpy.save``, this can be interrupted, and its errors keep their cause."""
    if path.lower().endswith(".npy"):
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
    data = array.reshape(-1).view(np.uint8).data
    for start in range(0, len(data), _WRITTEN_AT_ONCE):
        file.write(data[start : start + _WRITTEN_AT_ONCE])
