"""Reads and rewrites the fields of an operator's errors."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from segbin._columns import naming_null
from segbin._refusal import refusal


def fields_of(error: BaseException) -> dict[str, Any]:
    """The error's fields, named as ``refusal``'s parameters. All are None for a foreign error."""
    names = ("function", "argument", "problem", "position")
    return {name: getattr(error, name, None) for name in names}


@contextlib.contextmanager
def restated(function: str, origins: Mapping[str, Sequence[float]]) -> Iterator[None]:
    """Rewrites an error about one piece of the input as an error about the whole call.

    The error then names ``function``, and its position counts in the whole argument. ``origins``
    says where each argument's piece starts. Where that is unknown (NaN), the message shows a
    question mark, and the error has no ``position``.
    """
    try:
        yield
    except (MemoryError, TypeError, ValueError) as error:
        fields = fields_of(error)
        if fields["function"] is None:
            raise
        if fields["position"] and fields["argument"] in origins:
            pairs = zip(origins[fields["argument"]], fields["position"], strict=True)
            fields["position"] = tuple("?" if math.isnan(a) else a + b for a, b in pairs)
        fields["function"], fields["problem"] = function, naming_null(fields["problem"])
        whole = refusal(type(error), **fields)
        if "?" in (fields["position"] or ()):
            vars(whole)["position"] = None
        raise whole.with_traceback(error.__traceback__) from None


class NamingNulls:
    """Wraps the functions of ``operators``, so that an error about a null id calls it a null."""

    def __init__(self, operators: Any) -> None:
        self._operators = operators

    def __getattr__(self, name: str) -> Any:
        return partial(_call_naming_nulls, getattr(self._operators, name))


def _call_naming_nulls(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ValueError as error:
        problem = getattr(error, "problem", None)
        if problem is not None:
            vars(error)["problem"] = naming_null(problem)
            error.args = (str(error).replace(problem, naming_null(problem)),)
        raise
