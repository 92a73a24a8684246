"""Times segbin against its peers and the memory limit, and verifies every result.

modes:
  cases     the named cases, against each peer's fastest way to the same result (the default)
  awkward   the same for inputs that are hard to make fast: odd widths, heavy skew, weights
  tasks     everyday tasks, against the libraries that people use for each, with their goals
  sweep     widths, bins, skews, dtypes and sizes in between, to find losses and cliffs
  scaling   segbin's time and peak memory at each case's size and at ten times that
  overhead  segment_sum on ten elements, against NumPy
  busy      default threads against one on a machine that is in use; it has its own --help
  large     the command on large files, and segbin.dask; it has its own --help
  ssd       ssd_scan and a whole Mamba-2 model; it has its own --help
  graphs    aggregate and the layers of segbin.pyg; it has its own --help
  gradients small reductions with their gradients; it has its own --help
  scatter   segbin.torch_scatter, with gradients; it has its own --help
  bags      segbin.torch.EmbeddingBag, forward and in training; it has its own --help

A time is the median from Python call to Python result after a warm-up, allocation included. Each
library has a process of its own, and they take turns over several rounds. The limit is the time to
read the inputs once and store over an existing output.

examples:
  ./dev bench --also-isa avx2 --json run.json --chart docs/images/speed.svg
  ./dev bench --cases 'sum-1d-*' count-256 --peers none
  ./dev bench --against HEAD~3 --peers none
  ./dev bench tasks 'engine/*'
  ./dev bench sweep --cases 'sum-width/*' --peers torch jax
"""

import argparse
import importlib
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from bench import large, machine, report, scaling, sweep, tasks
from bench.arguments import positive
from bench.cases import AWKWARD_CASES, CASES, TEN_ELEMENTS
from bench.libraries import ALL_PEERS, LIMIT, PEERS, SEGBIN, SEGBIN_OUT, Library, baseline
from bench.problems import Problem
from bench.results import Run
from bench.runner import BenchmarkError, Effort, Runner


@dataclass(frozen=True)
class Mode:
    problems: dict[str, Problem]
    own: Sequence[Library]
    peers: Sequence[str]
    effort: Effort
    report: Callable[[Run], list[str]]
    # For the cases that have peers of their own, or a goal.
    peers_by_case: dict[str, Sequence[str]] = field(default_factory=dict)
    goals: dict[str, float | None] = field(default_factory=dict)


_CASES = Mode(CASES, [SEGBIN, SEGBIN_OUT, LIMIT], [*PEERS], Effort(5, 0.03, 2), report.cases_report)
MODES = {
    "cases": _CASES,
    "awkward": replace(_CASES, problems=AWKWARD_CASES),
    "tasks": Mode(
        {name: task.problem for name, task in tasks.TASKS.items()},
        [SEGBIN],
        [],
        Effort(5, 0.05, 2),
        tasks.tasks_report,
        peers_by_case={name: task.peers for name, task in tasks.TASKS.items()},
        goals={name: task.goal for name, task in tasks.TASKS.items()},
    ),
    "sweep": Mode(
        sweep.POINTS,
        [SEGBIN, SEGBIN_OUT],
        [*PEERS, "numbagg"],
        Effort(3, 0.006, 1),
        sweep.sweep_report,
    ),
    "scaling": Mode(
        CASES | scaling.SCALED_TASKS, [SEGBIN], [], Effort(3, 0.05, 0), scaling.scaling_report
    ),
    "overhead": Mode(
        {"sum-ten": TEN_ELEMENTS}, [SEGBIN], ["numpy"], Effort(9, 0.02, math.inf), report.every_way
    ),
}


def _writable(text: str) -> Path:
    """Checked at the start, so that a slip does not cost a whole run."""
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"expected a file in an existing folder, got {text!r}")
    return path


def _chart_file(text: str) -> Path:
    if not text.endswith((".svg", ".png")):
        raise argparse.ArgumentTypeError(f"expected a .svg or .png file, got {text!r}")
    return _writable(text)


def _saved_run(text: str) -> Run:
    try:
        return Run.load(Path(text))
    except (OSError, ValueError, KeyError, TypeError) as error:
        message = f"expected a file that --json saved, got {text!r}: {error}"
        raise argparse.ArgumentTypeError(message) from error


def _other_build(text: str) -> Library:
    """./dev builds a commit, and passes its folder on."""
    if not Path(text, "segbin").is_dir():
        raise argparse.ArgumentTypeError(f"expected a folder that holds segbin, got {text!r}")
    return baseline(Path(text).resolve())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "./dev bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("mode", nargs="?", choices=MODES, default="cases", metavar="MODE", help="see above")
    add("patterns", nargs="*", metavar="GLOB", help="only the cases that match")
    add("--cases", nargs="+", default=[], metavar="GLOB", help="the same")
    add("--list", action="store_true", help="show the cases and stop")
    peers = [*ALL_PEERS, "none"]
    add("--peers", nargs="+", choices=peers, metavar="PEER", help=f"any of: {', '.join(peers)}")
    other = "also time this commit, or the segbin in this folder"
    add("--against", type=_other_build, metavar="REV", help=other)
    add("--isa", help="force segbin to use this instruction set")
    add("--also-isa", nargs="+", default=[], metavar="ISA", help="add columns for these as well")
    add("--threads", type=positive, default=2, help="for every library (default: 2)")
    add("--rounds", type=positive, help="more for steadier times, fewer for a quick look")
    add("--ways", action="store_true", help="also show the time of every way of every library")
    add("--json", type=_writable, metavar="FILE", help="save the figures")
    add("--load", type=_saved_run, metavar="FILE", help="report saved figures instead of measuring")
    add("--markdown", type=_writable, metavar="FILE", help="save the report")
    add("--chart", type=_chart_file, metavar="FILE", help="draw the speed-ups, as .svg or .png")
    return parser


def _select(problems: dict[str, Problem], patterns: Sequence[str]) -> dict[str, Problem]:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in problems):
            sys.exit(f"bench: no case matches {pattern!r}; --list shows them")
    return {
        name: problem
        for name, problem in problems.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }


def _peers(mode: Mode, cases: Iterable[str], args: argparse.Namespace) -> list[Library]:
    keys = args.peers or {key for case in cases for key in mode.peers_by_case.get(case, mode.peers)}
    return [library for key, library in ALL_PEERS.items() if key in keys]


def _own(mode: Mode, args: argparse.Namespace) -> list[Library]:
    own = mode.own
    if args.against:
        own = [SEGBIN, args.against] if args.peers == ["none"] else [*own, args.against]
    own = [library.on_isa(args.isa) if args.isa else library for library in own]
    forced = [replace(SEGBIN.on_isa(isa), name=isa) for isa in args.also_isa]
    return [*own, *forced]


def _measure(mode: Mode, problems: dict[str, Problem], args: argparse.Namespace) -> Run:
    machine.keep_to_cores(args.threads)
    effort = replace(mode.effort, rounds=args.rounds or mode.effort.rounds)
    run = Run(args.mode, machine.describe(args.threads), machine.cache_bytes())
    run.baseline = args.against and args.against.name
    peak_memory = args.mode == "scaling"
    if peak_memory:  # Memory kept from an earlier call would hide the peak, so start anew.
        batches = [[item] for item in scaling.with_larger(problems).items()]
    else:
        batches = [list(problems.items())]
    peers = _peers(mode, problems, args)
    for batch in batches:
        with Runner([*_own(mode, args), *peers], args.threads, effort) as runner:
            run.versions = runner.versions()
            for name, problem in batch:
                others = [peer for peer in peers if peer not in _peers(mode, [name], args)]
                case = runner.measure(name, problem, without=others, peak_memory=peak_memory)
                case.goal = mode.goals.get(name)
                run.cases.append(case)
                progress = f"{name}: {report.milliseconds(case.seconds())} ms"
                if ratio := case.speedup_over_baseline():
                    progress += f" ({report.figure(ratio, 'x')} over {run.baseline})"
                print(progress, report.speedup(case), file=sys.stderr)
    return run


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["large"]:
        large.main(arguments[1:])
        return
    if arguments[:1] in (["bags"], ["busy"], ["gradients"], ["graphs"], ["scatter"], ["ssd"]):
        # Only these need segbin or torch in this process.
        importlib.import_module(f"bench.{arguments[0]}").main(arguments[1:])
        return
    args = _parser().parse_intermixed_args(arguments)
    problems = _select(MODES[args.mode].problems, args.patterns + args.cases or ["*"])
    if args.list:
        print(*(f"{name}: {problem}" for name, problem in problems.items()), sep="\n")
        return
    try:
        run = args.load or _measure(MODES[args.mode], problems, args)
    except BenchmarkError as error:
        sys.exit(f"bench: {error}")
    if args.json:
        run.save(args.json)

    sections = MODES[run.mode].report(run) + report.against_baseline(run)
    sections += report.every_way(run) if args.ways else []
    text = "\n\n".join(sections + report.footnotes(run))
    print(f"\n{text}")
    if args.markdown:
        args.markdown.write_text(text + "\n")
    if args.chart:
        if not run.libraries("peer"):
            sys.exit("bench: the chart shows speed-ups, so it needs a run with peers")
        from bench import chart  # Matplotlib is slow to load.

        chart.draw(run, args.chart)


if __name__ == "__main__":
    main()
