"""Makes the errors that segbin raises for bad arguments."""

from collections.abc import Mapping
from typing import Any, TypeVar

_E = TypeVar("_E", bound=Exception)


def refusal(
    kind: type[_E],
    function: str,
    argument: str | None,
    problem: str,
    position: tuple[int, ...] | None = None,
) -> _E:
    """An error that reads ``function: argument[position] problem``, with those four attributes.

    ``_core`` gives its errors the same ones.
    """
    place = "" if position is None else f"[{', '.join(map(str, position))}]"
    error = kind(
        f"{function}: {argument}{place} {problem}" if argument else f"{function}: {problem}"
    )
    vars(error).update(function=function, argument=argument, position=position, problem=problem)
    return error


def reworded(error: Any, function: str, names: Mapping[str, str]) -> Any:
    """Rewrites an error as one from ``function``. ``names`` maps argument names to its own."""
    if not hasattr(error, "problem"):
        return error
    problem = " ".join(names.get(word, word) for word in error.problem.split(" "))
    argument = names.get(error.argument, error.argument)
    return refusal(type(error), function, argument, problem, error.position)
