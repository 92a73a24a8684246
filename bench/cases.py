"""The named cases. They sample each operator's range; the sweep covers what lies between."""

from bench.problems import Bincount, ByteHistogram, ExpSegsum, Problem, SegmentSum

KIB = 1 << 10
MIB = 1 << 20

CASES: dict[str, Problem] = {
    "sum-1d-f16": SegmentSum((1048576,), "float16", 1024, id_dtype="int32"),
    "sum-square-f32": SegmentSum((1024, 1024), "float32", 256, id_dtype="int32"),
    "sum-i32": SegmentSum((2048, 512), "int32", 512, id_dtype="int32"),
    "sum-1d-f32": SegmentSum((4194304,), "float32", 32768),
    "sum-graph": SegmentSum((1200000, 64), "float32", 170000, skew="skewed"),
    "sum-embedding": SegmentSum((32768, 1024), "bfloat16", 32768, skew="skewed"),
    "sum-voxel": SegmentSum((1000003, 7), "float32", 16384),
    "sum-wide-f16": SegmentSum((1023, 8193), "float16", 127),
    "sum-sorted": SegmentSum((262144, 128), "float32", 4096, skew="sorted"),
    "sum-one-segment": SegmentSum((65536, 3, 5, 7), "int64", 1),
    "sum-tiny": SegmentSum((256, 16), "float32", 32),
    "count-256": Bincount((2**24,), "int32", 256),
    "count-1m": Bincount((2**24,), "int64", 2**20),
    "count-equal": Bincount((2**24,), "int32", 1000, skew="equal"),
    "count-weighted": Bincount((2**23,), "int32", 4096, weighted=True),
    "count-tokens": Bincount((64, 4096), "int64", 128000, skew="skewed"),
    "count-experts": Bincount((4096, 1024), "int32", 64),
    "count-binary": Bincount((512, 8192), "int32", 1024, binary=True),
    "segsum-256": ExpSegsum((1, 24, 8, 256), "float32"),
    "segsum-64": ExpSegsum((8, 32, 16, 64), "float32"),
    "segsum-bf16": ExpSegsum((4, 24, 8, 256), "bfloat16"),
    "segsum-long": ExpSegsum((1, 3, 2048), "float32"),
    "segsum-short-f16": ExpSegsum((16, 64, 9), "float16"),
    "bytes-random": ByteHistogram((64 * MIB,)),
    "bytes-skewed": ByteHistogram((64 * MIB,), skew="skewed"),
    "bytes-equal": ByteHistogram((64 * MIB,), skew="equal"),
    "bytes-block": ByteHistogram((128 * KIB,)),
    "bytes-masked": ByteHistogram((16 * MIB,), masked=True),
}

# Inputs on which a plain loop waits for itself, leaves lanes empty, or leaves a core idle.
AWKWARD_CASES: dict[str, Problem] = {
    "sum-1d-few": SegmentSum((4194304,), "float32", 16, skew="skewed"),
    "sum-1d-sorted": SegmentSum((4194304,), "float32", 4096, skew="sorted"),
    "sum-1d-sorted-short": SegmentSum((4194304,), "float32", 200000, "int32", "sorted"),
    "sum-f16-w3": SegmentSum((1000000, 3), "float16", 1000),
    "sum-f16-w21": SegmentSum((200000, 21), "float16", 1000),
    "sum-bf16-w77": SegmentSum((65536, 77), "bfloat16", 512),
    "sum-very-wide": SegmentSum((128, 65536), "float32", 3),
    "sum-dominant": SegmentSum((131072, 64), "float32", 1000, skew="dominant"),
    "count-f32-weights": Bincount((2**23,), "int64", 256, weighted=True),
    "count-f64-weights": Bincount((2**23,), "int64", 30000, weighted=True, weight_dtype="float64"),
    "count-i64-weights": Bincount((2**23,), "int64", 10**6, weighted=True, weight_dtype="int64"),
    "count-skewed": Bincount((2**24,), "int32", 50000, skew="skewed"),
    "count-short-rows": Bincount((500000, 6), "int32", 16),
    "segsum-f16-n5": ExpSegsum((40000, 5), "float16"),
    "segsum-bf16-n17": ExpSegsum((8192, 17), "bfloat16"),
    "segsum-f16-n63": ExpSegsum((1024, 63), "float16"),
    "bytes-random-4m": ByteHistogram((4 * MIB,)),
}

# So small that the call's overhead is all there is to time.
TEN_ELEMENTS = SegmentSum((10,), "float32", 4)
