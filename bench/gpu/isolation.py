"""Keeps one call's failure from the next. A fault on a GPU spoils the context of its process."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")


def outcomes(calls: Iterable[Callable[[], _T]], seconds: float) -> Iterator[_T | Exception]:
    """Makes the calls in another process, and starts a new one after an error, a crash or a hang.

    A call that takes more than `seconds` has hung.
    """
    waiting = deque(calls)
    while waiting:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            worker = pool.submit(os.getpid).result()
            try:
                while waiting:
                    yield pool.submit(waiting.popleft()).result(seconds)
            except Exception as error:
                if not isinstance(error, BrokenExecutor):
                    os.kill(worker, signal.SIGKILL)
                yield error
