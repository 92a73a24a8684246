from importlib.metadata import version

import ihist

from bench.libraries import Ways, as_image, count_by_zeroing
from bench.problems import Array, ByteHistogram
from bench.task_problems import ChannelCounts

VERSION = version("ihist")


def byte_histogram(problem: ByteHistogram, data: Array, mask: Array | None = None) -> Ways:
    image, stencil = as_image(data), None if mask is None else as_image(mask)
    yield "histogram", lambda: ihist.histogram(image, mask=stencil)
    if stencil is not None:
        yield "histogram after zeroing", lambda: count_by_zeroing(ihist.histogram, image, stencil)


def channel_counts(problem: ChannelCounts, image: Array) -> Ways:
    yield "histogram", lambda: ihist.histogram(image, bits=problem.bits)
