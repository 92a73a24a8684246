"""A line on a terminal that shows how far long work has come."""

import os
import sys
import time

from segbin._cli import text

QUIET_SECONDS = 0.5
"""Work that ends sooner shows nothing."""

_SECONDS_BETWEEN_UPDATES = 0.1
_BAR_WIDTH = 30
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Shows a progress bar, or a count of bytes if the total is unknown, as for a pipe."""

    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._started = time.monotonic()
        self._next_update = self._started + QUIET_SECONDS
        self._is_wanted = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._is_shown = False

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def advance(self, amount: int) -> None:
        self._done += amount
        now = time.monotonic()
        if self._is_wanted and self._done > 0 and now >= self._next_update:
            self._next_update = now + _SECONDS_BETWEEN_UPDATES
            self._is_shown = True
            line = f"{_CLEAR_LINE}{self._label} {self._state(now - self._started)}"
            print(line, end="", file=sys.stderr, flush=True)

    def _state(self, seconds: float) -> str:
        if self._total is None:
            return f"{self._done >> 20:,} MiB"
        share = self._done / self._total
        bar = text.bar(share, _BAR_WIDTH, sys.stderr).ljust(_BAR_WIDTH)
        return f"|{bar}| {share:4.0%}, {seconds / share - seconds:.0f} s left"
