"""The commands and their options."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import segbin
from segbin._cli import commands, dtypes, output, plot
from segbin._pieces import Shape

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
    command.set_defaults(command=run, output=None, plot=None, json=False, log=False)
    raw = command.add_argument_group("raw input", _RAW_FILES if arrays else None)
    for argument, description in arrays.items():
        name = argument.removeprefix("--")
        command.add_argument(argument, metavar=name.upper(), help=description)
        raw.add_argument(f"--{name}-dtype", type=_dtype, metavar="DTYPE")
        raw.add_argument(f"--{name}-shape", type=_shape, metavar="SHAPE")
    return command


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
        add(
            "--plot",
            type=partial(_ending_in, plot.SUFFIXES),
            metavar="FILE",
            help="draw the bins as .png, .svg or .pdf",
        )
        add("--log", action="store_true", help="draw the totals on a logarithmic scale")


def _add_out_of_range(command: ArgumentParser) -> None:
    command.add_argument(
        "--out-of-range",
        choices=["raise", "drop"],
        default="raise",
        help="whether an id out of range is an error (the default) or is skipped",
    )


def _add_segment_sum(choices: Any) -> None:
    arrays = {"data": "the rows", "ids": "the segment of each row"}
    command = _add_command(choices, commands.segment_sum, "sum rows by segment", arrays)
    add = command.add_argument
    add("--num-segments", type=int, required=True, metavar="N", help="the rows of the result")
    add("--dtype", help="of the result: DATA's (the default), or a wider one of the same kind")
    add("--precise", action="store_true", help="add floats in float64")
    _add_out_of_range(command)
    _add_outputs(command)


def _add_bincount(choices: Any) -> None:
    arrays = {
        "input": "integers or bools",
        "--weights": "added in place of ones",
        "--mask": "bool or uint8; skip INPUT where this is zero",
    }
    command = _add_command(choices, commands.bincount, "count values along the last axis", arrays)
    add = command.add_argument
    add("--minlength", type=int, default=0, metavar="N", help="the least number of bins")
    add("--length", type=int, metavar="N", help="the number of bins; saves a pass over INPUT")
    add("--dtype", help="of the result: int32, int64, float32 or float64")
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
    arrays = {"--mask": "bool or uint8, one for each byte; skip the bytes where this is zero"}
    command = _add_command(choices, commands.histogram, "count the bytes of any file", arrays)
    command.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="standard input if absent or -"
    )
    _add_outputs(command, is_histogram=True)


def _add_compare(choices: Any) -> None:
    arrays = {"actual": "the result to check", "golden": "the reference"}
    command = _add_command(choices, commands.compare, "check by CANN's precision standard", arrays)
    command.add_argument(
        "--dtype", help="the float dtype, or hifloat32, whose threshold applies (default: ACTUAL's)"
    )


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "segbin",
        description="Binning and segment reductions on files of any size.",
        epilog="The exit status is 0 for success, 1 for a failed comparison and 2 for an error.",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"segbin {segbin.__version__}")
    choices = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_segment_sum(choices)
    _add_bincount(choices)
    _add_dense_bincount(choices)
    _add_exp_segsum(choices)
    _add_histogram(choices)
    _add_compare(choices)
    _add_command(choices, commands.info, "show the version, instruction set and threads", {})
    return top
