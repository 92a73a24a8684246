"""Runs segbin on the digits and the photograph that scikit-learn ships, beside NumPy.

NumPy has several ways to do each task, and which is fastest depends on the machine. So the demo
times them all, checks segbin's result against each, and shows the fastest.
"""

import sys
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_digits, load_sample_image

import segbin

Computation = Callable[[], Any]

DIGITS = load_digits()  # 1797 handwritten digits of 8 x 8 pixels, with grey levels from 0 to 16
LABELS = DIGITS.target
CLASSES = 10
PHOTO = load_sample_image("china.jpg")  # 427 x 640 x 3, uint8
BRIGHTNESS = PHOTO.mean(axis=-1, dtype=np.float32) / 255


class Task(NamedTuple):
    title: str
    with_segbin: Computation
    with_numpy: dict[str, Computation]


def one_hot(dtype: np.dtype[Any]) -> Any:
    """A row for each class, with ones at the digits of that class."""
    return np.equal.outer(np.arange(CLASSES), LABELS).astype(dtype)


def sum_digits_by_class() -> Task:
    pixels = (DIGITS.data / 16).astype(np.float32)
    width = pixels.shape[1]

    def add_at() -> np.ndarray:
        sums = np.zeros((CLASSES, width), np.float32)
        np.add.at(sums, LABELS, pixels)
        return sums

    def bincount() -> np.ndarray:
        cells = width * LABELS[:, None] + np.arange(width)
        return np.bincount(cells.ravel(), pixels.ravel()).reshape(CLASSES, width)

    def reduceat() -> np.ndarray:
        order = LABELS.argsort()
        return np.add.reduceat(pixels[order], LABELS[order].searchsorted(np.arange(CLASSES)))

    return Task(
        "segment_sum: add up the digits by class",
        lambda: segbin.segment_sum(pixels, LABELS, CLASSES),
        {
            "add.at": add_at,
            "bincount": bincount,
            "sort, reduceat": reduceat,
            "one-hot matmul": lambda: one_hot(pixels.dtype) @ pixels,
        },
    )


def describe_digits_by_class() -> Task:
    pixels = np.ascontiguousarray(DIGITS.data)

    def each_class() -> tuple[Any, Any]:
        groups = [pixels[np.equal(LABELS, label)] for label in range(CLASSES)]
        return [group.mean(axis=0) for group in groups], [group.std(axis=0) for group in groups]

    def matmul() -> tuple[Any, Any]:
        members = one_hot(pixels.dtype)
        counts = np.bincount(LABELS)[:, None]
        mean = members @ pixels / counts
        # This subtraction would lose digits if the values were large, but these are small.
        return mean, np.sqrt(members @ np.square(pixels) / counts - mean**2)

    return Task(
        "segment_reduce: each class's mean and std",
        lambda: segbin.segment_reduce(pixels, LABELS, CLASSES, ("mean", "std")),
        {"loop on classes": each_class, "one-hot matmul": matmul},
    )


def count_grey_levels() -> Task:
    pixels, levels = DIGITS.data.astype(np.int32), 17

    def bincount() -> np.ndarray:
        # NumPy counts one axis only, so each digit gets a range of bins of its own.
        bins = pixels + levels * np.arange(len(pixels))[:, None]
        return np.bincount(bins.ravel(), minlength=levels * len(pixels)).reshape(-1, levels)

    def compare_and_sum() -> np.ndarray:
        columns = pixels.T.astype(np.uint8, order="C")
        matches = np.equal.outer(np.arange(levels, dtype=np.uint8), columns)
        counts: np.ndarray = matches.view(np.uint8).sum(axis=1, dtype=np.uint8)
        return counts.T.astype(np.float32)

    return Task(
        "dense_bincount: grey levels of each digit",
        lambda: segbin.dense_bincount(pixels, size=levels),
        {"bincount": bincount, "compare, sum": compare_and_sum},
    )


def count_photo_bytes() -> Task:
    def bincount_of_pairs() -> Any:
        pairs = np.bincount(PHOTO.ravel().view(np.uint16), minlength=256**2).reshape(256, 256)
        return pairs.sum(axis=0) + pairs.sum(axis=1)

    return Task(
        "byte_histogram: the bytes of a photograph",
        lambda: segbin.byte_histogram(PHOTO),
        {
            "bincount": lambda: np.bincount(PHOTO.ravel(), minlength=256),
            "bincount, pairs": bincount_of_pairs,
        },
    )


def bin_photo_brightness() -> Task:
    bins = 64  # A power of two, so that multiplying by it finds each value's bin exactly.

    def bincount() -> np.ndarray:
        counts = np.bincount((BRIGHTNESS.ravel() * bins).astype(np.intp), minlength=bins + 1)
        counts[bins - 1] += counts[bins]  # The last bin includes its upper edge.
        return counts[:bins]

    def sort() -> np.ndarray:
        lower_edges = np.arange(bins, dtype=np.float32) / bins
        starts = np.sort(BRIGHTNESS, axis=None).searchsorted(lower_edges)
        return np.diff(starts, append=BRIGHTNESS.size)

    return Task(
        "histogram: its brightness in 64 bins",
        lambda: segbin.histogram(BRIGHTNESS, bins, (0, 1))[0],
        {
            "histogram": lambda: np.histogram(BRIGHTNESS, bins, (0, 1))[0],
            "scale, bincount": bincount,
            "sort, search": sort,
        },
    )


def trace_light_through_rows() -> Task:
    # Darker pixels absorb more. The result's [row, i, j] is what reaches pixel i from pixel j.
    log_transmission = -0.1 * (1 - BRIGHTNESS[200:232, :256])
    width = log_transmission.shape[1]

    def differences() -> Any:
        totals = log_transmission.cumsum(axis=-1)
        light = totals[:, :, None] - totals[:, None, :]
        np.exp(light, out=light)
        light *= np.tri(width, dtype=np.float32)
        return light

    def outer_product() -> Any:
        # It needs few exponentials, but would overflow if the rows were much longer.
        reaching = np.exp(log_transmission.cumsum(axis=-1))
        light = np.einsum("ri,rj->rij", reaching, 1 / reaching)
        light *= np.tri(width, dtype=np.float32)
        return light

    return Task(
        "exp_segsum: light passing along its rows",
        lambda: segbin.exp_segsum(log_transmission),
        {"cumsum, subtract": differences, "outer product": outer_product},
    )


def best_milliseconds(computation: Computation) -> float:
    return 1000 * min(timeit.repeat(computation, number=1, repeat=25))


def run(task: Task) -> bool:
    """Prints the task's row, and returns whether segbin agrees with all of NumPy's ways."""
    result = np.asarray(task.with_segbin())
    checks = {way: segbin.compare(result, np.asarray(f())) for way, f in task.with_numpy.items()}

    ours = best_milliseconds(task.with_segbin)
    theirs, fastest = min((best_milliseconds(f), way) for way, f in task.with_numpy.items())

    wrong = [way for way, check in checks.items() if not check.passed]
    error = checks[fastest].mare
    verdict = "WRONG" if wrong else "equal" if error == 0 else f"within {error:.0e}"
    print(f"{task.title:42}{ours:8.3f}{theirs:8.3f}{theirs / ours:9.2f}x  {fastest:18}{verdict}")
    for way in wrong:
        print(f"  It differs from NumPy's {way} at {checks[way].worst_index}.")
    return not wrong


def main() -> int:
    info = segbin.info()
    print(f"segbin {info['version']}, instruction set {info['isa']}, {info['threads']} threads")
    print("Times are in ms, for NumPy's fastest way. A speed-up below 1 means that NumPy wins.\n")
    print(f"{'':42}{'segbin':>8}{'NumPy':>8}{'speed-up':>10}  {'way in NumPy':18}result")
    tasks = (
        sum_digits_by_class(),
        describe_digits_by_class(),
        count_grey_levels(),
        count_photo_bytes(),
        bin_photo_brightness(),
        trace_light_through_rows(),
    )
    agreements = [run(task) for task in tasks]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
