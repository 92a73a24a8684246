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
from segbin._cli.error_map import ErrorMap
from segbin._extras import require

SUFFIXES = (".png", ".svg", ".pdf")

_MOST_BINS = 1024  # About one for each pixel.
_SHADED_DECADES = 4
_FAILING = "#d0021b"
_SHARP: dict[str, Any] = {"interpolation": "nearest"}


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


def _draw_map(axes: Any, cells: NDArray[Any], shape: tuple[int, ...], **style: Any) -> Any:
    rows, columns = shape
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


def histogram(
    counts: NDArray[Any],
    source: str,
    path: str,
    file: BinaryIO,
    *,
    log: bool,
    edges: NDArray[Any] | None,
) -> None:
    """A batch of histograms becomes a heat map. Without ``edges``, the bins are of integers."""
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
            starts = np.minimum(np.arange(heights.shape[1] + 1) * step, rows.shape[1])
            places = starts - 0.5 if edges is None else edges[starts].astype(np.float64)
            axes.locator_params(axis="x", integer=edges is None)
            axes.stairs(heights[0], places, fill=True)
            axes.set(xlim=(places[0], places[-1]), ylabel=quantity, yscale=scale)
            if scale == "log":  # Otherwise the least total has no height.
                axes.set_ylim(bottom=heights[heights > 0].min() / 2)
        elif heights.size > 0:
            axes.figure.colorbar(_draw_map(axes, heights, rows.shape, norm=norm), label=quantity)


def errors(found: ErrorMap, bound: float, title: str, path: str, file: BinaryIO) -> None:
    """Draws the error map. Failing cells are red, and others are darker the nearer to ``bound``."""
    from matplotlib import colormaps, colors, patches

    with _drawing(title, path, file) as axes:
        axes.set_xlabel(f"axis {len(found.shape) - 1}" if len(found.shape) > 1 else "index")
        if found.cells.size == 0:
            return
        # The last cell may be short, so the picture is drawn to full cells and then cropped.
        extents = len(found.cells) * found.row_step, found.cells.shape[1] * found.column_step
        is_failing = found.cells >= bound
        if (passing := np.where(is_failing, 0, found.cells)).any():
            least = bound / 10**_SHADED_DECADES
            shades = colors.ListedColormap(colormaps["Blues"](np.linspace(0.1, 0.7, 256)))
            shown = np.ma.masked_equal(passing, 0)
            image = _draw_map(
                axes, shown, extents, cmap=shades, norm=colors.LogNorm(least, bound), **_SHARP
            )
            axes.figure.colorbar(image, label="largest relative error", extend="min")
        failing = np.ma.masked_array(is_failing, ~is_failing)
        _draw_map(axes, failing, extents, cmap=colors.ListedColormap([_FAILING]), **_SHARP)
        axes.set(xlim=(-0.5, found.columns - 0.5), ylim=(found.rows - 0.5, -0.5))
        last_row_axis = len(found.shape) - 2
        axes.set_ylabel(f"axes 0 to {last_row_axis}, as rows" if last_row_axis else "axis 0")
        axes.yaxis.set_visible(last_row_axis >= 0)
        axes.spines[:].set_position(("outward", 2))  # So that they hide no cell at the edge.
        key = [
            patches.Patch(facecolor=_FAILING, edgecolor="gray", label="failing"),
            patches.Patch(facecolor="white", edgecolor="gray", label="equal"),
        ]
        axes.legend(
            handles=key, loc="upper right", bbox_to_anchor=(1, -0.05), ncols=2, frameon=False
        )
