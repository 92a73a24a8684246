"""The README's chart: each case's speed-up over its fastest peer."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report import figure
from bench.results import CaseResult, Run, geometric_mean

# The background is transparent, so every colour must stand out from both white and near black.
_INK = "#757e89"
_WIN = "#2f81f7"
_LOSS = "#e5534b"

_STYLE = {
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "svg.fonttype": "none",  # Text stays text, which keeps the file small.
    "svg.hashsalt": "segbin",  # The same figures give the same file.
    "text.color": _INK,
    "text.parse_math": False,
    "ytick.labelcolor": _INK,
}


def _draw_panel(axes: Axes, operator: str, cases: list[CaseResult], ratios: list[float]) -> None:
    speedups = [case.speedup() or 1 for case in cases]
    for row, (case, speedup) in enumerate(zip(cases, speedups, strict=True)):
        peer = case.fastest_peer()
        assert peer is not None
        axes.barh(row, speedup - 1, 0.62, left=1, color=_LOSS if case.is_loss() else _WIN)
        label = f"{figure(speedup)}\N{MULTIPLICATION SIGN} {peer.library}"
        axes.annotate(
            label, (max(speedup, 1), row), (4, 0), textcoords="offset points", va="center"
        )
    mean = f"{figure(geometric_mean(speedups))}\N{MULTIPLICATION SIGN}"
    axes.set_title(f"{operator}: {mean}", loc="left", fontsize=10, weight="bold", color=_INK)
    axes.axvline(1, color=_INK, linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(min(1, *ratios) * 0.97, max(2, *ratios) ** 1.45)  # Room for the labels.
    axes.set_ylim(len(cases) - 0.4, -0.6)
    axes.set_yticks(range(len(cases)), [case.name for case in cases])
    axes.tick_params(length=0)
    axes.xaxis.set_visible(False)
    axes.spines[:].set_visible(False)


def draw(run: Run, path: Path) -> None:
    """Writes the format that `path` ends in. Some case must have a peer."""
    groups = {
        operator: compared
        for operator, cases in run.by_operator().items()
        if (compared := [case for case in cases if case.speedup()])
    }
    ratios = [ratio for case in run.cases if (ratio := case.speedup())]
    # Two columns of panels, on a grid of one row per bar and two per title.
    heights = [0, 0]
    places = []
    for cases in groups.values():
        column = heights.index(min(heights))
        places.append((slice(heights[column] + 2, heights[column] + 2 + len(cases)), column))
        heights[column] += 2 + len(cases)

    with mpl.rc_context(_STYLE):
        chart = Figure(figsize=(9, 0.21 * max(heights) + 0.3))
        margin = 0.3 / chart.get_figheight()
        grid = chart.add_gridspec(
            max(heights), 2, left=0.145, right=0.99, top=1, bottom=margin, wspace=0.4, hspace=0
        )
        for (operator, cases), place in zip(groups.items(), places, strict=True):
            _draw_panel(chart.add_subplot(grid[place]), operator, cases, ratios)
        caption = (
            "Speed-up over the fastest peer on a log scale, with each operator's geometric mean"
        )
        chart.text(0.5, margin / 4, caption, ha="center")
        metadata = {"Date": None} if path.suffix == ".svg" else None
        chart.savefig(path, transparent=True, metadata=metadata)
