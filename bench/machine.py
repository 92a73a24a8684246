"""What Linux tells of the processor, and of this process's cores, threads and memory."""

import os
import platform
import threading
import time
from collections.abc import Callable
from pathlib import Path

_CPUS = Path("/sys/devices/system/cpu")
_PROCESS = Path("/proc/self")


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:  # Containers hide some of these files, and a thread may end.
        return ""


def _facts(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in _read(path).splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def keep_to_cores(count: int) -> None:
    """Confines this process and its children, as some peers have no setting for their threads."""
    if not hasattr(os, "sched_setaffinity"):
        return
    cores: dict[str, int] = {}  # One logical processor of each physical core.
    for cpu in sorted(os.sched_getaffinity(0)):
        cores.setdefault(_read(_CPUS / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu), cpu)
    others = sorted(os.sched_getaffinity(0) - set(cores.values()))
    os.sched_setaffinity(0, [*cores.values(), *others][:count])


def cache_bytes() -> dict[str, int]:
    """The size of each level of data cache."""
    return {
        f"L{_read(cache / 'level')}": int(size.removesuffix("K")) * 1024
        for cache in sorted(_CPUS.glob("cpu0/cache/index*"))
        if _read(cache / "type") != "Instruction" and (size := _read(cache / "size"))
    }


def describe(threads: int) -> str:
    facts = _facts(Path("/proc/cpuinfo"))
    processor = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        processor += f" (family {facts['cpu family']}, model {facts['model']})"
    caches = [f"{level} {size // 1024} KiB" for level, size in cache_bytes().items()]
    python = f"Python {platform.python_version()}"
    return ", ".join([processor, *caches, f"{threads} threads", platform.system(), python])


def wait_for_other_threads(patience: float = 0.25) -> None:
    """Returns once no other thread of this process is running, or after `patience` seconds."""
    deadline = time.perf_counter() + patience
    others = [t for t in _PROCESS.glob("task/*") if int(t.name) != threading.get_native_id()]
    while any(") R " in _read(t / "stat") for t in others) and time.perf_counter() < deadline:
        time.sleep(0.001)


def peak_memory_rise(call: Callable[[], object]) -> int:
    """The most bytes by which resident memory rises during the call."""

    def resident(field: str) -> int:
        return int(_facts(_PROCESS / "status")[field].removesuffix("kB")) * 1024

    (_PROCESS / "clear_refs").write_text("5")  # Resets the high-water mark.
    before = resident("VmRSS")
    call()
    return max(0, resident("VmHWM") - before)
