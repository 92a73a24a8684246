"""segbin on NumPy arrays, allocating its result unless it is given `out`."""

import segbin
from bench.exact_problems import AccurateSum
from bench.key_problems import BinIds, ByKey, Histogram
from bench.libraries import Ways, monthly
from bench.problems import Array, Bincount, ByteHistogram, ExpSegsum, SegmentSum
from bench.statistic_problems import Climatology, Statistics
from bench.task_problems import (
    Accumulation,
    Aggregation,
    ChannelCounts,
    OffsetSum,
    Reduction,
    Softmax,
)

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


def reduction(problem: Reduction, data: Array, ids: Array) -> Ways:
    data = problem.laid_out(data)
    # Only what is needed is passed, so that an earlier release runs whatever it can.
    options: dict[str, object] = {}
    if problem.axes != (0,):
        options["axis"] = problem.axes if len(problem.axes) > 1 else problem.axes[0]
    if problem.with_index:
        options["return_index"] = True
    name = f"segment_{problem.reduce}"
    if problem.reduce not in ("sum", "mean", "max", "min"):
        name, options["reduce"] = "segment_reduce", problem.reduce
    yield name, lambda: getattr(segbin, name)(data, ids, problem.segments, **options)


def offset_sum(problem: OffsetSum, data: Array, offsets: Array) -> Ways:
    yield "from_offsets", lambda: segbin.segment_sum(data, segbin.Segments.from_offsets(offsets))


def accumulation(problem: Accumulation, data: Array, ids: Array) -> Ways:
    table, segments = problem.new_table(), problem.segments
    yield "segment_sum", lambda: segbin.segment_sum(data, ids, segments, out=table, accumulate=True)


def softmax(problem: Softmax, data: Array, ids: Array) -> Ways:
    yield "segment_softmax", lambda: segbin.segment_softmax(data, ids, problem.segments)


def aggregation(problem: Aggregation, stored: Array, edge_index: Array, weight: Array) -> Ways:
    x, graph = (
        stored.T if problem.transposed else stored,
        segbin.Graph(edge_index, problem.shape[0]),
    )
    given = None if problem.weights == "none" else weight
    yield "aggregate", lambda: segbin.aggregate(x, graph, given)


def channel_counts(problem: ChannelCounts, image: Array) -> Ways:
    yield "bincount", lambda: segbin.bincount(image, axis=(0, 1), length=problem.bins)


def statistics(problem: Statistics, data: Array, ids: Array) -> Ways:
    names = problem.names if len(problem.names) > 1 else problem.names[0]
    options = {"axis": problem.axes, "skip_nan": problem.missing > 0}
    yield (
        "segment_reduce",
        lambda: segbin.segment_reduce(data, ids, problem.segments, names, **options),
    )


def climatology(problem: Climatology, data: Array, ids: Array) -> Ways:
    import segbin.flox

    segbin.flox.enable()
    array, (name,) = monthly(data), problem.names
    yield "xarray", lambda: getattr(array.groupby("time.month"), name)()


def histogram(problem: Histogram, x: Array, addends: Array) -> Ways:
    arguments = problem.arguments()
    if problem.total == "mean":
        yield "binned_reduce", lambda: segbin.binned_reduce(x[0], addends, "mean", *arguments)[0]
        return
    weights = addends if problem.total == "weight" else None
    if len(x) == 1:
        yield "histogram", lambda: segbin.histogram(x[0], *arguments, weights=weights)[0]
    elif len(x) == 2:
        yield "histogram2d", lambda: segbin.histogram2d(*x, *arguments, weights=weights)[0]
    else:
        yield "histogramdd", lambda: segbin.histogramdd(list(x), *arguments, weights=weights)[0]


def bin_ids(problem: BinIds, x: Array, _: Array) -> Ways:
    edges = problem.edges()
    yield "bin_ids", lambda: segbin.bin_ids(x[0], edges)


def by_key(problem: ByKey, keys: Array, values: Array) -> Ways:
    def reduce() -> Array:
        ids, uniques = segbin.factorize(keys)
        if problem.is_cloud:
            return segbin.segment_mean(values, ids, len(uniques))
        return segbin.segment_sum(values, ids, len(uniques))

    yield "factorize", reduce


def accurate_sum(problem: AccurateSum, data: Array, ids: Array) -> Ways:
    option = {problem.option: True}
    yield problem.option, lambda: segbin.segment_sum(data, ids, problem.segments, **option)
