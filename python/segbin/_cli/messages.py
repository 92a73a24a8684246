"""What the command says on standard error."""

import contextlib
import sys

from segbin._cli.text import printable


def write(text: str) -> None:
    """A standard error that is full or broken changes neither the work nor the exit status."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr)


def error(message: str) -> None:
    write(f"segbin: {printable(message)}")


def note(message: str) -> None:
    """For what is valid, but may not be what the user meant."""
    write(f"segbin: note: {printable(message)}")
