"""Times segbin.torch.EmbeddingBag against torch's own, both with sparse=True.

The table has 10^6 rows of 64 float32 values. A batch has 4096 bags of uneven sizes and 80,000 ids,
which follow Zipf's law and lie all over the table. Calls take 8 batches in turn, so that rare rows
are not in the core's cache. A step is the forward pass, the backward pass and the optimiser's.

Results, and the rows that a step changes, are compared before they are timed. A time is a median
over rounds in which the ways take turns. The goals are 0.95x forward, and 1.6x for a step.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

import torch
from torch import Tensor

import segbin.torch
from bench.contest import Call, footnote, make_parser, table_of

Batch = tuple[Tensor, Tensor, Tensor | None]
OPTIMISERS = {"SGD": torch.optim.SGD, "SparseAdam": torch.optim.SparseAdam}
MODES = ["sum", "mean", "weighted sum", "max"]


@dataclass(frozen=True)
class Size:
    rows: int = 1_000_000
    width: int = 64
    bags: int = 4096
    ids: int = 80_000


def draw_batches(size: Size, is_weighted: bool, skew: float) -> list[Batch]:
    chances = torch.arange(1, size.rows + 1, dtype=torch.float64).pow(-skew)
    chances = chances[torch.randperm(size.rows)]

    def draw() -> Batch:
        offsets = torch.randint(size.ids, (size.bags,)).sort().values
        offsets[0] = 0
        ids = torch.multinomial(chances, size.ids, replacement=True)
        return ids, offsets, torch.rand(size.ids) if is_weighted else None

    return [draw() for _ in range(8)]


def make_call(
    module: torch.nn.EmbeddingBag, batches: list[Batch], grad: Tensor, optimiser: str | None
) -> Call:
    turns = itertools.cycle(batches)
    if optimiser is None:
        return torch.no_grad()(lambda: [module(*next(turns))])
    stepper = OPTIMISERS[optimiser](module.parameters(), lr=0.1)

    def step() -> Sequence[Tensor]:
        batch = next(turns)
        stepper.zero_grad()
        result = module(*batch)
        result.backward(grad)
        stepper.step()
        return result.detach(), module.weight.detach()[batch[0][:100]]

    return step


def ways(mode: str, optimiser: str | None, size: Size, skew: float) -> dict[str, Call]:
    torch.manual_seed(0)
    table, grad = torch.randn(size.rows, size.width), torch.randn(size.bags, size.width)
    batches = draw_batches(size, mode == "weighted sum", skew)
    calls = {}
    for way, kind in {"segbin": segbin.torch.EmbeddingBag, "torch": torch.nn.EmbeddingBag}.items():
        module = kind.from_pretrained(
            table.clone(), freeze=False, mode=mode.split()[-1], sparse=optimiser is not None
        )
        calls[way] = make_call(module, batches, grad, optimiser)
    return calls


def cases(size: Size, skew: float) -> dict[str, Callable[[], dict[str, Call]]]:
    """torch has no sparse gradient for a maximum."""
    return {
        f"{optimiser or 'forward'}/{mode}": partial(ways, mode, optimiser, size, skew)
        for optimiser in (None, *OPTIMISERS)
        for mode in MODES
        if optimiser is None or mode != "max"
    }


def main(arguments: Sequence[str]) -> None:
    parser = make_parser("bags", __doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="only these cases, as in 'SGD/*'")
    parser.add_argument("--skew", type=float, default=1.05, help="Zipf's exponent (default: 1.05)")
    args = parser.parse_args(arguments)
    chosen = {k: v for k, v in cases(Size(), args.skew).items() if fnmatchcase(k, args.pattern)}
    if not chosen:
        parser.error(f"no case matches {args.pattern!r}")
    print(f"\n{table_of(chosen, args, peaks=False)}\n\n{footnote(args.threads)}")
