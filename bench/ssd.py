"""Times ssd_scan against the same scan in batched matmuls, and a model with and without segbin.hf.

The scan has one sequence, 24 heads of 64 channels, one group and a state of 128, in float32. The
model has the layers of Mamba-2 130M, with random weights. Results are compared before they are
timed. A time is a median over rounds in which the ways take turns, and a peak is the rise in
resident memory during a new process's first call.
"""

import argparse
import copy
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import torch
from torch import Tensor

import segbin
import segbin.hf
from bench import report
from bench.arguments import positive
from bench.contest import (
    Call,
    footnote,
    in_new_process,
    make_parser,
    median_times,
    require_agreement,
    table_of,
    use_threads,
)

HEADS, CHANNELS, STATE = 24, 64, 128
CHUNKS = (16, 32, 64, 128, 256)
DOCUMENTS = (128, 16, 4)  # Mean lengths. The model takes the first.
PASSES = {"Forward": False, "Forward and backward": True}
PARTS = ("scan", "documents", "model", "decoding")


def matmul_scan(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, *, D: Tensor, chunk: int
) -> Tensor:
    """For one sequence and group, so that all the heads share each product with B or C."""
    B, C = B.view(-1, chunk, STATE), C.view(-1, chunk, STATE)
    u = (x * dt[..., None]).view(-1, chunk, HEADS, CHANNELS)
    sums = (dt * A).view(-1, chunk, HEADS).cumsum(1)

    by_head = sums.transpose(1, 2).contiguous()
    between = (by_head[..., :, None] - by_head[..., None, :]).clamp(max=0).exp()
    within = (between * (C @ B.mT).tril()[:, None]) @ u.transpose(1, 2)

    added = B.mT @ (u * (sums[:, -1:] - sums).exp()[..., None]).flatten(2)
    states = [x.new_zeros(STATE, HEADS, CHANNELS)]
    for new, decay in zip(added.unbind()[:-1], sums[:-1, -1, :, None].exp(), strict=True):
        states.append(torch.addcmul(new.view_as(states[0]), decay, states[-1]))
    carried = (C @ torch.stack(states).flatten(2)).view_as(u)
    y = torch.addcmul(within.transpose(1, 2), carried, sums.exp()[..., None])
    return torch.addcmul(y.reshape(x.shape), x, D[:, None])


def draw_inputs(length: int) -> dict[str, Tensor]:
    """With `dt` and `A` in the ranges that Mamba-2 starts from."""
    torch.manual_seed(0)
    return {
        "x": torch.randn(1, length, HEADS, CHANNELS),
        "dt": 10 ** torch.empty(1, length, HEADS).uniform_(-3, -1),
        "A": -torch.empty(HEADS).uniform_(1, 16),
        "B": torch.randn(1, length, 1, STATE),
        "C": torch.randn(1, length, 1, STATE),
        "D": torch.ones(HEADS),
    }


def draw_seq_idx(length: int, mean: int) -> Tensor:
    """Documents of random lengths, with that mean."""
    starts = torch.zeros(length, dtype=torch.int32)
    starts[1 + torch.randperm(length - 1)[: length // mean - 1]] = 1
    return starts.cumsum(0, dtype=torch.int32)[None]


def scan_apart(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, *, D: Tensor, seq_idx: Tensor
) -> Tensor:
    lengths = seq_idx[0].bincount().tolist()
    documents = zip(*(value.split(lengths, 1) for value in (x, dt, B, C)), strict=True)
    return torch.cat([segbin.ssd_scan(*d[:2], A, *d[2:], D=D) for d in documents], 1)


def make_caller(length: int, backward: bool) -> Callable[..., Sequence[Tensor]]:
    """Gives what runs any scan on one set of inputs."""
    inputs = {name: value.requires_grad_(backward) for name, value in draw_inputs(length).items()}
    grad = torch.randn_like(inputs["x"])

    def call(scan: Callable[..., Tensor]) -> Sequence[Tensor]:
        y = scan(**inputs)
        return (y, *torch.autograd.grad(y, [*inputs.values()], grad)) if backward else (y,)

    return call


def scan_ways(length: int, backward: bool) -> dict[str, Call]:
    torch.set_flush_denormal(True)  # In the matmuls' favour. Threads made later inherit it.
    call = make_caller(length, backward)
    scans = {f"matmuls, chunk {chunk}": partial(matmul_scan, chunk=chunk) for chunk in CHUNKS}
    return {way: partial(call, scan) for way, scan in ({"segbin": segbin.ssd_scan} | scans).items()}


def make_model(layers: int) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    torch.manual_seed(0)
    config = transformers.Mamba2Config(
        hidden_size=768, num_heads=HEADS, n_groups=1, num_hidden_layers=layers, vocab_size=50288
    )
    config.initializer_range = 0.02  # At the default, the layers amplify rounding errors.
    return transformers.Mamba2ForCausalLM(config).eval().requires_grad_(False)


def with_and_without(ours: Call, theirs: Call) -> dict[str, Call]:
    def call(switch: Callable[[], None], compute: Call) -> Sequence[Tensor]:
        switch()
        return compute()

    return {
        "segbin": partial(call, segbin.hf.enable, ours),
        f"transformers {version('transformers')}": partial(call, segbin.hf.disable, theirs),
    }


def prefill_ways(length: int, layers: int) -> dict[str, Call]:
    model = make_model(layers)
    tokens = torch.randint(model.config.vocab_size, (1, length))

    def prefill() -> Sequence[Tensor]:
        return (model(tokens, use_cache=True, logits_to_keep=1).logits,)

    return with_and_without(prefill, prefill)


def packed_ways(length: int, layers: int) -> dict[str, Call]:
    """A training step of the layers. transformers alone must run the documents apart."""
    model = make_model(layers).backbone.train()
    weights = [*model.layers.requires_grad_().parameters()]
    tokens = torch.randint(model.config.vocab_size, (1, length))
    grad = torch.randn(1, length, model.config.hidden_size)
    seq_idx = draw_seq_idx(length, DOCUMENTS[0])
    documents = tokens.split(seq_idx[0].bincount().tolist(), 1)

    def step(parts: Sequence[Tensor], **options: Tensor) -> Sequence[Tensor]:
        y = torch.cat([model(part, use_cache=False, **options)[0] for part in parts], 1)
        return y, *torch.autograd.grad(y, weights, grad)

    return with_and_without(partial(step, [tokens], seq_idx=seq_idx), partial(step, documents))


def decoding_ways(batch: int, layers: int) -> dict[str, Call]:
    """Each way continues the same prompts from its own cache, by one token for each call."""
    model = make_model(layers)
    tokens = torch.randint(model.config.vocab_size, (batch, 9))
    segbin.hf.enable()
    cache = {k: v for k, v in model(tokens[:, :-1], use_cache=True).items() if k != "logits"}

    @torch.no_grad()  # As in `generate`.
    def decode(cache: dict[str, Any]) -> Sequence[Tensor]:
        return (model(tokens[:, -1:], use_cache=True, **cache).logits,)

    return with_and_without(partial(decode, cache), partial(decode, copy.deepcopy(cache)))


def time_documents(length: int, backward: bool, rounds: int) -> dict[str, float]:
    """segbin's time with and without `seq_idx`. Each result is that of the documents run apart."""
    call = make_caller(length, backward)
    calls = {"No seq_idx": partial(call, segbin.ssd_scan)}
    for mean in (length, *DOCUMENTS):
        seq_idx = draw_seq_idx(length, mean)
        packed = partial(call, partial(segbin.ssd_scan, seq_idx=seq_idx))
        apart = partial(call, partial(scan_apart, seq_idx=seq_idx))
        require_agreement({"segbin": packed, "the documents run apart": apart})
        calls[f"{length // mean} of mean length {mean}"] = packed
    return median_times(calls, rounds)


def time_forms(length: int, rounds: int) -> dict[str, float]:
    """segbin's forward time for other forms of x, B and C."""
    inputs = draw_inputs(length)
    forms: dict[str, Callable[[Tensor], Tensor]] = {
        "Row-major": lambda value: value,
        "Tokens innermost": lambda value: value.movedim(1, -1).contiguous().movedim(-1, 1),
        "bfloat16": Tensor.bfloat16,
        "Subnormal states": lambda value: value * 1e-19,
    }
    calls = {
        form: partial(segbin.ssd_scan, **inputs | {k: convert(inputs[k]) for k in ("x", "B", "C")})
        for form, convert in forms.items()
    }
    return median_times(calls, rounds)


def cases_of(args: argparse.Namespace) -> dict[str, Callable[[], dict[str, Call]]]:
    cases: dict[str, Callable[[], dict[str, Call]]] = {}
    first, layers = args.lengths[0], args.layers
    if "scan" in args.parts:
        for name, backward in PASSES.items():
            for length in args.lengths:
                cases[f"{name}, T = {length}"] = partial(scan_ways, length, backward)
    if "model" in args.parts:
        for name, ways in {"Prefill": prefill_ways, "Packed training": packed_ways}.items():
            cases[f"{name}, {layers} layers, T = {first}"] = partial(ways, first, layers)
    return cases


def forms_table(length: int, rounds: int) -> str:
    rows = [
        {"Form of x, B and C": form, f"Forward, T = {length} (ms)": report.milliseconds(seconds)}
        for form, seconds in in_new_process(time_forms, length, rounds).items()
    ]
    return report.table(rows)


def documents_table(length: int, rounds: int) -> str:
    rows: dict[str, dict[str, str]] = {}
    for name, backward in PASSES.items():
        for case, seconds in in_new_process(time_documents, length, backward, rounds).items():
            row = rows.setdefault(case, {f"Documents, T = {length}": case})
            row[f"{name} (ms)"] = report.milliseconds(seconds)
    return report.table([*rows.values()])


def main(arguments: Sequence[str]) -> None:
    parser = make_parser("ssd", __doc__)
    add = partial(parser.add_argument, type=positive)
    add("--lengths", nargs="+", default=[1024, 8192], help="the model takes the first")
    add("--layers", default=24, help="of the model (default: 24)")
    add("--batches", nargs="+", default=[1, 16], help="for decoding")
    add("--parts", nargs="+", type=str, choices=PARTS, default=PARTS, help="default: all")
    args = parser.parse_args(arguments)
    if any(length % max(CHUNKS) for length in args.lengths):
        parser.error(f"the matmul form needs lengths that are multiples of {max(CHUNKS)}")

    use_threads(args.threads)
    tables = []
    if cases := cases_of(args):
        tables.append(table_of(cases, args))
    if "scan" in args.parts:
        tables.append(forms_table(args.lengths[0], args.rounds))
    if "documents" in args.parts:
        tables.append(documents_table(args.lengths[0], args.rounds))
    if "decoding" in args.parts:
        cases = {
            f"One token, {args.layers} layers, b = {b}": partial(decoding_ways, b, args.layers)
            for b in args.batches
        }
        tables.append(table_of(cases, args, peaks=False))
    print("", *tables, footnote(args.threads), sep="\n\n")
