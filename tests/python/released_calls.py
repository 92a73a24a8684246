"""Calls of the functions of 0.1.0, on inputs that depend on no random number generator.

With that release on the path, this makes the lines of released_bits.txt:

    SEGBIN_ISA=portable python released_calls.py
"""

import hashlib
import itertools
import math
import zlib

import numpy as np
from ml_dtypes import bfloat16

import segbin

FLOATS = [np.float16, bfloat16, np.float32, np.float64]
NUMBERS = [*FLOATS, np.int32, np.int64]
WIDTHS = [1, 3, 7, 16, 33, 200]
REDUCTIONS = ["sum", "mean", "max", "min"]
DROP = {"out_of_range": "drop"}
WIDER = {np.float16: np.float32, bfloat16: np.float32, np.float32: np.float64, np.int32: np.int64}


class Source:
    """Arrays from SplitMix64. Only exact arithmetic lies between its integers and their values."""

    def __init__(self, name):
        self._drawn = zlib.crc32(name.encode()) << 32

    def bits(self, shape):
        size = math.prod(shape)
        z = np.arange(self._drawn, self._drawn + size, dtype=np.uint64)
        self._drawn += size
        z *= np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
            z = (z ^ z >> np.uint64(shift)) * np.uint64(factor)
        return z.reshape(shape)

    def below(self, shape, count):
        return (self.bits(shape) % np.uint64(count)).astype(np.int64)

    def values(self, shape, dtype):
        """Integers over their whole range, or floats below 8 whose order shows in a sum."""
        if dtype not in FLOATS:
            return self.bits(shape).astype(dtype)
        digits = {np.float16: 11, bfloat16: 8, np.float32: 24, np.float64: 53}[dtype]
        whole = self.below(shape, 2 ** (digits + 1)) - 2**digits
        return (whole / 2 ** (digits - 3) / (1 << self.below(shape, 16))).astype(dtype)

    def awkward(self, shape, dtype):
        """With ties, both zeros, the ends of the range and NaN."""
        if dtype in FLOATS:
            common, rare = [0.0, -0.0, 0.0, -0.0, -1.0, -2.5], [np.inf, -np.inf, np.nan, 1.0, 1.0]
        else:
            common, rare = [0, 0, -1, -2, -3, -3], [np.iinfo(dtype).max, np.iinfo(dtype).min, 1]
        choices = np.array(common * 20 + rare, dtype)[self.below(shape, 120 + len(rare))]
        return np.where(self.below(shape[-1:], 2) == 0, choices, -choices)

    def ids(self, rows):
        """Yields ids and their count. Those of the last kinds must be dropped in part."""
        many = rows // 2
        yield self.below([rows], 5), 5
        yield self.below([rows], many).astype(np.int32), many
        yield self.below([rows], 64) >> self.below([rows], 7), 70
        yield np.sort(self.below([rows], 40)).astype(np.uint8), 41
        yield self.below([rows], 14) - 2, 10
        yield self.below([rows], 4 * rows).astype(np.int32) - 9, 3 * rows

    def segmented(self):
        """Yields a shape, the arguments that group its rows, and the number of segments."""
        for width in WIDTHS:
            rows = 60 + 3000 // width
            shape = (rows,) if width == 1 else (rows, width)
            for ids, count in self.ids(rows):
                yield shape, {"segment_ids": ids, "num_segments": count, **DROP}, count
                segments = segbin.Segments(ids, count, **DROP)
                yield shape, {"segment_ids": segments}, count

    def messages(self, dtype):
        """Yields a graph, its sources' rows, weights, and a gradient for its targets' rows."""
        for row in [(), (3,), (7,), (16,), (33,), (200,), (4, 1), (2, 8), (3, 11)]:
            edges = 100 + 2000 // math.prod(row)
            for kind, (targets, count) in enumerate(itertools.islice(self.ids(edges), 4)):
                graph = segbin.Graph([self.below([edges], 50), targets], (50, count))
                x = (self.awkward if kind == 1 else self.values)((50, *row), dtype)
                weight = self.values((edges, *row[:-1]), np.float32 if kind == 2 else dtype)
                grad = self.values((count, *row), dtype)
                yield graph, x, weight, grad
                yield graph, np.asfortranarray(x), None, np.asfortranarray(grad)


def sums(source, dtype):
    wider = WIDER.get(dtype, dtype)
    for shape, by, count in source.segmented():
        data = source.values(shape, dtype)
        yield segbin.segment_sum(data, **by)
        yield segbin.segment_sum(np.asfortranarray(data), **by, dtype=wider)
        yield segbin.segment_sum(data, **by, precise=True)
        for out_dtype, precise in [(dtype, False), (wider, False), (wider, True)]:
            out = source.values((count, *shape[1:]), out_dtype)
            yield segbin.segment_sum(data, **by, out=out, accumulate=True, precise=precise)


def sums_in_parts(source, dtype):
    for shape in [(270_001,), (45_001, 3), (20_003, 7), (9001, 16), (4099, 32), (4099, 33)]:
        data = source.values(shape, dtype)
        for ids, count in source.ids(shape[0]):
            if count > 100:
                continue
            options = {"precise": True, "dtype": np.float64}
            yield segbin.segment_sum(data, ids, count, **options, **DROP)
            yield segbin.segment_sum(data, segbin.Segments(ids, count, **DROP), **options)
            out = source.values((count, *shape[1:]), np.float64)
            yield segbin.segment_sum(data, ids, count, **options, **DROP, out=out, accumulate=True)
            yield segbin.segment_sum(data, ids, count, **DROP)


def few_rows_into_a_large_table(source, dtype):
    for width, precise in itertools.product([1, 3, 33], [False, True]):
        data, ids = source.values((60, width), dtype), source.below([60], 20) * 199
        out = source.values((4000, width), dtype)
        out[::7] = -0.0
        yield segbin.segment_sum(data, ids, 4000, out=out, accumulate=True, precise=precise)


def extremes(source, dtype):
    for shape, by, _ in source.segmented():
        for data in [source.values(shape, dtype), source.awkward(shape, dtype)]:
            for function in [segbin.segment_max, segbin.segment_min]:
                yield function(data, **by, fill=-7)
                yield from function(data, **by, return_index=True)


def reduce_gradients(source, dtype):
    for shape, by, count in source.segmented():
        data, grad = source.awkward(shape, dtype), source.values((count, *shape[1:]), dtype)
        yield segbin.segment_reduce_backward(grad, **by)
        yield segbin.segment_reduce_backward(grad, **by, reduce="mean")
        for reduce, function in [("max", segbin.segment_max), ("min", segbin.segment_min)]:
            _, index = function(data, **by, return_index=True)
            yield segbin.segment_reduce_backward(grad, **by, reduce=reduce, index=index)


def weighted_counts(source, dtype):
    is_float = dtype in FLOATS
    for shape, bins in [((900,), 7), ((3, 700), 3000), ((140_001,), 50), ((2, 70_001), 300)]:
        x, weights = source.below(shape, bins + 2) - 1, source.values(shape, dtype)
        mask = source.below(shape, 3) > 0
        options = {"length": bins, **DROP}
        yield segbin.bincount(x, weights if is_float else weights >> 20, **options)
        yield segbin.bincount(x, weights, **options, dtype=np.float64)
        yield segbin.bincount(x, weights, **options, dtype=np.float32, mask=mask)
        out = source.values((*shape[:-1], bins), np.float64)
        yield segbin.bincount(x, weights, **options, out=out, accumulate=True)


def counts(source, dtype):
    for shape, bins in [((900,), 7), ((40, 300), 33), ((140_001,), 50), ((3, 70_001), 20)]:
        x = source.below(shape, bins).astype(dtype)
        mask = source.below(shape, 3) > 0
        yield segbin.bincount(x)
        yield segbin.bincount(x, minlength=60, mask=mask, dtype=np.float32)
        yield segbin.confusion_matrix(x, source.below(shape, bins), bins, ignore=3)
        yield segbin.byte_histogram(source.values(shape, np.uint8), mask)

        # Terms that cancel, so that the order of the float64 sums shows in float32.
        weights = source.values(shape, np.float32)
        folded = (source.below(shape, 3 * bins) - 3 * bins // 2).astype(dtype)
        half = shape[-1] // 2
        weights[..., :half:2] *= 2.0**40
        weights[..., half : 2 * half : 2] = -weights[..., :half:2]
        folded[..., half : 2 * half] = folded[..., :half]
        yield segbin.dense_bincount(folded, bins)
        yield segbin.dense_bincount(folded, bins, weights)
        yield segbin.dense_bincount(folded, bins, weights, binary_output=True)


def aggregate_with_index(x, graph, weight, reduce):
    if reduce in ("max", "min"):
        return segbin.aggregate(x, graph, weight, reduce, return_index=True)
    return segbin.aggregate(x, graph, weight, reduce), None


def aggregates(source, dtype):
    for (graph, x, weight, grad), reduce in itertools.product(source.messages(dtype), REDUCTIONS):
        result, index = aggregate_with_index(x, graph, weight, reduce)
        yield result
        if index is not None:
            yield index
            yield segbin.aggregate(x, graph, weight, reduce)
        yield segbin.aggregate_backward(grad, graph, weight, reduce, index=index)


def weight_gradients(source, dtype):
    for (graph, x, weight, grad), reduce in itertools.product(source.messages(dtype), REDUCTIONS):
        _, index = aggregate_with_index(x, graph, weight, reduce)
        per_head = x.ndim == 3 and weight is not None
        yield segbin.aggregate_weight_backward(
            grad, x, graph, reduce, per_head=per_head, index=index
        )


def softmaxes(source, dtype):
    for shape, by, _ in source.segmented():
        yield segbin.segment_softmax(source.values(shape, dtype), **by)
        yield segbin.segment_softmax(source.awkward(shape, dtype), **by)


def softmax_gradients(source, dtype):
    for shape, by, _ in source.segmented():
        grad, y = source.values(shape, dtype), np.abs(source.values(shape, dtype))
        yield segbin.segment_softmax_backward(grad, y, **by)


def decay_matrices(source, dtype):
    for shape in [(1,), (3, 7), (2, 2, 33), (200,)]:
        x = -np.abs(source.values(shape, dtype))
        x[source.below(shape, 50) == 0] = -np.inf
        y = segbin.exp_segsum(x)
        yield y
        yield segbin.exp_segsum_backward(source.values(y.shape, dtype), y)


def scans(source, dtype):
    for tokens, channels, groups, state in [(5, 3, 1, 7), (150, 16, 2, 33)]:
        x, grad = source.values((2, 2, tokens, 4, channels), dtype)
        dt = np.abs(source.values((2, tokens, 4), dtype))
        A = -np.abs(source.values((4,), dtype))
        B, C = source.values((2, 2, tokens, groups, state), dtype)
        options = {
            "D": source.values((4,), dtype),
            "initial_state": source.values((2, 4, channels, state), dtype),
        }
        yield from segbin.ssd_scan(x, dt, A, B, C, **options, return_final_state=True)
        yield from segbin.ssd_scan_backward(grad, x, dt, A, B, C, **options)


def by_name(*rows):
    return {
        f"{calls.__name__}-{np.dtype(dtype).name}": (calls, dtype)
        for calls, dtypes in rows
        for dtype in dtypes
    }


SAME_ON_EVERY_ISA = by_name(
    (sums, NUMBERS),
    (sums_in_parts, [np.float32, np.float64]),
    (few_rows_into_a_large_table, NUMBERS),
    (extremes, NUMBERS),
    (reduce_gradients, FLOATS),
    (weighted_counts, NUMBERS),
    (counts, [np.int32, np.int64]),
    (aggregates, FLOATS),
)
VARYING_WITH_THE_ISA = by_name(
    (weight_gradients, FLOATS),
    (softmaxes, FLOATS),
    (softmax_gradients, FLOATS),
    (decay_matrices, FLOATS),
    (scans, [np.float16, bfloat16, np.float32]),
)
CASES = SAME_ON_EVERY_ISA | VARYING_WITH_THE_ISA


def hash_of(name):
    calls, dtype = CASES[name]
    digest = hashlib.sha256()
    for result in calls(Source(name), dtype):
        digest.update(f"{result.dtype.name}{result.shape}".encode())
        bits = result.view(f"u{result.itemsize}").copy()
        if result.dtype in FLOATS:
            bits[np.isnan(result)] = np.iinfo(bits.dtype).max  # A NaN's payload is not promised.
        digest.update(bits.astype(f"<u{result.itemsize}").tobytes())
    return digest.hexdigest()[:32]


def print_hashes(names):
    for name in names:
        print(name, hash_of(name))


if __name__ == "__main__":
    print_hashes(CASES)
