"""Reuses the memory of large torch results that are no longer referenced.

torch gets new pages from the system for each large tensor, and clearing them takes longer than
computing a result. A tensor over the C++ library's pooled memory could not be resized. So torch
allocates each result, and its storage is kept here. Once nothing else refers to the storage, it
serves a later result of about the same size. ``_core`` calls ``take`` and ``keep``.
"""

import os
import resource
import sys
import threading
import weakref
from typing import Any

import torch

from segbin import _torch_internals

_MOST_UNUSED = 8

# A thread that finds the lock taken skips the pool, so a forked child cannot hang on it.
_lock = threading.Lock()
_kept: list[Any] = []  # The latest first.


def _capacity() -> int:
    # Under a limit on the address space, kept storages could make other allocations fail.
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        return 0
    setting = os.environ.get("SEGBIN_POOL_MIB") or "1024"
    return int(setting) << 20 if setting.isdecimal() else 0  # `_core` reports a bad one.


def _references(storages: list[Any], i: int) -> int:
    return sys.getrefcount(storages[i])


_IN_A_LIST_ALONE = _references([object()], 0)


def _is_unused(i: int) -> bool:
    return _references(_kept, i) == _IN_A_LIST_ALONE and _torch_internals.has_no_tensor(_kept[i])


def _is_like_new(storage: Any) -> bool:
    is_watched = weakref.getweakrefcount(storage) > 0
    return storage.resizable() and not (storage.is_shared() or is_watched or storage.nbytes() == 0)


def _trim() -> None:
    room, unused, survivors = _capacity(), 0, []
    for i in range(len(_kept)):
        size, is_unused = _kept[i].nbytes(), _is_unused(i)
        if _is_like_new(_kept[i]) and size <= room and not (is_unused and unused == _MOST_UNUSED):
            room, unused = room - size, unused + is_unused
            survivors.append(i)
    _kept[:] = [_kept[i] for i in survivors]


def _enter() -> bool:
    """Takes the lock if the pool can be used. It is off for a profiler, to show each allocation."""
    is_wanted = _torch_internals.CAN_COUNT_USERS and not _torch_internals.is_profiled()
    return is_wanted and _lock.acquire(blocking=False)


def take(like: Any, dtype: torch.dtype, shape: tuple[int, ...], size: int) -> Any:
    """A tensor of ``size`` bytes over a storage that was kept, or None."""
    if not _enter():
        return None
    try:
        _trim()
        sizes = enumerate([storage.nbytes() for storage in _kept])
        suitable = [(n, i) for i, n in sizes if size <= n <= size + size // 4 and _is_unused(i)]
        if not suitable:
            return None
        found, i = min(suitable)
        _kept.insert(0, _kept.pop(i))
        if found > size:  # torch.save writes all of a storage, and must not show an earlier result.
            like.new_empty(0, dtype=torch.uint8).set_(_kept[0], size, (found - size,)).zero_()
        # Unlike a view, this is a tensor that autograd lets the user change in place.
        return like.new_empty(0, dtype=dtype).set_(_kept[0], 0, shape)
    finally:
        _lock.release()


def keep(result: torch.Tensor) -> None:
    if not _enter():
        return
    try:
        _kept.insert(0, result.untyped_storage())
        _trim()
    finally:
        _lock.release()


def release() -> None:
    # Others hold the lock only briefly, but in a forked child it may stay taken for ever.
    if _lock.acquire(timeout=0.1):
        _kept.clear()
        _lock.release()
