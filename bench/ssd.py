"""Times ssd_scan against the same scan in batched matmuls, and a model's prefill with segbin.hf.

The scan has one sequence, 24 heads of 64 channels, one group and a state of 128, in float32. The
model has the layers of Mamba-2 130M, with random weights. Results are compared before they are
timed. A time is a median over rounds in which the ways take turns, and a peak is the rise in
resident memory during a new process's first call.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

import segbin
import segbin.hf
from bench import report
from bench.arguments import positive
from bench.contest import Call, footnote, in_new_process, make_parser, median_times, table_of

HEADS, CHANNELS, STATE = 24, 64, 128
CHUNKS = (16, 32, 64, 128, 256)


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


def scan_ways(length: int, backward: bool) -> dict[str, Call]:
    torch.set_flush_denormal(True)  # In the matmuls' favour. Threads made later inherit it.
    inputs = {name: value.requires_grad_(backward) for name, value in draw_inputs(length).items()}
    grad = torch.randn_like(inputs["x"])

    def call(scan: Callable[..., Tensor]) -> Sequence[Tensor]:
        y = scan(**inputs)
        return (y, *torch.autograd.grad(y, [*inputs.values()], grad)) if backward else (y,)

    scans = {f"matmuls, chunk {chunk}": partial(matmul_scan, chunk=chunk) for chunk in CHUNKS}
    return {way: partial(call, scan) for way, scan in ({"segbin": segbin.ssd_scan} | scans).items()}


def prefill_ways(length: int, layers: int) -> dict[str, Call]:
    import transformers

    transformers.logging.set_verbosity_error()
    torch.manual_seed(0)
    config = transformers.Mamba2Config(
        hidden_size=768, num_heads=HEADS, n_groups=1, num_hidden_layers=layers, vocab_size=50288
    )
    config.initializer_range = 0.02  # At the default, the layers amplify rounding errors.
    model = transformers.Mamba2ForCausalLM(config).eval().requires_grad_(False)
    tokens = torch.randint(config.vocab_size, (1, length))

    def call(switch: Callable[[], None]) -> Sequence[Tensor]:
        switch()
        return (model(tokens, use_cache=True, logits_to_keep=1).logits,)

    return {
        "segbin": partial(call, segbin.hf.enable),
        f"transformers {transformers.__version__}": partial(call, segbin.hf.disable),
    }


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


def main(arguments: Sequence[str]) -> None:
    parser = make_parser("ssd", __doc__)
    add = partial(parser.add_argument, type=positive)
    add("--lengths", nargs="+", default=[1024, 8192], help="the model takes the first")
    add("--layers", default=24, help="of the model (default: 24)")
    args = parser.parse_args(arguments)
    if any(length % max(CHUNKS) for length in args.lengths):
        parser.error(f"the matmul form needs lengths that are multiples of {max(CHUNKS)}")

    cases = {
        f"{name}, T = {length}": partial(scan_ways, length, backward)
        for name, backward in (("Forward", False), ("Forward and backward", True))
        for length in args.lengths
    }
    first = args.lengths[0]
    cases[f"Prefill, {args.layers} layers, T = {first}"] = partial(prefill_ways, first, args.layers)
    table = table_of(cases, args)
    forms = [
        {"Form of x, B and C": form, f"Forward, T = {first} (ms)": report.milliseconds(seconds)}
        for form, seconds in in_new_process(time_forms, first, args.rounds).items()
    ]
    print("", table, report.table(forms), footnote(args.threads), sep="\n\n")
