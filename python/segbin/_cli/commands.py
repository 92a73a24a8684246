"""What each command does with its parsed arguments. Each returns the exit status."""

import contextlib
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

import segbin
from segbin import _pieces
from segbin._cli import (
    byte_stream,
    comparison,
    comparison_report,
    messages,
    output,
    plot,
    streaming,
    text,
    value_histogram,
)
from segbin._cli.array_file import ArrayFile, Stated, inspect
from segbin._cli.error_map import ErrorMap
from segbin._errors import fields_of
from segbin._table import TABLE

_OPERAND_OF_ARGUMENT = {"segment_ids": "ids", "x": "input"}


def _outputs(args: Namespace) -> list[str]:
    """A file for each result. With several reductions, each one's name goes before the suffix."""
    if args.output is None:
        return []
    stem, _, suffix = args.output.rpartition(".")
    names = args.reduce if len(args.reduce) > 1 else ()
    return [f"{stem}.{name}.{suffix}" for name in names] or [args.output]


@contextlib.contextmanager
def _operands(args: Namespace, *names: str, beside: BinaryIO | None = None) -> Iterator[list[Any]]:
    """Opens the arrays, checks the outputs, and names the file at fault in an operator's error."""
    with contextlib.ExitStack() as stack:
        arrays: dict[str, ArrayFile] = {}
        for name in names:
            stated = Stated(name, getattr(args, f"{name}_dtype"), getattr(args, f"{name}_shape"))
            if (path := getattr(args, name)) is not None:
                likely_shape = arrays[names[0]].shape if arrays and name != "ids" else None
                arrays[name] = inspect(stack.enter_context(open(path, "rb")), stated, likely_shape)
            elif stated.dtype or stated.shape:
                raise ValueError(f"--{name}-dtype and --{name}-shape need --{name}")
        files = [array.file for array in arrays.values()] + ([beside] if beside else [])
        for path in filter(None, (*_outputs(args), args.plot)):
            output.check(path, files)
        if args.plot:
            plot.load()
        elif args.log:
            raise ValueError("--log needs --plot")
        try:
            yield [arrays.get(name) for name in names]
        except (MemoryError, TypeError, ValueError) as error:
            argument = fields_of(error)["argument"]
            if argument and (array := arrays.get(_OPERAND_OF_ARGUMENT.get(argument, argument))):
                error.args = (f"{array.file.name}: {error}",)
            raise


def _deliver(
    args: Namespace,
    result: NDArray[Any],
    source: str,
    show: Callable[[NDArray[Any]], str],
    edges: NDArray[Any] | None = None,
) -> int:
    writers = {}
    if args.output:
        writers[args.output] = partial(output.write_array, result, args.output)
    if args.plot:
        writers[args.plot] = partial(
            plot.histogram, result, source, args.plot, log=args.log, edges=edges
        )
    output.write_all(writers)
    if args.json:
        print(text.histogram_as_json(result, edges))
    elif not args.output:
        print(show(result))
    return 0


def _results(function: str, args: Namespace) -> list[NDArray[Any]]:
    """Runs an operator, whose options have the names of its parameters."""
    options = {p.name: getattr(args, p.name) for p in TABLE[function].parameters if p.name in args}
    arrays = _pieces.array_kinds(function)
    with _operands(args, *(_OPERAND_OF_ARGUMENT.get(name, name) for name in arrays)) as files:
        return streaming.results(function, options | dict(zip(arrays, files, strict=True)))


def reduce(args: Namespace) -> int:
    results = _results("segment_reduce", args)
    if args.output is None:
        pairs = zip(args.reduce, results, strict=True)
        print(*(f"{name}: {text.summary(result)}" for name, result in pairs), sep="\n")
    else:
        pairs = zip(_outputs(args), results, strict=True)
        output.write_all(
            {path: partial(output.write_array, result, path) for path, result in pairs}
        )
    return 0


def segment_sum(args: Namespace) -> int:
    return _deliver(args, _results("segment_sum", args)[0], args.data, text.summary)


def bincount(args: Namespace) -> int:
    return _deliver(args, _results("bincount", args)[0], args.input, text.histogram)


def dense_bincount(args: Namespace) -> int:
    return _deliver(args, _results("dense_bincount", args)[0], args.input, text.histogram)


def exp_segsum(args: Namespace) -> int:
    with _operands(args, "input") as (x,):
        if x.is_raw and args.input_shape is None:
            messages.note(
                f"{args.input} is taken as one row of {x.size} elements; "
                "for several rows, give --input-shape"
            )
        result = streaming.exp_segsum(x)
    return _deliver(args, result, args.input, text.summary)


def _histogram_of_values(args: Namespace) -> int:
    if args.file == "-":
        raise ValueError("--bins needs a FILE, as an array is not read from standard input")
    with _operands(args, "file", "mask") as (values, mask):
        counts, edges = value_histogram.histogram(values, mask, args.bins, args.range)
    return _deliver(args, counts, args.file, partial(text.histogram, edges=edges), edges)


def histogram(args: Namespace) -> int:
    if args.bins is not None:
        return _histogram_of_values(args)
    if args.range or args.file_dtype or args.file_shape:
        raise ValueError("--range, --file-dtype and --file-shape need --bins")
    if args.file == "-" and sys.stdin is None:
        raise ValueError("standard input is closed")
    with (
        contextlib.nullcontext(sys.stdin.buffer)
        if args.file == "-"
        else open(args.file, "rb") as f,
        _operands(args, "mask", beside=f) as (mask,),
    ):
        result = byte_stream.byte_histogram(f, mask)
    return _deliver(args, result, f.name, partial(text.histogram, of_bytes=True))


def compare(args: Namespace) -> int:
    with _operands(args, "actual", "golden") as (actual, golden):
        if actual.is_raw and args.actual_shape is None and actual.size == golden.size:
            actual = replace(actual, shape=golden.shape)
        error_map = ErrorMap(actual.shape) if args.plot else None
        found = comparison.compare(actual, golden, args.dtype, error_map)
        report = comparison_report.as_json if args.json else comparison_report.as_text
        printed = report(found, actual, golden)
    if error_map is not None:
        title = f"{Path(args.actual).name} against {Path(args.golden).name}"
        output.write_all(
            {args.plot: partial(plot.errors, error_map, found.bound, title, args.plot)}
        )
    print(printed)
    return 0 if found.whole.passed else 1


def info(_: Namespace) -> int:
    facts = segbin.info()
    print(text.fields([*{**facts, "available_isas": " ".join(facts["available_isas"])}.items()]))
    return 0
