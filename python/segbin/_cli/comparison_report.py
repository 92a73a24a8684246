"""What ``segbin compare`` prints."""

from dataclasses import asdict
from typing import Any

from numpy.typing import NDArray

from segbin._cli import text
from segbin._cli.array_file import ArrayFile
from segbin._cli.comparison import Findings
from segbin._cli.error_ranges import Range


def _worst_elements(found: Findings, *arrays: ArrayFile) -> list[NDArray[Any]]:
    box = tuple(slice(index, index + 1) for index in found.whole.worst_index or ())
    return [array.read(box).reshape(()) for array in arrays]


def _as_index(part: Range) -> str:
    """Writes a range in Python's notation, so that it can be pasted after the array's name."""
    sides = zip(part.start, part.stop, strict=True)
    return f"[{', '.join(str(a) if b == a + 1 else f'{a}:{b}' for a, b in sides)}]"


def as_text(found: Findings, actual: ArrayFile, golden: ArrayFile) -> str:
    whole = found.whole
    rule = "MERE < threshold and MARE < 10 threshold" if whole.threshold else "equal elements"
    lines = [
        ("MERE", f"{whole.mere:.6g}"),
        ("MARE", f"{whole.mare:.6g}"),
        ("threshold", f"{whole.threshold:.6g} (a pass needs {rule})"),
    ]
    if whole.worst_index is not None:
        first, second = (element[()] for element in _worst_elements(found, actual, golden))
        lines.append(("worst", f"{list(whole.worst_index)}: actual {first!s}, golden {second!s}"))
    if not whole.passed:
        fault = f"an error of {found.bound:.6g} or more" if whole.threshold else "another value"
        lines.append(("failing", f"{found.num_failing} of {actual.size} elements, with {fault}"))
        lines += [("range", f"{_as_index(r)}: {r.count} of {r.size}") for r in found.ranges]
    return text.fields([*lines, ("result", "PASS" if whole.passed else "FAIL")])


def as_json(found: Findings, actual: ArrayFile, golden: ArrayFile) -> str:
    first = second = None
    if found.whole.worst_index is not None:
        first, second = map(text.as_python, _worst_elements(found, actual, golden))
    return text.as_json(
        {
            **asdict(found.whole),
            "worst_actual": first,
            "worst_golden": second,
            "shape": actual.shape,
            "bound": found.bound,
            "failing": found.num_failing,
            "ranges": [asdict(each) for each in found.ranges],
        }
    )
