"""Loads, on import, the OpenMP runtime that ``_core`` will use.

Two runtimes in one process keep two pools of spinning threads, which fight for the cores. ``_core``
therefore asks for ``libgomp.so.1`` by that name alone, and gets whichever copy is loaded already.
"""

import contextlib
import ctypes
import importlib.util
import os
from pathlib import Path

_NAME = "libgomp.so.1"


def _copies_in_torch() -> list[Path]:
    """Looks into torch's folder without importing it."""
    try:
        spec = importlib.util.find_spec("torch")
    except ValueError:  # sys.modules holds a mock of torch.
        return []
    folders = (spec and spec.submodule_search_locations) or []
    return [copy for folder in folders for copy in Path(folder, "lib").glob("libgomp*.so*")]


def _load() -> None:
    # torch's copy is preferred even before torch is imported: older releases of torch load no
    # other, and newer ones may need symbols that the system's lacks. The wheel's is a last resort.
    candidates = [
        (_NAME, os.RTLD_NOLOAD),
        *((copy, os.RTLD_LOCAL) for copy in _copies_in_torch()),
        (_NAME, os.RTLD_LOCAL),
        (Path(__file__).with_name("lib") / _NAME, os.RTLD_LOCAL),
    ]
    for path, mode in candidates:
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(path), mode)
            return


_load()
