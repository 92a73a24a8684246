from typing import TypeVar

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
