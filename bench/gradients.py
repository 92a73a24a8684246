"""Times small reductions with their gradients against torch's own ways to them.

A call is the forward pass and then torch.autograd.grad, whose fixed cost is in every time. Values
are float32 and ids int64. torch gets index_add, scatter_add, scatter_reduce and index_reduce, and
for sorted ids also segment_reduce. Where segbin has a Segments, torch too has whatever can be
worked out from the ids beforehand.

Results and gradients are compared before they are timed. A time is a median over rounds in which
the ways take turns.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor

import segbin
from bench.contest import Call, footnote, make_parser, table_of

Keys = Literal["ids", "sorted ids", "Segments"]
Forward = Callable[[], Tensor]


@dataclass(frozen=True)
class Size:
    shape: tuple[int, ...]
    segments: int

    def __str__(self) -> str:
        return f"{' x '.join(map(str, self.shape))} into {self.segments}"


SIZES = [Size((256, 16), 32), Size((600, 50), 40), Size((1500, 128), 700)]
BINCOUNT_SIZES = [Size((256,), 32), Size((1500,), 700), Size((20_000,), 100)]
KEYS: list[Keys] = ["ids", "sorted ids", "Segments"]


def torch_forwards(
    reduce: str, data: Tensor, ids: Tensor, segments: int, keys: Keys
) -> dict[str, Forward]:
    shape, column = (segments, *data.shape[1:]), (-1, *[1] * (data.ndim - 1))
    # A caller may keep this view, as it costs no memory.
    index = ids.view(column).expand_as(data)

    def from_ids(derive: Forward) -> Forward:
        known = derive()
        return (lambda: known) if keys == "Segments" else derive

    lengths = from_ids(lambda: torch.bincount(ids, minlength=segments))
    divisors = from_ids(lambda: lengths().clamp(min=1).to(data.dtype).view(column))
    sums: dict[str, Forward] = {
        "index_add_": lambda: torch.zeros(shape).index_add_(0, ids, data),
        "scatter_add_": lambda: torch.zeros(shape).scatter_add_(0, index, data),
    }
    name = "amax" if reduce == "max" else reduce
    forwards: dict[str, Forward] = {
        "scatter_reduce_": lambda: torch.zeros(shape).scatter_reduce_(
            0, index, data, name, include_self=reduce == "sum"
        )
    }
    if reduce == "sum":
        forwards |= sums
    else:
        warnings.filterwarnings("ignore", "index_reduce")
        forwards["index_reduce_"] = lambda: torch.zeros(shape).index_reduce_(
            0, ids, data, name, include_self=False
        )
    if reduce == "mean":
        for way, add in sums.items():
            forwards[f"{way}, divided"] = partial(lambda add: add() / divisors(), add)
    if keys == "sorted ids":
        forwards["segment_reduce"] = lambda: torch.segment_reduce(
            data, reduce, lengths=lengths(), unsafe=True
        )
    return forwards


def draw(size: Size, keys: Keys) -> tuple[Tensor, Tensor]:
    """No segment is empty, as torch's ways differ in what they give for one."""
    torch.manual_seed(0)
    rows = size.shape[0]
    ids = torch.cat([torch.arange(size.segments), torch.randint(size.segments, (rows,))])[:rows]
    ids = ids.sort().values if keys == "sorted ids" else ids[torch.randperm(rows)]
    return torch.randn(size.shape, requires_grad=True), ids


def with_gradients(forwards: dict[str, Forward], data: Tensor) -> dict[str, Call]:
    grad = torch.randn_like(forwards["segbin"]())

    def call(forward: Forward) -> Sequence[Tensor]:
        result = forward()
        return result, *torch.autograd.grad(result, data, grad)

    return {way: partial(call, forward) for way, forward in forwards.items()}


def segment_ways(reduce: str, size: Size, keys: Keys) -> dict[str, Call]:
    data, ids = draw(size, keys)
    by = (segbin.Segments(ids, size.segments),) if keys == "Segments" else (ids, size.segments)
    ours: dict[str, Forward] = {"segbin": partial(getattr(segbin, f"segment_{reduce}"), data, *by)}
    return with_gradients(ours | torch_forwards(reduce, data, ids, size.segments, keys), data)


def bincount_ways(size: Size) -> dict[str, Call]:
    """torch.bincount has no derivative."""
    weights, ids = draw(size, "ids")
    ours: dict[str, Forward] = {
        "segbin": lambda: segbin.bincount(ids, weights, length=size.segments)
    }
    return with_gradients(ours | torch_forwards("sum", weights, ids, size.segments, "ids"), weights)


def main(arguments: Sequence[str]) -> None:
    args = make_parser("gradients", __doc__).parse_args(arguments)
    cases = {
        f"{reduce} of {size}, {keys}": partial(segment_ways, reduce, size, keys)
        for reduce in ("sum", "mean", "max")
        for size in SIZES
        for keys in KEYS
    }
    cases |= {f"bincount of {size}": partial(bincount_ways, size) for size in BINCOUNT_SIZES}
    print(f"\n{table_of(cases, args, peaks=False)}\n\n{footnote(args.threads)}")
