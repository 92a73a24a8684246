"""Exports the frozen graphs that the tests and the example read, with TensorFlow's own results.

    pip install tensorflow-cpu && python tests/cann/tensorflow/export_graphs.py

Beside each NAME.pb that can run, NAME.txt has a line for each tensor of each run:
`input|output DTYPE SHAPE HEX`, with the shape as [2,3] and the raw bytes after an x. A line
`run` starts a run, and a line `error` says that TensorFlow refused it.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

HERE = Path(__file__).resolve().parent
GRAPHS = HERE / "graphs"
EXAMPLE = HERE.parents[2] / "examples" / "cann" / "pooling.pb"
NUMBERS = [
    *(tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128),
    *(tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64),
]

Run = Sequence[np.ndarray]
rng = np.random.default_rng(0)
placeholder = tf.compat.v1.placeholder


def segment_sum(data: object, ids: object, segments: object) -> tf.Tensor:
    return tf.raw_ops.UnsortedSegmentSum(data=data, segment_ids=ids, num_segments=segments)


def bincount(values: object, size: object, weights: object = (), binary: bool = False) -> tf.Tensor:
    weights = tf.convert_to_tensor(weights, tf.float32)
    return tf.raw_ops.DenseBincount(input=values, size=size, weights=weights, binary_output=binary)


def sample(dtype: tf.DType, *shape: int) -> np.ndarray:
    """Integers that overflow when added, or floats whose sums are exact in any order."""
    numpy_dtype = dtype.as_numpy_dtype
    if dtype.is_integer:
        return rng.integers(dtype.min, dtype.max, shape, numpy_dtype, endpoint=True)
    if dtype.is_bool:
        return rng.random(shape) < 0.5
    real, imaginary = rng.integers(-20, 20, (2, *shape)) / 4
    return np.asarray(real + 1j * imaginary if dtype.is_complex else real).astype(numpy_dtype)


def describe(role: str, value: np.ndarray) -> str:
    array = np.asarray(value)
    shape = ",".join(map(str, array.shape))
    return f"{role} {array.dtype.name} [{shape}] x{array.tobytes().hex()}"


def save(name: str, definition: tf.compat.v1.GraphDef, runs: Sequence[Run]) -> None:
    """Writes the graph, and what TensorFlow computes from the written bytes."""
    serialized = definition.SerializeToString(deterministic=True)
    (GRAPHS / f"{name}.pb").write_bytes(serialized)
    if not runs:
        return
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(serialized), name="")
        nodes = [graph.get_operation_by_name(node.name) for node in definition.node]
        inputs = [node.outputs[0] for node in nodes if node.type == "Placeholder"]
        outputs = [tensor for node in nodes for tensor in node.outputs if not tensor.consumers()]
        lines = [f"# TensorFlow {tf.__version__}"]
        for run in runs:
            lines += ["run", *(describe("input", array) for array in run)]
            try:
                results = session.run(outputs, dict(zip(inputs, run, strict=True)))
                lines += [describe("output", array) for array in results]
            except tf.errors.InvalidArgumentError:
                lines.append("error")
    (GRAPHS / f"{name}.txt").write_text("\n".join(lines) + "\n")


def trace(build: Callable[[], object]) -> tf.compat.v1.GraphDef:
    with tf.Graph().as_default() as graph:
        build()
    return graph.as_graph_def()


def export_segment_shapes() -> None:
    def build() -> None:
        segment_sum(placeholder(tf.float32), placeholder(tf.int32), placeholder(tf.int64, ()))

    def run(shape: tuple[int, ...], ids: object, segments: int) -> Run:
        return [rng.standard_normal(shape, np.float32), np.int32(ids), np.int64(segments)]

    runs = [
        run((5, 2), [2, 0, 2, 2, 0], 4),
        run((4,), [0, -1, 1, -7], 2),  # Negative ids are dropped.
        run((2, 3, 2), [[0, 1, -1], [1, 1, 0]], 2),
        run((2, 2), [[1, 0], [1, 1]], 2),
        run((3,), 1, 2),  # One id for all of the data.
        run((), 0, 1),
        run((2, 1, 1, 1, 1, 1, 1, 1, 2), [0, 0], 1),
        run((0, 3), [], 2),
        run((2, 3), [-1, -1], 0),
        run((2, 0), [0, 9], 2),
        run((3,), [0, -1, 2], 2),  # From here on, TensorFlow refuses.
        run((1,), [0], 0),
        run((3, 2), [0, 1], 2),
        run((2,), [[0], [1]], 2),
        run((2,), [0, 0], -1),
    ]
    save("segment_shapes", trace(build), runs)


def export_segment_types() -> None:
    def build() -> None:
        ids = placeholder(tf.int64, (None,))
        for dtype in NUMBERS:
            segment_sum(placeholder(dtype, (None, 2)), ids, 2)

    run = [np.int64([1, 1, -1, 0, 1]), *(sample(dtype, 5, 2) for dtype in NUMBERS)]
    save("segment_types", trace(build), [run])


def export_bincounts() -> None:
    def build() -> None:
        row, rows = placeholder(tf.int32, (None,)), placeholder(tf.int64, (None, None))
        weights = placeholder(tf.float32, (None, None))
        size = tf.identity(tf.constant(4, tf.int64))
        bincount(row, 5)
        bincount(row, 3, binary=True)
        bincount(rows, size, weights)
        segment_sum(bincount(rows, size), placeholder(tf.int32, (None,)), 2)

    def run(length: int, rows: int, columns: int) -> Run:
        return [
            rng.integers(0, 7, length, np.int32),
            rng.integers(0, 6, (rows, columns)),
            sample(tf.float32, rows, columns),
            rng.integers(-1, 2, rows, np.int32),
        ]

    save("bincounts", trace(build), [run(9, 3, 5), run(2, 4, 1), run(0, 2, 0)])


def export_constants() -> None:
    def build() -> None:
        for dtype in [*NUMBERS, tf.bool]:
            tf.constant(sample(dtype, 2, 2))
            tf.constant(sample(dtype, 1)[0], dtype, shape=(3,))  # One listed value, repeated.
        tf.compat.v1.constant([1, -2, 3], shape=(2, 4))
        tf.constant([], tf.float32, shape=(0, 3))
        tf.constant(-0.0)

    save("constants", trace(build), [[]])


def export_unsorted() -> None:
    def build() -> None:
        data = placeholder(tf.int32, (3,), name="outer/data")
        ids = placeholder(tf.int32, (3,), name="outer/ids")
        first = tf.identity(segment_sum(data, ids, 3))
        with tf.control_dependencies([tf.group(first, data)]), tf.device("/cpu:0"):
            segment_sum(ids, tf.constant([0, 1, 0]), 2)

    definition = trace(build)
    definition.node.reverse()
    save("unsorted", definition, [[np.int32([2, 0, 2]), np.int32([10, 20, 40])]])


def export_frozen_function() -> None:
    """The usual way from TensorFlow 2: variables become constants."""
    classes = tf.Variable([1, 0, 1, 1], dtype=tf.int32)

    @tf.function(autograph=False)
    def pool(tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        counts = bincount(tokens, 3)
        return tf.math.unsorted_segment_sum(counts, classes, 2), counts

    function = pool.get_concrete_function(tf.TensorSpec((4, None), tf.int32))
    definition = convert_variables_to_constants_v2(function).graph.as_graph_def()
    save("frozen_function", definition, [[rng.integers(0, 4, (4, 6), np.int32)]])


def export_refused() -> None:
    save("unsupported", trace(lambda: tf.sqrt(tf.nn.relu(placeholder(tf.float32)))), [])
    save("huge_constant", trace(lambda: tf.constant(1.0, shape=(1 << 20, 1 << 20))), [])


def export_example() -> None:
    def build() -> None:
        features = placeholder(tf.float32, (None, 2), name="features")
        groups = placeholder(tf.int32, (None,), name="groups")
        segment_sum(features, groups, 3)
        bincount(groups, 3)

    EXAMPLE.write_bytes(trace(build).SerializeToString(deterministic=True))


if __name__ == "__main__":
    export_segment_shapes()
    export_segment_types()
    export_bincounts()
    export_constants()
    export_unsorted()
    export_frozen_function()
    export_refused()
    export_example()
