"""Runs segbin's four operators on the digits and photographs that scikit-learn ships.

Each example returns two functions that compute the same thing, one with segbin and one with NumPy.
"""

import sys
import timeit
from collections.abc import Callable

import numpy as np
from sklearn.datasets import load_digits, load_sample_image

import segbin

Computation = Callable[[], np.ndarray]

DIGITS = load_digits()
PHOTO = load_sample_image("china.jpg")  # 427 x 640 x 3, uint8


def sum_digits_by_class() -> tuple[Computation, Computation]:
    """segment_sum: add up the 1797 handwritten digits by class"""
    images = (DIGITS.images / 16).astype(np.float32)
    labels = DIGITS.target

    def with_segbin() -> np.ndarray:
        return segbin.segment_sum(images, labels, num_segments=10)

    def with_numpy() -> np.ndarray:
        sums = np.zeros((10, 8, 8), np.float32)
        np.add.at(sums, labels, images)
        return sums

    return with_segbin, with_numpy


def count_grey_levels() -> tuple[Computation, Computation]:
    """dense_bincount: count the 17 grey levels in each digit"""
    levels = DIGITS.data.astype(np.int32)

    def with_segbin() -> np.ndarray:
        return segbin.dense_bincount(levels, size=17)

    def with_numpy() -> np.ndarray:
        # NumPy counts one axis only, so each digit gets a range of bins of its own.
        bins = levels + 17 * np.arange(len(levels))[:, None]
        counts = np.bincount(bins.ravel(), minlength=17 * len(levels))
        return counts.reshape(-1, 17).astype(np.float32)

    return with_segbin, with_numpy


def trace_light_through_rows() -> tuple[Computation, Computation]:
    """exp_segsum: light passed between any two pixels of a row"""
    # Darker pixels absorb more. The result's [row, i, j] is what reaches pixel i from pixel j.
    darkness = 1 - PHOTO[200:232, :256].mean(axis=-1, dtype=np.float32) / 255
    log_transmission = -0.1 * darkness

    def with_segbin() -> np.ndarray:
        return segbin.exp_segsum(log_transmission)

    def with_numpy() -> np.ndarray:
        terms = np.tril(np.repeat(log_transmission[..., None], 256, axis=-1), k=-1)
        return np.tril(np.exp(terms.cumsum(axis=-2)))

    return with_segbin, with_numpy


def count_photo_bytes() -> tuple[Computation, Computation]:
    """byte_histogram: count the byte values of a photograph"""

    def with_segbin() -> np.ndarray:
        return segbin.byte_histogram(PHOTO)

    def with_numpy() -> np.ndarray:
        return np.bincount(PHOTO.ravel(), minlength=256)

    return with_segbin, with_numpy


def best_milliseconds(computation: Computation) -> float:
    return 1000 * min(timeit.repeat(computation, number=1, repeat=25))


def main() -> int:
    info = segbin.info()
    print(f"segbin {info['version']}, instruction set {info['isa']}, {info['threads']} threads\n")
    print(f"{'':60}{'segbin':>10}{'NumPy':>11}{'faster':>8}  result")

    all_passed = True
    examples = sum_digits_by_class, count_grey_levels, trace_light_through_rows, count_photo_bytes
    for example in examples:
        with_segbin, with_numpy = example()
        check = segbin.compare(with_segbin(), with_numpy())
        verdict = "equal" if check.mare == 0 else f"relative error {check.mare:.0e}"
        ours, theirs = best_milliseconds(with_segbin), best_milliseconds(with_numpy)
        print(
            f"{example.__doc__:60}{ours:7.3f} ms{theirs:8.3f} ms{theirs / ours:7.1f}x  "
            + (verdict if check.passed else f"WRONG at {check.worst_index}")
        )
        all_passed &= check.passed
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
