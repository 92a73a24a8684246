"""Times segbin.torch_scatter against the same results by scatter_add_ and scatter_reduce_.

A call is the forward pass and then torch.autograd.grad. Values are float32 and ids int64, in a
random order. Every way starts from the same arguments, so torch expands the index in each call,
and for segment_csr first makes it by repeat_interleave.

Results and gradients are compared before they are timed. A time is a median over rounds in which
the ways take turns. The goals are 1x in every case, and 2x as the geometric mean.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

import torch
from torch import Tensor

import segbin.torch_scatter as torch_scatter
from bench import report
from bench.contest import Call, footnote, make_parser, rows_of
from bench.gradients import Forward, with_gradients


@dataclass(frozen=True)
class Size:
    shape: tuple[int, ...]
    groups: int
    dim: int = 0
    index_shape: tuple[int, ...] | None = None  # By default one id for each row.

    def __str__(self) -> str:
        return f"{' x '.join(map(str, self.shape))} into {self.groups}"


SIZES = {
    "tiny": Size((256, 16), 32),
    "molecules": Size((1500, 128), 700),
    "citations": Size((10_556, 16), 2708),
    "scalars": Size((1_000_000,), 50_000),
    "attention": Size((400_000, 8), 40_000),
    "messages": Size((200_000, 64), 20_000),
    "voxels": Size((120_000, 4), 20_000),
    "pillars": Size((100_000, 64), 12_000),
    "planes": Size((8, 32, 3000), 1024, -1, (8, 1, 3000)),
}
OPERATIONS = ["sum", "mean", "max", "softmax", "segment_csr"]


def torch_forwards(operation: str, src: Tensor, keys: Tensor, size: Size) -> dict[str, Forward]:
    """``keys`` are what segbin is given: the offsets for ``segment_csr``, and else the index."""
    dim, shape = size.dim, list(src.shape)
    shape[dim] = size.groups

    def expanded(index: Tensor) -> Tensor:
        if index.ndim < src.ndim:
            index = index.unsqueeze(-1)
        return index if src.ndim == 1 else index.expand_as(src)

    def ids() -> Tensor:
        if operation != "segment_csr":
            return expanded(keys)
        ids = torch.repeat_interleave(keys.diff().flatten())
        return expanded(ids if keys.ndim == 1 else ids.view(size.index_shape) % size.groups)

    def add(values: Tensor, index: Tensor) -> Tensor:
        return values.new_zeros(shape).scatter_add_(dim, index, values)

    def reduce(values: Tensor, index: Tensor, name: str) -> Tensor:
        zeros = values.new_zeros(shape)
        return zeros.scatter_reduce_(dim, index, values, name, include_self=name == "sum")

    def divided() -> Tensor:
        counts = src.new_zeros(*keys.shape[:-1], size.groups)
        counts.scatter_add_(-1, keys, src.new_ones(keys.shape)).clamp_(min=1)
        return add(src, ids()) / (counts.unsqueeze(-1) if keys.ndim < src.ndim else counts)

    def softmax() -> Tensor:
        index = ids()
        terms = (src - reduce(src.detach(), index, "amax").gather(dim, index)).exp()
        return terms / add(terms, index).gather(dim, index)

    if operation == "softmax":
        return {"scatter_add_": softmax}
    name = {"mean": "mean", "max": "amax"}.get(operation, "sum")
    forwards: dict[str, Forward] = {"scatter_reduce_": lambda: reduce(src, ids(), name)}
    if operation != "max":
        forwards["scatter_add_"] = divided if operation == "mean" else lambda: add(src, ids())
    return forwards


def ways(operation: str, size: Size) -> dict[str, Call]:
    torch.manual_seed(0)
    src = torch.randn(size.shape, requires_grad=True)
    keys = torch.randint(size.groups, size.index_shape or size.shape[:1])
    ours: Forward
    if operation == "segment_csr":
        ends = torch.arange(size.groups + 1).repeat(*keys.shape[:-1], 1)
        keys = torch.searchsorted(keys.sort().values, ends)
        ours = partial(torch_scatter.segment_csr, src, keys)
    elif operation == "softmax":
        ours = partial(torch_scatter.scatter_softmax, src, keys, size.dim, size.groups)
    else:
        ours = partial(torch_scatter.scatter, src, keys, size.dim, None, size.groups, operation)
    return with_gradients({"segbin": ours} | torch_forwards(operation, src, keys, size), src)


def main(arguments: Sequence[str]) -> None:
    parser = make_parser("scatter", __doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="only these cases, as in 'max/*'")
    args = parser.parse_args(arguments)
    cases = {
        f"{operation}/{name}: {size}": partial(ways, operation, size)
        for operation in OPERATIONS
        for name, size in SIZES.items()
        if fnmatchcase(f"{operation}/{name}", args.pattern)
    }
    if not cases:
        parser.error(f"no case matches {args.pattern!r}")
    rows = rows_of(cases, args, peaks=False)
    ratios = [float(row["Speed-up"].removesuffix("x")) for row in rows]
    least, mean = (report.figure(find(ratios), "x") for find in (min, statistics.geometric_mean))
    summary = f"The least speed-up is {least} (goal 1x), and the geometric mean {mean} (goal 2x)."
    print(f"\n{report.table(rows)}\n\n{summary}\n\n{footnote(args.threads)}")
