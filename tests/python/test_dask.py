import inspect
import math
import os
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import references
import segbin
import segbin.dask
from dask_arrays import assert_lazy_result, chunked, examples
from dask_arrays import cluster as cluster
from dask_arrays import one_task_at_a_time as one_task_at_a_time
from piecewise import cases, every_reduction
from references import assert_reduction
from segbin._core import MERGING_REDUCTIONS
from support import (
    FLOATS,
    assert_same_bits,
    bfloat16,
    generators,
    leading_shapes,
    quarters,
    random_values,
    run_python,
)

pytestmark = pytest.mark.usefixtures("one_task_at_a_time")
lengths = st.integers(0, 30)


@examples
@given(generators, lengths, leading_shapes, st.sampled_from([*FLOATS, np.int32, np.int64]))
def test_segment_sum(rng, rows, tail, dtype):
    draw = quarters if dtype in FLOATS else random_values
    data, ids = draw(rng, (rows, *tail), dtype), rng.integers(-1, 5, rows)
    lazy = segbin.dask.segment_sum(chunked(rng, data), chunked(rng, ids), 4, out_of_range="drop")
    assert lazy.shape == (4, *tail)
    assert_lazy_result(lazy, references.segment_sum(data, ids, 4))


@examples
@given(
    generators,
    leading_shapes,
    lengths,
    st.sampled_from([None, *FLOATS, np.int16]),
    st.booleans(),
    st.sampled_from([{}, {"minlength": 9}, {"length": 4}, {"length": 0}, {"dtype": "float32"}]),
)
def test_bincount(rng, batch, length, weight_dtype, masked, options):
    x = rng.integers(-1, 12, (*batch, length))
    arrays = {
        "x": x,
        "weights": quarters(rng, x.shape, weight_dtype),
        "mask": rng.random(x.shape) < 0.5 if masked else None,
    }
    options = options | {"out_of_range": "drop"}
    lazy = segbin.dask.bincount(**{k: chunked(rng, a) for k, a in arrays.items()}, **options)
    np.testing.assert_equal(lazy.shape, (*batch, options.get("length", math.nan)))
    assert_lazy_result(lazy, segbin.bincount(**arrays, **options))


@examples
@given(
    generators,
    st.lists(st.integers(0, 9), min_size=1, max_size=2),
    st.integers(0, 5),
    st.sampled_from([None, np.float32]),
    st.booleans(),
    st.booleans(),
)
def test_dense_bincount(rng, shape, size, weight_dtype, reshaped, binary):
    values = rng.integers(-7, 7, shape)
    weights = quarters(rng, shape[::-1] if reshaped else shape, weight_dtype)
    lazy = segbin.dask.dense_bincount(
        chunked(rng, values), size, chunked(rng, weights), binary_output=binary
    )
    assert lazy.shape == (*shape[:-1], size)
    assert_lazy_result(lazy, references.dense_bincount(values, size, weights, binary))


def test_segments_stand_for_the_ids_and_their_count():
    segments = segbin.Segments([1, -1, 1, 0], 3, out_of_range="drop")
    data = da.from_array(np.array([1.0, 2, 4, 8]), 2)
    assert_lazy_result(segbin.dask.segment_sum(data, segments), np.array([8.0, 5, 0]))
    with pytest.raises(TypeError, match="num_segments must be left out"):
        segbin.dask.segment_sum(data, segments, 3)
    runs = segbin.Segments.from_offsets([1, 1, 3])
    assert_lazy_result(segbin.dask.segment_reduce(data, runs, reduce="argmax"), np.array([-1, 2]))
    with pytest.raises(ValueError, match="offsets up to 3, but data has 2 rows"):
        segbin.dask.segment_sum(data[:2], runs)


@every_reduction
def test_segment_reduce(reduce):
    rng = np.random.default_rng(0)
    for case in cases(24):
        arrays = chunked(rng, case.data), chunked(rng, case.ids)
        lazy = segbin.dask.segment_reduce(
            *arrays, case.num_segments, reduce, mask=chunked(rng, case.mask), **case.options
        )
        expected = case.expected(reduce)
        claimed = [*expected.shape]
        claimed[case.axis[0]] = case.num_segments or math.nan
        np.testing.assert_equal((lazy.dtype, [*lazy.shape]), (expected.dtype, claimed))
        assert_reduction(lazy.compute(), expected, reduce)


def test_several_reductions_read_each_chunk_once():
    reads = []

    def read(block_id=None):
        reads.append(block_id)
        return np.full(2, block_id[0] + 1.0)

    data, ids = da.map_blocks(read, chunks=((2, 2),), meta=np.float64([])), [0, 1, 0, 0]
    results = dask.compute(*segbin.dask.segment_reduce(data, ids, 3, MERGING_REDUCTIONS))
    assert sorted(reads) == [(0,), (1,)]
    expected = segbin.segment_reduce([1.0, 1, 2, 2], ids, 3, MERGING_REDUCTIONS)
    for actual, wanted, name in zip(results, expected, MERGING_REDUCTIONS, strict=True):
        assert_reduction(actual, wanted, name)


def test_a_median_takes_chunks_that_hold_the_reduced_axes():
    for case in cases(30):
        data = da.from_array(
            case.data, [-1 if a in case.axis else 2 for a in range(case.data.ndim)]
        )
        options = case.options | {"mask": case.mask, "q": [0.25, 1]}
        names = ("median", "quantile", "count")
        lazy = segbin.dask.segment_reduce(data, case.ids, case.num_segments, names, **options)
        expected = segbin.segment_reduce(case.data, case.ids, case.num_segments, names, **options)
        for actual, wanted in zip(lazy, expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            assert_reduction(actual.compute(), wanted)


def test_errors_beside_skip_nan_name_the_function_and_the_argument():
    data = da.arange(4, chunks=2)
    with pytest.raises(ValueError, match=r"^segment_sum: segment_ids must have shape"):
        segbin.dask.segment_sum(data, [0, 0], 1, skip_nan=True)
    with pytest.raises(ValueError, match=r"^segment_reduce: mask must broadcast"):
        segbin.dask.segment_reduce(data, data, 4, skip_nan=True, mask=[1, 0])


def test_a_median_across_chunks_names_the_rechunking():
    data = da.arange(24, chunks=6).reshape(4, 6)
    with pytest.raises(ValueError, match=r"median.*data\.rechunk\({0: -1, 1: 'auto'}\)$"):
        segbin.dask.segment_reduce(data, [0, 0, 0, 1], 2, "median")
    lazy = segbin.dask.segment_reduce(data.rechunk({0: -1, 1: "auto"}), [0, 0, 0, 1], 2, "median")
    assert lazy.compute()[:, 0].tolist() == [6, 18]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_masked_chunks_are_skipped_with_nans(dtype):
    data = np.ma.masked_equal(np.array([1, 9, 4, 9, 7], dtype), 9)
    ids, mask = da.from_array([0, 0, 0, 1, 0], 2), [1, 1, 1, 1, 0]
    for form in data, da.from_array(data, 2, asarray=False):
        lazy = segbin.dask.segment_reduce(form, ids, 2, "max", skip_nan=True, mask=mask, fill=0)
        assert_lazy_result(lazy, np.array([4, 0], dtype))
        assert segbin.dask.segment_sum(form, ids, 2, skip_nan=True).compute().tolist() == [12, 0]


@pytest.mark.parametrize("axis", [0, -2, (0, 2), None])
def test_axis(axis):
    x = np.random.default_rng(0).integers(0, 5, (4, 5, 3))
    lazy = da.from_array(x, 2)
    assert_lazy_result(segbin.dask.bincount(lazy, x, axis=axis), segbin.bincount(x, x, axis=axis))
    expected = segbin.segment_sum(x, x, axis=axis)
    assert_lazy_result(segbin.dask.segment_sum(x, lazy, axis=axis), expected)


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda m, x: segbin.dask.segment_sum(m, x, 3), "data"),
        (lambda m, x: segbin.dask.segment_reduce(x, m, reduce="max"), "segment_ids"),
        (lambda m, x: segbin.dask.bincount(x, m), "weights"),
        (lambda m, x: segbin.dask.bincount(x, mask=m > 0), "mask"),
        (lambda m, x: segbin.dask.dense_bincount(x[None], 3, m.astype(np.float32)), "weights"),
        (lambda m, x: segbin.dask.byte_histogram(m.astype(np.uint8)), "data"),
        (lambda m, x: segbin.dask.confusion_matrix(x, m, 3), "prediction"),
        (lambda m, x: segbin.dask.exp_segsum(m * 1.0), "x"),
    ],
)
def test_a_masked_element_is_never_read(call, argument):
    values = np.array([0, 1, 2, 0])
    x = da.from_array(values, 3)
    with pytest.raises(TypeError, match="masked") as caught:
        call(da.ma.masked_equal(da.from_array(values, 1), 2), x).compute()
    assert caught.value.argument == argument
    assert_lazy_result(call(da.ma.masked_equal(x, 9), x), call(x, x).compute())


def test_query_planning():
    code = """
        import dask.array as da, numpy as np, segbin, segbin.dask
        from segbin._core import MERGING_REDUCTIONS

        names = tuple(n for n in MERGING_REDUCTIONS if n not in ("var", "std", "logsumexp"))
        assert da.array_expr_enabled()
        x = np.arange(24).reshape(4, 6) % 5
        for name, arrays, options in [
            ("bincount", {"x": x[0]}, {}),
            ("bincount", {"x": x, "mask": x < 4}, {}),
            ("dense_bincount", {"input": x - 2, "weights": np.float32(x.T)}, {"size": 3}),
            ("segment_sum", {"data": x, "segment_ids": x[0]}, {"axis": 1}),
            ("segment_reduce", {"data": x, "segment_ids": x}, {"reduce": names, "axis": None}),
            ("segment_reduce", {"data": x[:2], "segment_ids": x[0, :2]}, {"reduce": "median"}),
            ("segment_reduce", {"data": x, "segment_ids": x, "mask": x[0] > 1}, {"skip_nan": True}),
            ("byte_histogram", {"data": np.uint8(x)}, {}),
            ("confusion_matrix", {"target": x, "prediction": x[::-1]}, {"num_classes": 5}),
            ("exp_segsum", {"x": x / 4}, {}),
        ]:
            chunked = {key: da.from_array(array, 2) for key, array in arrays.items()}
            (actual,) = da.compute(getattr(segbin.dask, name)(**chunked, **options))
            np.testing.assert_equal(actual, getattr(segbin, name)(**arrays, **options))
    """
    run_python(code, DASK_ARRAY__QUERY_PLANNING="True")


@pytest.mark.parametrize("chunks", [1, (1, 3), ((1, 0, 1), (3,))])
def test_a_negative_value_folds_into_the_chunk_above(chunks):
    values = da.from_array(np.array([[0, 1, 1], [2, -1, 0]]), chunks)
    expected = np.float32([[1, 2, 0, 1], [1, 0, 1, 0]])
    assert_lazy_result(segbin.dask.dense_bincount(values, np.array([4])), expected)


@examples
@given(generators, leading_shapes, st.booleans())
def test_counts_of_whole_arrays(rng, shape, filtered):
    first, second = (np.asarray(rng.integers(0, 4, shape, np.uint8)) for _ in range(2))
    mask, ignore = (second, 3) if filtered else (None, None)
    assert_lazy_result(
        segbin.dask.byte_histogram(chunked(rng, first), chunked(rng, mask)),
        np.bincount(first[second != 0] if filtered else first.ravel(), minlength=256),
    )
    assert_lazy_result(
        segbin.dask.confusion_matrix(chunked(rng, first), chunked(rng, second), 4, ignore=ignore),
        references.confusion_matrix(first, second, 4, ignore),
    )


def test_a_void_prediction_can_be_dropped():
    lazy = segbin.dask.confusion_matrix(
        da.from_array([0, 1, 1], 2), [0, 255, 1], 2, out_of_range="drop"
    )
    assert_lazy_result(lazy, np.eye(2, dtype=np.int64))


@examples
@given(generators, leading_shapes, st.integers(0, 9), st.sampled_from(FLOATS))
def test_exp_segsum(rng, batch, length, dtype):
    x = random_values(rng, (*batch, length), dtype)
    assert_lazy_result(segbin.dask.exp_segsum(chunked(rng, x)), segbin.exp_segsum(x))


@pytest.mark.parametrize("name", segbin.dask.__all__)
def test_the_arguments_are_those_of_the_eager_function(name):
    eager = dict(inspect.signature(getattr(segbin, name)).parameters)
    expected = [eager[key] for key in eager if key not in ("out", "accumulate")]
    assert list(inspect.signature(getattr(segbin.dask, name)).parameters.values()) == expected


def test_nothing_is_computed_early():
    ids = da.map_blocks(lambda: pytest.fail("computed"), chunks=((2, 2),), meta=np.int32([]))
    floats = ids.astype(np.float32)
    results = [
        segbin.dask.segment_sum(floats, ids, 3),
        *segbin.dask.segment_reduce(floats, ids, reduce=MERGING_REDUCTIONS),
        segbin.dask.bincount(ids, floats),
        segbin.dask.dense_bincount(ids, 3, floats),
        segbin.dask.byte_histogram(ids.astype(np.uint8)),
        segbin.dask.confusion_matrix(ids, ids, 3),
        segbin.dask.exp_segsum(floats),
    ]
    for lazy in results:
        with pytest.raises(pytest.fail.Exception, match="computed"):
            lazy.compute()


def test_calls_that_differ_in_an_option_do_not_share_tasks():
    x = da.from_array(np.array([0, 1, 1, 2]), 2)
    short, long = dask.compute(*(segbin.dask.dense_bincount(x, size) for size in (2, 3)))
    assert (short.tolist(), long.tolist()) == ([1, 2], [1, 2, 1])


def test_chunks_of_unknown_size():
    x = da.from_array(np.array([3, 0, 9, 9, 1, 3]), 2)
    kept = x[x < 9]
    expected = np.array([1, 1, 0, 2])
    assert_lazy_result(segbin.dask.bincount(kept), expected)
    assert_lazy_result(segbin.dask.dense_bincount(kept, 4), expected.astype(np.float32))
    assert_lazy_result(segbin.dask.segment_sum(kept, kept, 4), expected * np.arange(4))
    assert_lazy_result(segbin.dask.confusion_matrix(kept, kept, 4), np.diag(expected))
    with pytest.raises(ValueError, match=r"x\[\?\] must be in \[0, 4\), got 9"):
        segbin.dask.bincount(x[x > 0], length=4).compute()
    for call in (
        lambda: segbin.dask.bincount(kept, x),
        lambda: segbin.dask.exp_segsum(kept * 1.0),
        lambda: segbin.dask.segment_reduce(kept, kept, reduce="argmax"),
    ):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            call()


def test_a_sum_is_carried_in_float64_and_rounded_once():
    data = da.from_array(np.array([1, 2**-8, 2**-30], bfloat16), 1)
    expected = np.array([1.0078125], bfloat16)
    assert_lazy_result(segbin.dask.segment_sum(data, [0, 0, 0], 1), expected)
    assert_lazy_result(segbin.dask.bincount([0, 0, 0], data), expected)


def test_dense_counts_pass_the_limit_of_float32():
    values = da.zeros(2**24 + 3, dtype=np.int32, chunks=((2**24 + 1, 1, 1),))
    assert segbin.dask.dense_bincount(values, 1).compute().tolist() == [2**24 + 4]


@pytest.mark.parametrize(
    ("weights", "dtype"),
    [([2**62] * 2, "int64"), ([-(2**62)] * 3, "int64"), ([2**30] * 2, "int32")],
)
def test_a_total_that_does_not_fit_is_an_error(weights, dtype):
    lazy = segbin.dask.bincount([0] * len(weights), da.from_array(weights, 1), dtype=dtype)
    with pytest.raises(ValueError, match=f"does not fit the result's dtype, {dtype}"):
        lazy.compute()


def test_a_bad_id_is_named_by_its_place_in_the_whole_array():
    ids = np.zeros((4, 6), int)
    ids[3, 5] = 7
    ids = da.from_array(ids, 2)
    with pytest.raises(ValueError, match=r"x\[3, 5\] must be in \[0, 2\), got 7"):
        segbin.dask.bincount(ids, length=2).compute()
    with pytest.raises(ValueError, match=r"x\[3, 5\] must not be negative, got -7"):
        segbin.dask.bincount(-ids).compute()
    with pytest.raises(ValueError, match=r"segment_ids\[3\] must be in"):
        segbin.dask.segment_sum(ids, ids[:, 5], 2).compute()
    for stray, position in ((ids[3], (5,)), (ids[:, 5:], (3, 0)), (ids, (3, 5))):
        with pytest.raises(ValueError, match=r"^segment_reduce: segment_ids") as caught:
            segbin.dask.segment_reduce(ids, stray, 2, axis=1).compute()
        assert caught.value.position == position
    with pytest.raises(ValueError, match=r"prediction\[3, 5\] must be in"):
        segbin.dask.confusion_matrix(ids * 0, ids, 2).compute()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: segbin.dask.segment_sum(x, x[1:], 2), ValueError, r"must have shape \(6,\)"),
        (lambda x: segbin.dask.segment_sum(x, x, 2, dtype="float32"), TypeError, "dtype"),
        (lambda x: segbin.dask.segment_sum(x, None, 2), TypeError, "segment_ids must be an array"),
        (lambda x: segbin.dask.segment_reduce(x, x, 2, "most"), ValueError, "reduce must be"),
        (lambda x: segbin.dask.segment_reduce(x, x, axis=1), ValueError, "axis"),
        (lambda x: segbin.dask.segment_reduce(x, x, 2, "max", fill=0.5), ValueError, "fill"),
        (lambda x: segbin.dask.bincount(x * 1.0), TypeError, "integer dtype"),
        (lambda x: segbin.dask.bincount(x, x[1:]), ValueError, "weights must have the shape"),
        (lambda x: segbin.dask.bincount(x, out_of_range="clip"), ValueError, "out_of_range"),
        (lambda x: segbin.dask.dense_bincount(x, 2, [1.0]), ValueError, "input's 6 elements"),
        (lambda x: segbin.dask.byte_histogram(x), TypeError, "uint8"),
        (lambda x: segbin.dask.confusion_matrix(x, x[1:], 2), ValueError, "shape of target"),
        (lambda x: segbin.dask.exp_segsum(x), TypeError, "exp_segsum: x must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call(da.zeros(6, dtype=np.int64, chunks=2))


def test_no_chunk_outgrows_the_configured_size():
    x = da.zeros((40, 6, 16), dtype=np.int32, chunks=(20, 6, 4))
    with dask.config.set({"array.chunk-size": "4KiB"}):
        results = [
            segbin.dask.exp_segsum(x.astype(np.float64)),
            segbin.dask.bincount(x, length=100),
            segbin.dask.dense_bincount(x[:, 0], 100),
            segbin.dask.segment_sum(x, x[:, 0, 0], 100, dtype="int64"),
        ]
    for lazy in results:
        assert 1024 < math.prod(lazy.chunksize) * lazy.dtype.itemsize <= 4096


def test_the_reduction_is_a_tree_that_no_setting_changes():
    with dask.config.set(split_every=2):
        lazy = segbin.dask.byte_histogram(da.zeros(200, dtype=np.uint8, chunks=1))
    assert max(map(len, lazy.dask.get_all_dependencies().values())) == 8


def test_worker_processes_give_the_same_bits(cluster):
    rng = np.random.default_rng(0)
    data = da.from_array(random_values(rng, (90, 6), np.float64), (10, 6))
    ids = da.from_array(rng.integers(0, 5, (90, 6)), (30, 3))
    results = [
        segbin.dask.segment_sum(data, ids[:, 0], 5),
        segbin.dask.segment_sum(data.astype(bfloat16), ids[:, 0], 5),
        *segbin.dask.segment_reduce(data.astype(bfloat16), ids, reduce=MERGING_REDUCTIONS),
        *segbin.dask.segment_reduce(data, ids, 5, MERGING_REDUCTIONS, skip_nan=True, mask=data > 0),
        segbin.dask.segment_reduce(data.rechunk((-1, 2)), ids, 5, "median"),
        segbin.dask.bincount(ids.T, data.T),
        segbin.dask.dense_bincount(ids - 2, 3),
        segbin.dask.byte_histogram(ids.astype(np.uint8)),
        segbin.dask.confusion_matrix(ids, ids[::-1], 5),
        segbin.dask.exp_segsum(data),
    ]
    remote = cluster.gather(cluster.compute(results))
    for actual, expected in zip(remote, dask.compute(*results), strict=True):
        assert_same_bits(actual, expected)


def test_a_worker_lost_in_mid_job_changes_nothing(cluster, tmp_path):
    def ends_its_worker_once(block, block_id=None):
        log = Path(tmp_path, str(block_id[0]))
        with log.open("a") as file:
            print(os.getpid(), file=file)
        if block_id == (20,) and len(log.read_text().split()) == 1:
            os._exit(1)
        return block

    rng = np.random.default_rng(0)
    data, ids = da.from_array(random_values(rng, 4000, np.float64), 100), rng.integers(0, 5, 4000)
    risky = data.map_blocks(ends_its_worker_once, meta=np.float64([]))
    actual = cluster.compute(segbin.dask.segment_sum(risky, ids, 5)).result(timeout=600)
    assert len(set((tmp_path / "20").read_text().split())) == 2
    assert_same_bits(actual, segbin.dask.segment_sum(data, ids, 5).compute())
