"""What each command does with its parsed arguments. Each returns the exit status."""

import contextlib
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

from numpy.typing import NDArray

import segbin
from segbin._cli import messages, output, plot, streaming, text
from segbin._cli.array_file import ArrayFile, Stated, inspect
from segbin._errors import argument_at_fault

_OPERAND_OF_ARGUMENT = {"segment_ids": "ids", "x": "input"}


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
        for path in filter(None, (args.output, args.plot)):
            output.check(path, files)
        if args.plot:
            plot.load()
        elif args.log:
            raise ValueError("--log needs --plot")
        try:
            yield [arrays.get(name) for name in names]
        except (MemoryError, TypeError, ValueError) as error:
            argument = argument_at_fault(error)
            if argument and (array := arrays.get(_OPERAND_OF_ARGUMENT.get(argument, argument))):
                error.args = (f"{array.file.name}: {error}",)
            raise


def _deliver(
    args: Namespace, result: NDArray[Any], source: str, show: Callable[[NDArray[Any]], str]
) -> int:
    writers = {}
    if args.output:
        writers[args.output] = partial(output.write_array, result, args.output)
    if args.plot:
        writers[args.plot] = partial(plot.histogram, result, source, args.plot, log=args.log)
    output.write_all(writers)
    if args.json:
        print(text.as_json(result))
    elif not args.output:
        print(show(result))
    return 0


def segment_sum(args: Namespace) -> int:
    options = {"precise": args.precise, "out_of_range": args.out_of_range}
    with _operands(args, "data", "ids") as (data, ids):
        result = streaming.segment_sum(data, ids, args.num_segments, args.dtype, **options)
    return _deliver(args, result, args.data, text.summary)


def bincount(args: Namespace) -> int:
    options = {key: getattr(args, key) for key in ("minlength", "length", "dtype", "out_of_range")}
    with _operands(args, "input", "weights", "mask") as (x, weights, mask):
        result = streaming.bincount(x, weights, mask, **options)
    return _deliver(args, result, args.input, text.histogram)


def dense_bincount(args: Namespace) -> int:
    with _operands(args, "input", "weights") as (input, weights):
        result = streaming.dense_bincount(input, args.size, weights, args.binary_output)
    return _deliver(args, result, args.input, text.histogram)


def exp_segsum(args: Namespace) -> int:
    with _operands(args, "input") as (x,):
        if x.is_raw and args.input_shape is None:
            messages.note(
                f"{args.input} is taken as one row of {x.size} elements; "
                "for several rows, give --input-shape"
            )
        result = streaming.exp_segsum(x)
    return _deliver(args, result, args.input, text.summary)


def histogram(args: Namespace) -> int:
    if args.file == "-" and sys.stdin is None:
        raise ValueError("standard input is closed")
    with (
        contextlib.nullcontext(sys.stdin.buffer)
        if args.file == "-"
        else open(args.file, "rb") as f,
        _operands(args, "mask", beside=f) as (mask,),
    ):
        result = streaming.byte_histogram(f, mask)
    return _deliver(args, result, f.name, partial(text.histogram, of_bytes=True))


def compare(args: Namespace) -> int:
    with _operands(args, "actual", "golden") as (actual, golden):
        if actual.is_raw and args.actual_shape is None and actual.size == golden.size:
            actual = replace(actual, shape=golden.shape)
        found = streaming.compare(actual, golden, args.dtype)
        rule = "MERE < threshold and MARE < 10 threshold" if found.threshold else "equal elements"
        lines = {
            "MERE": f"{found.mere:.6g}",
            "MARE": f"{found.mare:.6g}",
            "threshold": f"{found.threshold:.6g} (a pass needs {rule})",
        }
        if found.worst_index is not None:
            box = tuple(slice(index, index + 1) for index in found.worst_index)
            first, second = (array.read(box).reshape(-1)[0] for array in (actual, golden))
            lines["worst"] = f"{list(found.worst_index)}: actual {first!s}, golden {second!s}"
    _print_fields(lines | {"result": "PASS" if found.passed else "FAIL"})
    return 0 if found.passed else 1


def info(_: Namespace) -> int:
    facts = segbin.info()
    _print_fields({**facts, "available_isas": " ".join(facts["available_isas"])})
    return 0


def _print_fields(fields: dict[str, Any]) -> None:
    width = max(map(len, fields))
    print(*(f"{name:<{width}}  {value}" for name, value in fields.items()), sep="\n")
