"""The ``segbin`` command."""

import os
import signal
import sys
import traceback
from collections.abc import Sequence
from types import FrameType

from segbin._cli import messages
from segbin._cli.arguments import parser

_ERROR = 2  # 1 is left for a comparison that fails.
_SIGNALLED = 128


def _stop(number: int, _frame: FrameType | None) -> None:
    """Unwinds the stack, which removes any output that is half written."""
    sys.exit(_SIGNALLED + number)


def _report(message: str) -> int:
    messages.error(message)
    return _ERROR


def run(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status. Bad usage and ``--help`` raise ``SystemExit``."""
    try:
        try:
            args = parser().parse_args(arguments)
        finally:
            sys.stdout.flush()
        status: int = args.command(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except BrokenPipeError:  # The reader has seen enough, as with `| head`.
        return _SIGNALLED + signal.SIGPIPE
    except OSError as error:
        cause = error.strerror or str(error)
        return _report(f"{error.filename}: {cause}" if error.filename else cause)
    except (ImportError, MemoryError, TypeError, ValueError) as error:
        return _report(str(error) or "out of memory")
    except Exception:  # Python's own status, 1, would read as a failed comparison.
        messages.write(traceback.format_exc().rstrip())
        return _ERROR


def _drop_unwritten_output() -> None:
    """Discards output that could not be written, which would fail again at exit with status 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main() -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller, who wants none of it.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    try:
        status = run()
    finally:
        _drop_unwritten_output()
    if status == _SIGNALLED + signal.SIGINT:
        # A shell goes on with its loop or script unless the signal itself ends the process.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return status
