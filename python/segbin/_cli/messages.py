"""What the command says on standard error."""

import contextlib
import sys

from segbin._cli.text import printable


def write(text: str) -> None:
    """Prints to standard error. If that fails, the work and the exit status are not affected."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr)


def error(message: str) -> None:
    write(f"segbin: {printable(message)}")


def note(message: str) -> None:
    """Warns of something that is valid, but may not be what the user meant."""
    write(f"segbin: note: {printable(message)}")
