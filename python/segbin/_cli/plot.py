"""Draws a histogram, or a heat map for a batch of them."""

import math
import warnings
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


def draw(counts: NDArray[Any], source: str, path: str, file: BinaryIO) -> None:
    """Writes to ``file``, in the format that the end of ``path`` names."""
    figure = load().Figure(figsize=(9, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    rows = counts.reshape(math.prod(counts.shape[:-1]), counts.shape[-1])
    merged, step = text.merge_bins(rows, _MOST_BINS)
    merged, row_step = text.merge_bins(merged, _MOST_BINS, axis=0)
    heights = merged.astype(np.float64)
    heights[~np.isfinite(heights)] = np.nan
    edges = np.minimum(np.arange(heights.shape[1] + 1) * step, rows.shape[1]) - 0.5
    quantity = "total" if step * row_step == 1 else f"total of {step * row_step} bins"
    if heights.size > 0 and counts.ndim == 1:
        axes.stairs(heights[0], edges, fill=True)
        axes.set(xlim=(edges[0], edges[-1]), ylabel=quantity)
    elif heights.size > 0:
        extent = (edges[0], edges[-1], len(rows) - 0.5, -0.5)
        figure.colorbar(axes.imshow(heights, aspect="auto", extent=extent), label=quantity)
        axes.set_ylabel("row")
        axes.locator_params(axis="y", integer=True)
    axes.set_xlabel("value")
    axes.locator_params(axis="x", integer=True)
    axes.set_title(text.printable(Path(source).name), parse_math=False, usetex=False)
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which is no reason to alarm the user.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(file, format=path.rpartition(".")[2].lower())
