"""Measures each coin in a photograph, and checks the figures against scikit-image's.

The photograph ships with scikit-image, and shows Greek coins from Pompeii in the Brooklyn Museum.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import data, filters, measure, segmentation

import segbin


def label_coins(image: NDArray[np.uint8]) -> tuple[NDArray[np.int32], int]:
    """Numbers the coins from 1, and gives the background 0."""
    markers = np.select([image < 30, image > 150], [1, 2])
    is_coin = ndimage.binary_fill_holes(segmentation.watershed(filters.sobel(image), markers) == 2)
    return ndimage.label(ndimage.binary_opening(is_coin, iterations=3))


def main() -> int:
    image = data.coins()
    labels, coins = label_coins(image)

    # The uint8 pixels are read in place. All but the median come from one pass over them.
    names = ("count", "mean", "std", "median", "max", "argmax")
    area, mean, deviation, median, peak, position = segbin.segment_reduce(
        image, labels, coins + 1, names, axis=(0, 1)
    )
    rows, columns = np.unravel_index(position, image.shape)

    print(f"{coins} coins in {image.shape[1]} x {image.shape[0]} pixels")
    print("coin  area   mean  deviation  median  brightest")
    for i in range(1, coins + 1):
        print(
            f"{i:4} {area[i]:5} {mean[i]:6.1f} {deviation[i]:10.1f} {median[i]:7.1f}"
            f"  {peak[i]} at ({rows[i]}, {columns[i]})"
        )

    properties = ("area", "intensity_mean", "intensity_std", "intensity_max")
    theirs = measure.regionprops_table(labels, image, properties)
    ours = np.stack([area, mean, deviation, peak])[:, 1:]
    agrees = np.allclose(ours, [theirs[name] for name in properties], rtol=1e-12)
    print("scikit-image", "agrees" if agrees else "DISAGREES")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
