import cv2
import numpy as np

from bench.libraries import Ways, as_image, count_by_zeroing, thread_count
from bench.problems import Array, ByteHistogram

VERSION = cv2.__version__
cv2.setNumThreads(thread_count())

# `calcHist` gives float32, which holds every count up to this.
_EXACT_COUNT = 1 << 24


def _count(image: Array, mask: Array | None = None) -> Array:
    return cv2.calcHist([image], [0], mask, [256], [0, 256]).reshape(256)


def byte_histogram(problem: ByteHistogram, data: Array, mask: Array | None = None) -> Ways:
    image, stencil = as_image(data), None if mask is None else as_image(mask)
    yield "calcHist", lambda: _count(image, stencil)
    if stencil is not None:
        yield "calcHist after zeroing", lambda: count_by_zeroing(_count, image, stencil)
    elif data.size > _EXACT_COUNT:
        pieces = [as_image(data[i : i + _EXACT_COUNT]) for i in range(0, data.size, _EXACT_COUNT)]
        yield "calcHist in pieces", lambda: sum(_count(p).astype(np.int64) for p in pieces)
