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
from piecewise import cases, every_reduction
from references import assert_reduction
from segbin._core import MERGING_REDUCTIONS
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


def as_flags(**options):
    given = {k.replace("_", "-"): v for k, v in options.items() if v is not None}
    return [f"--{name}={','.join(map(str, np.ravel(value)))}" for name, value in given.items()]


@every_reduction
def test_reduce(reduce):
    for i, case in enumerate(cases(40)):
        save(data=np.array(case.data, order="CF"[i % 2]), ids=case.ids)
        options = case.options | {"skip_nan": None}
        flags = as_flags(reduce=reduce, num_segments=case.num_segments, **options)
        flags += ["--skip-nan"] * case.skip_nan
        if case.mask is not None:
            save(mask=case.mask)
            flags += ["--mask=mask.npy"]
        with pieces_of([50, 300, 1 << 20][i % 5 % 3]):
            actual = result_of("reduce data.npy ids.npy", *flags)
        actual = actual.view(bfloat16) if actual.dtype == "V2" else actual
        assert_reduction(actual, case.expected(reduce), reduce)


@pytest.mark.parametrize("order", "CF")
def test_several_reductions_have_the_bits_of_one_call(order):
    rng = np.random.default_rng(0)
    data, ids = random_values(rng, (9, 2, 11), np.float32), rng.integers(0, 3, (9, 11))
    save(data=np.array(data, order=order), ids=ids)
    line = f"reduce data.npy ids.npy --axis=-1,0 --reduce {','.join(MERGING_REDUCTIONS)}"
    with pieces_of(200):
        assert run(line, "-o", "y.npy").status == 0
    results = segbin.segment_reduce(data, ids, reduce=MERGING_REDUCTIONS, axis=(0, 2))
    for name, expected in zip(MERGING_REDUCTIONS, results, strict=True):
        assert_same_bits(np.load(f"y.{name}.npy"), expected)
    headings = [each.split(":")[0] for each in run(line).out.splitlines() if "shape" in each]
    assert headings == [*MERGING_REDUCTIONS]


def test_a_median_is_refused_with_a_way_to_get_it():
    outcome = run("reduce data.npy ids.npy --reduce mean,median")
    assert outcome.status == 2
    assert "a median needs all of a segment's elements at once" in outcome.err


def test_the_options_of_reduce():
    save(data=np.float32([2**24, 1, 1]), ids=[0, 0, 0], large=[2**60 + 1] * 3)
    assert result_of("reduce data.npy ids.npy").tolist() == [2**24]
    assert result_of("reduce data.npy ids.npy --precise").tolist() == [2**24 + 2]
    assert_same_bits(result_of("reduce data.npy ids.npy --dtype float64"), np.float64([2**24 + 2]))
    line = "reduce large.npy ids.npy --num-segments 2 --reduce max"
    assert result_of(line, f"--fill={2**60 + 3}").tolist() == [2**60 + 1, 2**60 + 3]
    assert error_of(line, "--fill=0.5").startswith("segment_reduce: fill")


def test_no_output_of_several_may_be_an_input():
    np.save("y.max.npy", [0])
    assert "is also an input" in error_of("reduce y.max.npy y.max.npy --reduce sum,max -o y.npy")


@pytest.mark.parametrize(("flag", "axis"), [("0", 0), ("-2", 1), ("0,2", (0, 2)), ("all", None)])
@pytest.mark.parametrize("order", "CF")
def test_axis(flag, axis, order):
    x = np.array(np.random.default_rng(0).integers(0, 5, (4, 5, 3)), order=order)
    save(x=x)
    assert_result(segbin.bincount(x, axis=axis), 70, "bincount x.npy --axis", flag)
    assert_result(segbin.segment_sum(x, x, axis=axis), 70, "segment-sum x.npy x.npy --axis", flag)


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
def test_a_few_negative_values(shape, weighted):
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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "segment-sum ones.npy ids.npy --num-segments 3",
            "ids.npy: segment_sum: segment_ids[77] must be in [0, 3), got -1",
        ),
        (
            "reduce rows.npy rows.npy --axis 1 --num-segments 3",
            "rows.npy: segment_reduce: segment_ids[7, 7] must be in [0, 3), got -1",
        ),
        (
            "segment-sum ones.npy ids.npy",
            "ids.npy: segment_sum: segment_ids[77] must not be negative, got -1",
        ),
        ("segment-sum two.npy huge.npy", "huge.npy: segment_sum: segment_ids holds the value"),
        ("reduce rows.npy ten.npy --axis 2", "segment_reduce: axis"),
        ("bincount rows.npy", "rows.npy: bincount: x[7, 7] must not be negative, got -1"),
        ("bincount rows.npy --length 4", "rows.npy: bincount: x[7, 7] must be in [0, 4), got -1"),
        (
            "segment-sum rows.npy ids.npy --num-segments 3",
            "ids.npy: segment_sum: segment_ids must have shape (10,), one id for each row of data, "
            "or a shape of rank 2 that broadcasts to (10, 10), got (100,)",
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
        "reduce rows.npy columns.npy --axis all --reduce mean,argmax",
        pytest.param("compare rows.npy columns.npy", marks=pytest.mark.full),
        "compare rows.npy ones.npy",
    ],
)
def test_memory_does_not_grow_with_the_input(line):
    shape = (16384, 1024)  # 64 MiB, read in pieces of 2 MiB.
    np.lib.format.open_memmap("rows.npy", "w+", np.int32, shape)
    np.lib.format.open_memmap("columns.npy", "w+", np.int32, shape, fortran_order=True)
    save(ids=np.zeros(shape[0], np.int32))
    is_failure = "ones.npy" in line
    if is_failure:
        save(ones=np.ones(shape, np.int8))
    rise = run_python(f"""
        import os
        from command_line import pieces_of, run

        os.chdir({os.getcwd()!r})
        def peak():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

        before = peak()
        with pieces_of(2 << 20):
            assert run({line!r}).status == {int(is_failure)}
        print(peak() - before)
    """)
    assert int(rise) < 32 << 10
