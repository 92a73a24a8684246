"""The commands and their options."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import segbin
from segbin._boxes import Shape
from segbin._cli import commands, dtypes, output, plot
from segbin._core import MERGING_REDUCTIONS, REDUCTIONS

_RAW_FILES = (
    "An array is a .npy file, or raw row-major binary with a stated dtype. Raw binary has one axis "
    "unless its shape is stated, as in 1024,64; one extent may be -1, as in --NAME-shape=-1,64."
)


def _dtype(text: str) -> str:
    if not dtypes.is_known(text):
        raise ArgumentTypeError(
            f"expected {', '.join(dtypes.NAMES)}, or a code such as '>f4', got {text!r}"
        )
    return text


def _shape(text: str) -> Shape:
    extents = re.split(r"\s*[,x]\s*|\s+", text.strip("()[], "))
    if not all(re.fullmatch(r"[0-9]+|-1", e) for e in extents) or extents.count("-1") > 1:
        raise ArgumentTypeError(f"expected extents such as 1024,64, at most one -1, got {text!r}")
    return tuple(map(int, extents))


def _axis(text: str) -> Shape | None:
    if text == "all":
        return None
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise ArgumentTypeError(f"expected axes such as 1 or 0,1, or all, got {text!r}") from None


def _reductions(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if unmergeable := {*names} & {*REDUCTIONS} - {*MERGING_REDUCTIONS}:
        raise ArgumentTypeError(
            f"a {min(unmergeable)} needs all of a segment's elements at once, and files are read "
            "in pieces; call segbin.segment_reduce on numpy.load(DATA, mmap_mode='r'), or on "
            "slices of it along an axis that is not reduced"
        )
    if not {*names} <= {*REDUCTIONS} or len({*names}) < len(names):
        raise ArgumentTypeError(
            f"expected some of {', '.join(MERGING_REDUCTIONS)}, each once, got {text!r}"
        )
    return names


def _number(text: str) -> float:
    """Keeps an integer as an ``int``, since a float cannot hold every int64."""
    try:
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number, got {text!r}") from None


def _ending_in(suffixes: Sequence[str], text: str) -> str:
    if not text.lower().endswith(tuple(suffixes)):
        raise ArgumentTypeError(f"expected a name that ends in {'/'.join(suffixes)}, got {text!r}")
    return text


def _add_command(
    choices: Any, run: Callable[[Namespace], int], purpose: str, arrays: dict[str, str]
) -> ArgumentParser:
    """``arrays`` has the help for each argument that names an array file."""
    command: ArgumentParser = choices.add_parser(
        run.__name__.replace("_", "-"),
        help=purpose,
        description=f"{purpose[0].upper()}{purpose[1:]}.",
        allow_abbrev=False,
    )
    command.set_defaults(command=run, output=None, plot=None, json=False, log=False, reduce=())
    raw = command.add_argument_group("raw input", _RAW_FILES if arrays else None)
    for argument, description in arrays.items():
        name = argument.removeprefix("--")
        command.add_argument(argument, metavar=name.upper(), help=description)
        raw.add_argument(f"--{name}-dtype", type=_dtype, metavar="DTYPE")
        raw.add_argument(f"--{name}-shape", type=_shape, metavar="SHAPE")
    return command


def _add_plot(group: Any, subject: str) -> None:
    group.add_argument(
        "--plot",
        type=partial(_ending_in, plot.SUFFIXES),
        metavar="FILE",
        help=f"draw {subject} as .png, .svg or .pdf",
    )


def _add_outputs(command: ArgumentParser, *, is_histogram: bool = False) -> None:
    group = command.add_argument_group("output", "By default a summary is printed.")
    add = group.add_argument
    add(
        "-o",
        "--output",
        type=partial(_ending_in, output.SUFFIXES),
        metavar="OUT",
        help="write the result as .npy, or as raw binary for .bin and .raw",
    )
    if is_histogram:
        add("--json", action="store_true", help="print every bin as JSON")
        _add_plot(group, "the bins")
        add("--log", action="store_true", help="draw the totals on a logarithmic scale")


def _add_out_of_range(command: ArgumentParser) -> None:
    command.add_argument(
        "--out-of-range",
        choices=["raise", "drop"],
        default="raise",
        help="whether an id out of range is an error (the default) or is skipped",
    )


def _add_exact(command: ArgumentParser, terms: str) -> None:
    command.add_argument(
        "--exact",
        action="store_true",
        help=f"round the true sum of {terms} once, whatever their order",
    )


def _add_axis(command: ArgumentParser, default: int, meaning: str) -> None:
    command.add_argument(
        "--axis",
        type=_axis,
        default=default,
        metavar="AXES",
        help=f"{meaning}, such as 1 or 0,1, or all (default: {default})",
    )


def _add_segment_command(
    choices: Any, run: Callable[[Namespace], int], purpose: str, more: dict[str, str]
) -> ArgumentParser:
    arrays = {
        "data": "the elements",
        "ids": "their segments: of the shape of the reduced axes, or broadcastable to DATA",
        **more,
    }
    command = _add_command(choices, run, purpose, arrays)
    add = command.add_argument
    add("--num-segments", type=int, metavar="N", help="default: the largest id plus one")
    _add_axis(command, 0, "the axes of DATA that are reduced")
    add("--dtype", help="of the result, where there is a choice: a wider one of DATA's kind")
    add("--skip-nan", action="store_true", help="leave out NaNs, which otherwise propagate")
    add("--precise", action="store_true", help="combine floats in float64")
    _add_exact(command, "floats")
    _add_out_of_range(command)
    _add_outputs(command)
    return command


def _add_reduce(choices: Any) -> None:
    mask = {"--mask": "bool or uint8, and broadcastable to DATA; skip DATA where this is zero"}
    add = _add_segment_command(choices, commands.reduce, "reduce by segment", mask).add_argument
    add(
        "--reduce",
        type=_reductions,
        default="sum",
        metavar="NAMES",
        help=f"any of {', '.join(MERGING_REDUCTIONS)}, joined by commas (default: sum); "
        "with several, -o y.npy writes y.NAME.npy for each",
    )
    add(
        "--fill",
        type=_number,
        metavar="NUMBER",
        help="the value of an empty segment; join a negative one with =, as in --fill=-inf",
    )
    add(
        "--ddof",
        type=_number,
        default=0,
        metavar="N",
        help="var and std divide by the count less N",
    )


def _add_bincount(choices: Any) -> None:
    arrays = {
        "input": "integers or bools",
        "--weights": "added in place of ones",
        "--mask": "bool or uint8; skip INPUT where this is zero",
    }
    command = _add_command(
        choices, commands.bincount, "count each value, or sum its weights", arrays
    )
    add = command.add_argument
    _add_axis(command, -1, "the axes of INPUT that are counted")
    add("--minlength", type=int, default=0, metavar="N", help="the least number of bins")
    add("--length", type=int, metavar="N", help="the number of bins; saves a pass over INPUT")
    add("--dtype", help="of the result: int32, int64, float32 or float64")
    _add_exact(command, "float weights")
    _add_out_of_range(command)
    _add_outputs(command, is_histogram=True)


def _add_dense_bincount(choices: Any) -> None:
    arrays = {"input": "int32 or int64, with one or two axes", "--weights": "float32"}
    command = _add_command(
        choices, commands.dense_bincount, "count as CANN's DenseBincount", arrays
    )
    add = command.add_argument
    add("--size", type=int, required=True, metavar="M", help="the number of bins")
    add("--binary-output", action="store_true", help="give 1 for each value that occurs")
    _add_outputs(command, is_histogram=True)


def _add_exp_segsum(choices: Any) -> None:
    arrays = {"input": "floats of shape (..., n)"}
    _add_outputs(_add_command(choices, commands.exp_segsum, "make Mamba-2's decay matrix", arrays))


def _add_histogram(choices: Any) -> None:
    arrays = {"--mask": "bool or uint8, one for each byte or value; skip those where this is zero"}
    purpose = "count the bytes of any file, or with --bins the values of an array"
    command = _add_command(choices, commands.histogram, purpose, arrays)
    add = command.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="standard input if absent or -")
    add("--bins", type=int, metavar="N", help="count FILE's values in N equal bins, as NumPy does")
    add(
        "--range",
        type=_number,
        nargs=2,
        metavar=("LO", "HI"),
        help="the ends of those bins; saves a pass over FILE (default: its extremes)",
    )
    add("--file-dtype", type=_dtype, metavar="DTYPE", help="of the values, if FILE is raw binary")
    add("--file-shape", type=_shape, metavar="SHAPE", help="of the values, if FILE is raw binary")
    # argparse would take an end such as -1e-3 for an option.
    vars(command)["_negative_number_matcher"] = re.compile(r"-(\.?\d|inf)")
    _add_outputs(command, is_histogram=True)


def _add_compare(choices: Any) -> None:
    arrays = {"actual": "the result to check", "golden": "the reference"}
    command = _add_command(choices, commands.compare, "check by CANN's precision standard", arrays)
    command.add_argument(
        "--dtype", help="the float dtype, or hifloat32, whose threshold applies (default: ACTUAL's)"
    )
    group = command.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print the findings as JSON")
    _add_plot(group, "a map of the error")


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "segbin",
        description="Binning and segment reductions on files of any size.",
        epilog="The exit status is 0 for success, 1 for a failed comparison and 2 for an error.",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"segbin {segbin.__version__}")
    choices = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_reduce(choices)
    _add_segment_command(choices, commands.segment_sum, "sum by segment", {})
    _add_bincount(choices)
    _add_dense_bincount(choices)
    _add_exp_segsum(choices)
    _add_histogram(choices)
    _add_compare(choices)
    _add_command(choices, commands.info, "show the version, instruction set and threads", {})
    return top
