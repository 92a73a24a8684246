import sys
from typing import SupportsIndex, TypedDict

from segbin import _core


class Info(TypedDict):
    """The dictionary that ``info`` returns.

    - ``version`` is the version of segbin.
    - ``isa`` is the instruction set in use, such as ``"avx2"``. It is the best available one,
      unless the environment variable ``SEGBIN_ISA`` names another.
    - ``available_isas`` lists the instruction sets that can be used on this processor, best first.
    - ``threads`` is the maximum number of threads that a call uses.
    - ``cuda`` is whether this build includes the CUDA kernels.
    """

    version: str
    isa: str
    available_isas: list[str]
    threads: int
    cuda: bool


def info() -> Info:
    """Describe this build of segbin and how it runs on this machine.

    Returns:
        An ``Info`` dictionary, with the keys ``version``, ``isa``, ``available_isas``, ``threads``
        and ``cuda``.

    Example:
        >>> "portable" in segbin.info()["available_isas"]
        True
    """
    return _core.info()


def set_num_threads(n: SupportsIndex) -> None:
    """Set the maximum number of threads that a call uses.

    The setting holds for the whole process, and does not affect other libraries.

    Args:
        n: The number of threads. A call never uses more than 1024.

    Raises:
        TypeError: ``n`` is not an integer.
        ValueError: ``n`` is less than 1.

    Example:
        >>> segbin.set_num_threads(3)
        >>> segbin.get_num_threads()
        3
    """
    _core.set_num_threads(n)


def get_num_threads() -> int:
    """Return the maximum number of threads that a call uses.

    Until ``set_num_threads`` is called, this is OpenMP's current setting, which follows
    ``OMP_NUM_THREADS``, the CPU affinity and ``torch.set_num_threads``. In a child process made by
    ``fork`` it is 1.

    Example:
        >>> segbin.get_num_threads() >= 1
        True
    """
    return _core.get_num_threads()


def release_memory() -> None:
    """Free the memory that segbin keeps for later calls.

    segbin keeps a few freed blocks of 4 MiB or more, because reusing one is faster than getting new
    memory from the system. Results that are still in use are not affected.

    Example:
        >>> segbin.release_memory()
    """
    _core.release_memory()
    # The pool is imported with the first tensor, and another thread may be importing it right now.
    if release := getattr(sys.modules.get("segbin._tensor_pool"), "release", None):
        release()
