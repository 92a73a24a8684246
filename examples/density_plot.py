"""Draws how the colours of a stained tissue sample are distributed, and checks against NumPy.

The micrograph ships with scikit-image, and comes from the Center for Microscopy and Molecular
Imaging. Pass a file name to save the picture.
"""

import sys

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from skimage import data

import segbin


def main(path: str | None = None) -> int:
    image = data.immunohistochemistry()
    red, green, blue = image.reshape(-1, 3).T  # Views, which are read in place.

    # Pixels are whole numbers, so half of them lie exactly on an edge.
    grid = {"bins": 128, "range": [(0, 256), (0, 256)]}
    counts, red_edges, blue_edges = segbin.histogram2d(red, blue, **grid)
    medians, edges = segbin.binned_reduce(red, blue, "median", 32, (0, 256))
    channels = segbin.bincount(image, axis=(0, 1), length=256)

    figure = Figure(figsize=(10, 3.3), dpi=80, layout="constrained")
    sample, density, levels = figure.subplots(1, 3)
    sample.imshow(image)
    sample.set(title=f"{red.size:,} pixels", xticks=[], yticks=[])
    cells = density.pcolormesh(red_edges, blue_edges, counts.T, norm=LogNorm())
    density.stairs(medians, edges, baseline=None, color="red", label="median")
    density.set(title="histogram2d and binned_reduce", xlabel="red", ylabel="blue")
    density.legend(loc="upper left")
    figure.colorbar(cells, label="pixels")
    for row, colour in zip(channels, ("red", "green", "blue"), strict=True):
        levels.stairs(row, color=colour)
    levels.set(title="bincount of each channel", xlabel="level", ylabel="pixels")
    if path is not None:
        figure.savefig(path)

    agrees = np.array_equal(counts, np.histogram2d(red, blue, **grid)[0])
    agrees &= np.array_equal(channels[1], np.bincount(green, minlength=256))
    print(f"{red.size} pixels fall into {np.count_nonzero(counts)} of {counts.size} cells")
    print("NumPy", "agrees" if agrees else "DISAGREES")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
