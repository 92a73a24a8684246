"""Reads the start of an operator's message, whose form is fixed: ``function: argument[position]``.

The words that follow are free to change, so nothing here looks at them.
"""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence

_START = re.compile(r"\w+: (?P<argument>\w+)(\[(?P<position>\d+(, \d+)*)\])?")


def argument_at_fault(error: Exception) -> str | None:
    start = _START.match(str(error))
    return start["argument"] if start else None


@contextlib.contextmanager
def positions_from(origin: Sequence[float]) -> Iterator[None]:
    """Makes a bad id's error name its place in the whole input, for a piece at ``origin``."""
    try:
        yield
    except ValueError as error:
        message = str(error)
        if (start := _START.match(message)) and start["position"]:
            pairs = zip(origin, map(int, start["position"].split(", ")), strict=False)
            indices = ("?" if math.isnan(first) else str(first + index) for first, index in pairs)
            before, after = message[: start.start("position")], message[start.end("position") :]
            error.args = (before + ", ".join(indices) + after,)
        raise
