"""Results as pictures."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segbin._cli import text
from segbin._extras import require

SUFFIXES = (".png", ".svg", ".pdf")

_MOST_BINS = 1024  # About one for each pixel.


def load() -> Any:
    return require("matplotlib.figure", "--plot", "cli")


@contextlib.contextmanager
def _drawing(title: str, path: str, file: BinaryIO) -> Iterator[Any]:
    """Gives axes, and then writes them to ``file`` in the format that the end of ``path`` names."""
    figure = load().Figure(figsize=(9, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.set_title(text.printable(title), parse_math=False, usetex=False)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    yield axes
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which is no reason to alarm the user.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(file, format=path.rpartition(".")[2].lower())


def _draw_map(axes: Any, cells: NDArray[Any], rows: int, columns: int, **style: Any) -> Any:
    axes.set_ylabel("row")
    axes.locator_params(axis="y", integer=True, min_n_ticks=1)
    return axes.imshow(
        cells, aspect="auto", extent=(-0.5, columns - 0.5, rows - 0.5, -0.5), **style
    )


def _logarithmic(heights: NDArray[np.float64]) -> tuple[Any, Any]:
    """A scale for an axis, and a norm for colours. Negative totals mirror the positive ones."""
    from matplotlib import colors, scale

    sizes = np.abs(heights[~np.isnan(heights) & (heights != 0)])
    if sizes.size == 0:
        return "linear", None
    if (heights < 0).any():
        least = sizes.min()
        return scale.SymmetricalLogScale(None, linthresh=least), colors.SymLogNorm(least)
    return "log", colors.LogNorm()


def histogram(counts: NDArray[Any], source: str, path: str, file: BinaryIO, *, log: bool) -> None:
    """A batch of histograms becomes a heat map."""
    rows = counts.reshape(math.prod(counts.shape[:-1]), counts.shape[-1])
    merged, step = text.merge_bins(rows, _MOST_BINS)
    merged, row_step = text.merge_bins(merged, _MOST_BINS, axis=0)
    heights = merged.astype(np.float64)
    heights[~np.isfinite(heights)] = np.nan
    quantity = "total" if step * row_step == 1 else f"total of {step * row_step} bins"
    with _drawing(Path(source).name, path, file) as axes:
        axes.set_xlabel("value")
        scale, norm = _logarithmic(heights) if log else ("linear", None)
        if heights.size > 0 and counts.ndim == 1:
            edges = np.minimum(np.arange(heights.shape[1] + 1) * step, rows.shape[1]) - 0.5
            axes.stairs(heights[0], edges, fill=True)
            axes.set(xlim=(edges[0], edges[-1]), ylabel=quantity, yscale=scale)
            if scale == "log":  # Otherwise the least total has no height.
                axes.set_ylim(bottom=heights[heights > 0].min() / 2)
        elif heights.size > 0:
            axes.figure.colorbar(_draw_map(axes, heights, *rows.shape, norm=norm), label=quantity)
