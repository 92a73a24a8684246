"""Files that are read in many pieces give what one call gives."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import references
import segbin
from command_line import SEGBIN, error_of, pieces_of, result_of, run, save
from segbin import _pieces
from support import (
    FLOATS,
    ID_DTYPES,
    LAYOUTS,
    assert_same_bits,
    bfloat16,
    generators,
    leading_shapes,
    quarters,
    random_ids,
    random_values,
    run_python,
)

pytestmark = pytest.mark.usefixtures("in_empty_folder")

examples = settings(max_examples=60)
piece_sizes = st.sampled_from([40, 300, 2000, 1 << 20])
stored = st.sampled_from([LAYOUTS[name] for name in ("dense", "transposed", "byte-swapped")])
lengths = st.integers(0, 40)


def assert_result(expected, piece_size, line, *more):
    with pieces_of(piece_size):
        actual = result_of(line, *more)
    assert_same_bits(actual.view(bfloat16) if actual.dtype == "V2" else actual, expected)


@examples
@given(
    generators,
    lengths,
    leading_shapes,
    st.sampled_from([*FLOATS, np.int32, np.int64]),
    st.sampled_from(ID_DTYPES),
    stored,
    piece_sizes,
)
def test_segment_sum(rng, rows, tail, dtype, id_dtype, store, piece_size):
    data, ids = random_values(rng, (rows, *tail), dtype), random_ids(rng, rows, 3, id_dtype)
    save(data=store(data), ids=store(ids))
    expected = references.segment_sum(data, ids, 3)
    assert_result(expected, piece_size, "segment-sum data.npy ids.npy --num-segments 3")


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (np.ones(5000, np.float16), "", np.float16(5000)),
        (np.ones(5000, bfloat16), "--dtype float32", np.float32(5000)),
        (np.array([1, 2**-8, 2**-30], bfloat16), "--precise", bfloat16(1.0078125)),
        (np.array([1, 3 * 2**-8, -(2**-30)], bfloat16), "--precise", bfloat16(1.0078125)),
        (np.array([60000, 60000], np.float16), "--precise", np.float16(np.inf)),
        (np.array([2**24, 1, 1], np.float32), "", np.float32(2**24)),
        (np.array([2**24, 1, 1], np.float32), "--precise", np.float32(2**24 + 2)),
        (np.array([2**31 - 1, 1], np.int32), "", np.int32(-(2**31))),
        (np.array([2**31 - 1, 1], np.int32), "--dtype int64", np.int64(2**31)),
    ],
)
def test_a_sum_is_rounded_once(data, options, expected):
    save(data=data, ids=np.zeros(len(data), np.int8))
    line = f"segment-sum data.npy ids.npy --num-segments 1 {options}"
    assert_result(np.array([expected]), 8 * len(data), line)


@examples
@given(
    generators,
    leading_shapes,
    lengths,
    st.sampled_from([None, *FLOATS, np.int16]),
    st.booleans(),
    st.sampled_from([{}, {"minlength": 9}, {"length": 4}, {"dtype": "float32"}]),
    st.tuples(stored, stored, stored),
    piece_sizes,
)
def test_bincount(rng, batch, length, weight_dtype, masked, options, stores, piece_size):
    shape = (*batch, length)
    arrays = {"x": rng.integers(-1, 7, shape, np.int16)}
    if weight_dtype:
        arrays["weights"] = quarters(rng, shape, weight_dtype)
    if masked:
        arrays["mask"] = rng.integers(0, 3, shape, np.uint8)
    save(**{name: store(a) for (name, a), store in zip(arrays.items(), stores, strict=False)})
    given = [f"--{name}={name}.npy" for name in arrays if name != "x"]
    given += [f"--{name}={value}" for name, value in options.items()]
    expected = segbin.bincount(**arrays, **options, out_of_range="drop")
    assert_result(expected, piece_size, "bincount x.npy --out-of-range drop", *given)


def test_a_masked_value_does_not_set_the_number_of_bins():
    x = np.array([[1, 2**50, 0], [-1, 3, 2**50]], order="F")
    save(x=x, mask=np.ascontiguousarray((x >= 0) & (x < 4)))
    assert result_of("bincount x.npy --mask mask.npy").tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]


@examples
@given(
    generators,
    st.lists(st.integers(0, 9), min_size=1, max_size=2),
    st.integers(0, 5),
    st.sampled_from([None, "same", "flat", "reversed", "empty"]),
    st.booleans(),
    st.tuples(stored, stored),
    piece_sizes,
)
def test_dense_bincount(rng, shape, size, weight_shape, binary, stores, piece_size):
    values, weights = rng.integers(-7, 7, shape, np.int32), None
    save(input=stores[0](values))
    options = ["--size", size] + ["--binary-output"] * binary
    if weight_shape:
        shapes = {"same": shape, "flat": values.size, "reversed": shape[::-1], "empty": 0}
        weights = quarters(rng, shapes[weight_shape], np.float32)
        save(weights=stores[1](weights))
        options += ["--weights", "weights.npy"]
    expected = references.dense_bincount(
        values, size, None if weight_shape == "empty" else weights, binary
    )
    assert_result(expected, piece_size, "dense-bincount input.npy", *options)


@pytest.mark.parametrize("stray", [0, -1, 5])
def test_one_stray_value_in_long_rows(stray):
    values = np.ones((3, 100), np.int32)
    values[2, 70] = stray
    save(input=values)
    assert_result(references.dense_bincount(values, 2), 200, "dense-bincount input.npy --size 2")


@pytest.mark.parametrize("shape", [(3, 400), (100, 40)])
@pytest.mark.parametrize("weighted", [False, True])
def test_negative_values_in_some_parts_of_a_piece(shape, weighted, monkeypatch):
    monkeypatch.setattr(_pieces, "_SEARCHED_AT_ONCE", 1)
    rng = np.random.default_rng(0)
    values = rng.choice([-2, -1, 0, 1, 2], shape, p=[0.02, 0.02, 0.4, 0.4, 0.16])
    weights = quarters(rng, values.shape, np.float32 if weighted else None)
    save(input=values, weights=weights if weighted else np.float32([]))
    line = "dense-bincount input.npy --size 2 --weights weights.npy"
    assert_result(references.dense_bincount(values, 2, weights), 1 << 20, line)


def test_dense_counts_pass_the_limit_of_float32():
    save(input=np.zeros(2**24 + 5, np.int32))
    assert_result(np.float32([16777220]), 4 * 65537, "dense-bincount input.npy --size 1")


@examples
@given(generators, leading_shapes, st.integers(0, 9), st.sampled_from(FLOATS), stored, piece_sizes)
def test_exp_segsum(rng, batch, length, dtype, store, piece_size):
    x = random_values(rng, (*batch, length), dtype)
    save(x=store(x))
    assert_result(segbin.exp_segsum(x), piece_size, "exp-segsum x.npy")


@pytest.mark.parametrize("size", [0, 1000, (3 << 20) + 1])
@pytest.mark.parametrize("masked", [False, True])
def test_histogram(size, masked):
    data, mask = np.random.default_rng(0).integers(0, 256, (2, size), np.uint8)
    data.tofile("data")
    save(mask=mask % 3)
    expected = np.bincount(data[mask % 3 != 0] if masked else data, minlength=256)
    assert_result(expected, 700_001, "histogram data", *["--mask=mask.npy"] * masked)


def test_histogram_reads_standard_input_from_where_it_stands():
    data = np.random.default_rng(0).bytes(3 << 20)
    Path("data").write_bytes(data)
    subprocess.run([*SEGBIN, "histogram", "-o", "piped.npy"], input=data[5:], check=True)
    with open("data", "rb", buffering=0) as file:
        file.seek(5)
        subprocess.run([*SEGBIN, "histogram", "-", "-o", "mapped.npy"], stdin=file, check=True)
    for name in ("piped.npy", "mapped.npy"):
        assert_same_bits(np.load(name), np.bincount(np.frombuffer(data[5:], np.uint8)))


def test_histogram_reads_a_file_that_misreports_its_size():
    assert os.stat("/proc/version").st_size == 0
    assert result_of("histogram /proc/version").sum() == len(Path("/proc/version").read_bytes())


@pytest.mark.parametrize("piece_size", [40, 1 << 20])
@pytest.mark.parametrize("order", "CF")
def test_compare_reports_the_first_of_the_worst(order, piece_size):
    golden = np.full((6, 5), 2.0)
    actual = golden.astype(np.float32, order=order)
    actual[2, 3] = actual[4, 0] = 3
    save(actual=actual, golden=golden)
    with pieces_of(piece_size):
        outcome = run("compare actual.npy golden.npy")
    assert (outcome.status, outcome.err) == (1, "")
    assert outcome.out.splitlines() == [
        "MERE       0.0333333",
        "MARE       0.5",
        "threshold  0.00012207 (a pass needs MERE < threshold and MARE < 10 threshold)",
        "worst      [2, 3]: actual 3.0, golden 2.0",
        "result     FAIL",
    ]


@pytest.mark.parametrize(
    ("actual", "golden", "options", "status"),
    [
        (1 + np.eye(10, dtype=np.float32)[0] * 1e-3, np.ones(10), "", 0),
        (1 + np.eye(100, dtype=np.float32)[0] * 2e-3, np.ones(100), "", 1),
        (np.float32([1.0002] * 10), np.ones(10), "", 1),
        (np.float32([1.0002] * 10), np.ones(10), "--dtype hifloat32", 0),
        (np.float32([np.nan, 1]), [np.nan, 1], "", 0),
        (np.float32([np.nan, 1]), [1.0, 1], "", 1),
        ([2**60, 1], [2**60, 1], "", 0),
        ([2**60, 1], [2**60 + 1, 1], "", 1),
        (1.0, 1.0, "", 0),
        (np.ones((0, 3)), np.ones((0, 3)), "", 0),
        (np.ones((2, 3)), np.ones((3, 2)), "", 2),
    ],
)
def test_the_status_of_compare(actual, golden, options, status):
    save(actual=actual, golden=golden)
    with pieces_of(24):
        assert run(f"compare actual.npy golden.npy {options}").status == status


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "segment-sum ones.npy ids.npy --num-segments 3",
            "ids.npy: segment_sum: segment_ids[77] must be in [0, 3), got -1",
        ),
        ("bincount rows.npy", "rows.npy: bincount: x[7, 7] must not be negative, got -1"),
        ("bincount rows.npy --length 4", "rows.npy: bincount: x[7, 7] must be in [0, 4), got -1"),
        (
            "segment-sum rows.npy ids.npy --num-segments 3",
            "ids.npy: segment_sum: segment_ids must have shape (10,), one id for each row of data, "
            "got (100,)",
        ),
        ("bincount ids.npy --weights rows.npy", "rows.npy: bincount: weights must have the shape"),
        ("bincount ones.npy", "ones.npy: bincount: x must have an integer dtype or bool"),
        ("bincount huge.npy", "huge.npy: bincount: x holds the value 1125899906842624"),
        ("bincount two.npy --weights huge.npy --dtype int32", "bincount: a count does not fit"),
        ("dense-bincount two.npy --size -1", "dense_bincount: size must not be negative"),
        ("dense-bincount rows.npy --size 2 --weights two.npy", "two.npy: dense_bincount: weights"),
        ("exp-segsum ids.npy", "ids.npy: exp_segsum: x must be"),
        (f"segment-sum rows.npy ten.npy --num-segments {2**50}", "segment_sum: cannot allocate"),
        ("histogram ids.npy --mask ones.npy", "ones.npy: byte_histogram: mask must be"),
        ("histogram ids.npy --mask flags.npy", "flags.npy: must have an element for each byte"),
        ("histogram /dev/null --mask flags.npy", "flags.npy: must have an element for each byte"),
        ("bincount ids.npy --mask-dtype bool", "--mask-dtype and --mask-shape need --mask"),
    ],
)
def test_an_error_names_the_file_and_the_place_in_it(line, message):
    ids = np.zeros(100, np.int32)
    ids[[77, 90]] = -1
    save(ids=ids, rows=ids.reshape(10, 10), ones=np.ones(100), flags=ids < 0)
    save(huge=[1, 2**50], two=[0, 0], ten=ids[:10])
    with pieces_of(24):
        assert error_of(line, "-o", "result.npy").startswith(message)
    assert not os.path.exists("result.npy")


@pytest.mark.parametrize(
    "line",
    [
        "histogram rows.npy",
        "segment-sum rows.npy ids.npy --num-segments 9",
        "bincount rows.npy --weights columns.npy",
        pytest.param("segment-sum columns.npy ids.npy --num-segments 9", marks=pytest.mark.full),
        pytest.param("dense-bincount rows.npy --size 9", marks=pytest.mark.full),
        pytest.param("compare rows.npy columns.npy", marks=pytest.mark.full),
    ],
)
def test_memory_does_not_grow_with_the_input(line):
    shape = (16384, 1024)  # 64 MiB, read in pieces of 2 MiB.
    np.lib.format.open_memmap("rows.npy", "w+", np.int32, shape)
    np.lib.format.open_memmap("columns.npy", "w+", np.int32, shape, fortran_order=True)
    save(ids=np.zeros(shape[0], np.int32))
    rise = run_python(f"""
        import os
        from command_line import pieces_of, run

        os.chdir({os.getcwd()!r})
        def peak():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

        before = peak()
        with pieces_of(2 << 20):
            assert run({line!r}).status == 0
        print(peak() - before)
    """)
    assert int(rise) < 32 << 10
