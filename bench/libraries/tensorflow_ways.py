from collections.abc import Callable

import tensorflow as tf

from bench.libraries import Ways, thread_count
from bench.problems import Array, Bincount, ByteHistogram, ExpSegsum, SegmentSum

Formula = Callable[..., tf.Tensor]

VERSION = tf.__version__
tf.config.threading.set_intra_op_parallelism_threads(thread_count())
tf.config.threading.set_inter_op_parallelism_threads(1)
tf.get_logger().setLevel("ERROR")


def _ways(name: str, formula: Formula, *arrays: Array, xla: bool = True) -> Ways:
    """The formula run eagerly, as a graph and through XLA. On the CPU, each returns when done."""
    inputs = [tf.constant(array) for array in arrays]
    graph = tf.function(formula, autograph=False)
    yield name, lambda: formula(*inputs)
    yield f"{name}, graph", lambda: graph(*inputs)
    if xla:
        compiled = tf.function(formula, autograph=False, jit_compile=True)
        yield f"{name}, XLA", lambda: compiled(*inputs)


def _in_float32(formula: Formula) -> Formula:
    return lambda x, *rest: tf.cast(formula(tf.cast(x, tf.float32), *rest), x.dtype)


def segment_sum(problem: SegmentSum, *inputs: Array) -> Ways:
    segments = tf.constant(problem.segments)
    missing = problem.segments - 1 - int(inputs[1][-1])

    def unsorted(data: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(data, ids, segments)

    def in_order(data: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        sums = tf.math.segment_sum(data, ids)  # It stops at the last id.
        return tf.pad(sums, [[0, missing]] + [[0, 0]] * (data.ndim - 1)) if missing else sums

    if problem.is_16_bit:
        unsorted, in_order = _in_float32(unsorted), _in_float32(in_order)
    yield from _ways("unsorted_segment_sum", unsorted, *inputs)
    if problem.skew == "sorted":  # XLA has no such operation.
        yield from _ways("segment_sum", in_order, *inputs, xla=False)


def bincount(problem: Bincount, *inputs: Array) -> Ways:
    id_type = tf.int64 if problem.dtype == "int64" else tf.int32
    size, no_weights = tf.constant(problem.bins, id_type), tf.zeros(0, tf.int32)

    def formula(ids: tf.Tensor, weights: tf.Tensor = no_weights) -> tf.Tensor:
        if ids.dtype != id_type:
            ids = tf.cast(ids, id_type)
        return tf.raw_ops.DenseBincount(
            input=ids, size=size, weights=weights, binary_output=problem.binary
        )

    yield from _ways("DenseBincount", formula, *inputs)


def exp_segsum(problem: ExpSegsum, x: Array) -> Ways:
    def formula(x: tf.Tensor) -> tf.Tensor:
        index = tf.range(problem.shape[-1])
        terms = tf.where(index[:, None] > index, x[..., None], tf.zeros((), x.dtype))
        return tf.linalg.band_part(tf.exp(tf.cumsum(terms, axis=-2)), -1, 0)

    yield from _ways("masked cumsum", _in_float32(formula) if x.itemsize == 2 else formula, x)


def byte_histogram(problem: ByteHistogram, *inputs: Array) -> Ways:
    def formula(data: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        weights = tf.zeros(0, tf.int32) if mask is None else tf.cast(mask, tf.int32)
        return tf.raw_ops.DenseBincount(input=tf.cast(data, tf.int32), size=256, weights=weights)

    yield from _ways("DenseBincount", formula, *inputs)
