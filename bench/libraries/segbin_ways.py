"""segbin on NumPy arrays, allocating its result unless it is given `out`."""

import segbin
from bench.libraries import Ways
from bench.problems import Array, Bincount, ByteHistogram, ExpSegsum, SegmentSum

VERSION = "{version} ({isa})".format_map(segbin.info())


def segment_sum(problem: SegmentSum, data: Array, ids: Array, out: Array | None = None) -> Ways:
    segments = problem.segments
    yield "segment_sum", lambda: segbin.segment_sum(data, ids, segments, out=out)


def bincount(
    problem: Bincount, ids: Array, weights: Array | None = None, out: Array | None = None
) -> Ways:
    bins, binary = problem.bins, problem.binary
    if problem.dense:
        yield (
            "dense_bincount",
            lambda: segbin.dense_bincount(ids, bins, weights, binary_output=binary, out=out),
        )
    else:
        yield "bincount", lambda: segbin.bincount(ids, weights, length=bins, out=out)


def exp_segsum(problem: ExpSegsum, x: Array, out: Array | None = None) -> Ways:
    yield "exp_segsum", lambda: segbin.exp_segsum(x, out=out)


def byte_histogram(
    problem: ByteHistogram, data: Array, mask: Array | None = None, out: Array | None = None
) -> Ways:
    yield "byte_histogram", lambda: segbin.byte_histogram(data, mask, out=out)
