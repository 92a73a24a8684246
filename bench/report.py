"""Runs as Markdown, with the columns padded so that it also reads well in a terminal."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

from bench.libraries import LIMIT, MAIN_PEERS, SEGBIN, SEGBIN_OUT
from bench.results import NOISE, CaseResult, Run, geometric_mean


def figure(value: float | None, unit: str = "", scale: float = 1) -> str:
    """Three significant digits, or nothing for what was not measured."""
    if value is None:
        return ""
    return f"{Decimal(f'{value * scale:.2e}'):f}{unit}"


def milliseconds(seconds: float | None) -> str:
    return figure(seconds, scale=1e3)


def size(count: int) -> str:
    power = min(3, max(0, count.bit_length() - 1) // 10)
    return figure(count / 1024**power, " " + ("B", "KiB", "MiB", "GiB")[power])


def table(rows: Sequence[dict[str, str]]) -> str:
    """Leaves out the columns that are empty, and aligns those of numbers to the right."""
    columns = []
    for heading in rows[0]:
        cells = [row[heading].replace("|", r"\|") for row in rows]
        if any(cells):
            width = max(3, len(heading), *map(len, cells))
            numeric = all(cell[0].isdigit() for cell in cells if cell)
            pad = str.rjust if numeric else str.ljust
            rule = "-" * (width - 1) + (":" if numeric else "-")
            columns.append([pad(text, width) for text in (heading, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def speedup(case: CaseResult) -> str:
    return figure(case.speedup(), "x LOSS" if case.is_loss() else "x")


def versus_peer(case: CaseResult) -> dict[str, str]:
    peer = case.fastest_peer()
    return {
        "segbin (ms)": milliseconds(case.seconds()),
        "Fastest peer": peer.library if peer else "",
        "Peer (ms)": milliseconds(peer.seconds if peer else None),
        "Speed-up": speedup(case),
    }


def _speedups(run: Run) -> dict[str, Callable[[CaseResult], float | None]]:
    """The speed-ups that a run shows beside the one over all peers, by heading."""
    columns = {}
    if set(run.libraries("peer")) - {peer.name for peer in MAIN_PEERS.values()}:
        columns["Over main peers"] = partial(CaseResult.speedup, main_only=True)
    for name in run.libraries("segbin"):
        if name not in (SEGBIN.name, SEGBIN_OUT.name):
            columns[f"With {name}"] = partial(CaseResult.speedup, library=name)
    return columns


def _case_row(run: Run, case: CaseResult) -> dict[str, str]:
    return {
        "Case": case.name,
        **versus_peer(case),
        **{heading: figure(ratio(case), "x") for heading, ratio in _speedups(run).items()},
        "`out=` (ms)": milliseconds(case.seconds(SEGBIN_OUT.name)),
        "Limit (ms)": milliseconds(case.seconds(LIMIT.name)),
        "Limit / `out=`": figure(case.share_of_limit(), "%", 100),
    }


def _mean_row(run: Run, name: str, cases: list[CaseResult]) -> dict[str, str]:
    ratios = {"Speed-up": CaseResult.speedup, **_speedups(run)}
    return {
        "Geometric mean": name,
        "Cases": str(len(cases)),
        **{head: figure(geometric_mean(map(ratio, cases)), "x") for head, ratio in ratios.items()},
        "Limit / `out=`": figure(geometric_mean(map(CaseResult.share_of_limit, cases)), "%", 100),
    }


def cases_report(run: Run) -> list[str]:
    groups = run.by_operator() | {"all": run.cases}
    sections = [
        table([_case_row(run, case) for case in run.cases]),
        table([_mean_row(run, name, cases) for name, cases in groups.items()]),
    ]
    own = [name for name in run.libraries("segbin") if name != SEGBIN_OUT.name]
    names = own + run.libraries("peer")
    if len(names) > 1:
        rows = [
            {"Each library (ms)": case.name, **{n: milliseconds(case.seconds(n)) for n in names}}
            for case in run.cases
        ]
        main = ", ".join(peer.name for peer in MAIN_PEERS.values())
        note = f"The main peers are {main}. A peer far behind the fastest is timed only briefly."
        sections += [table(rows), note] if run.libraries("peer") else [table(rows)]
    return sections


def against_baseline(run: Run) -> list[str]:
    if not run.baseline:
        return []
    ratios = [case.speedup_over_baseline() for case in run.cases]
    rows = [
        {
            "Case": case.name,
            "segbin (ms)": milliseconds(case.seconds()),
            f"{run.baseline} (ms)": milliseconds(case.baseline_seconds()),
            "Speed-up": figure(ratio, "x"),
            "Note": "cannot run" if ratio is None else "SLOWER" if ratio * (1 + NOISE) < 1 else "",
        }
        for case, ratio in zip(run.cases, ratios, strict=True)
    ]
    mean = figure(geometric_mean(ratios), "x") or "none"
    count = len(ratios) - ratios.count(None)
    return [table(rows), f"Geometric mean over {run.baseline}, in {count} cases: {mean}."]


def every_way(run: Run) -> list[str]:
    rows = [
        {"Case": case.name, "Library": t.library, "Way": t.way, "ms": milliseconds(t.seconds)}
        for case in run.cases
        for t in sorted(case.timings, key=lambda timing: timing.seconds)
    ]
    return [table(rows)]


def listing(title: str, items: Sequence[str]) -> str:
    return (
        "\n".join([f"{title}:\n", *(f"- {item}" for item in items)]) if items else f"{title}: none."
    )


def footnotes(run: Run) -> list[str]:
    shown = [SEGBIN.name, *run.libraries("peer")]
    versions = ", ".join(f"{name} {run.versions[name]}" for name in shown)
    excluded = [f"{case.name}: {way}" for case in run.cases for way in case.excluded]
    notes = [listing("Ways left out for a wrong result or an error", excluded)] if excluded else []
    return [*notes, f"{run.machine}.\n{versions}."]
