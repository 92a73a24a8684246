import sys
from typing import SupportsIndex, TypedDict

from segbin import _core


class Info(TypedDict):
    """What ``info`` returns."""

    version: str
    isa: str
    available_isas: list[str]
    threads: int
    cuda: bool


def info() -> Info:
    """Describe this build and how it runs here.

    Returns:
        A dict with the ``version``; the ``available_isas``, best first; the ``isa`` in use, which
        is the best unless the environment variable ``SEGBIN_ISA`` names another; the number of
        ``threads``; and whether the build has a ``cuda`` back end.

    Example:
        >>> "portable" in segbin.info()["available_isas"]
        True
    """
    return _core.info()


def set_num_threads(n: SupportsIndex) -> None:
    """Set the most threads that a call uses, for segbin alone and in the whole process.

    Example:
        >>> segbin.set_num_threads(3)
        >>> segbin.get_num_threads()
        3
    """
    _core.set_num_threads(n)


def get_num_threads() -> int:
    """Return the most threads that a call uses.

    Until ``set_num_threads`` is called this is OpenMP's current setting, which follows
    ``OMP_NUM_THREADS``, the CPU affinity and ``torch.set_num_threads``. In a forked child it is 1.

    Example:
        >>> segbin.get_num_threads() >= 1
        True
    """
    return _core.get_num_threads()


def release_memory() -> None:
    """Return to the system the large blocks that segbin keeps for later calls.

    Example:
        >>> segbin.release_memory()
    """
    _core.release_memory()
    # It is imported with the first tensor, perhaps just now by another thread.
    if release := getattr(sys.modules.get("segbin._tensor_pool"), "release", None):
        release()
