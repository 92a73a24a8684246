import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import references
import segbin
import support
from support import FLOATS, ID_DTYPES, assert_same_bits, bfloat16, random_ids, random_values

DTYPES = [*FLOATS, np.int32, np.int64]
DATA = np.array([1, 2, 4], np.float32)


@st.composite
def problems(draw, dtypes=DTYPES):
    rng, rows = draw(support.generators), draw(support.lengths)
    row_shape = draw(support.leading_shapes | st.tuples(st.integers(1, 70)))
    num_segments = draw(st.integers(1, 40) | st.just(3000))
    data = random_values(rng, (rows, *row_shape), draw(st.sampled_from(dtypes)))
    id_dtype, distribution = draw(st.sampled_from(ID_DTYPES)), draw(support.id_distributions)
    ids = random_ids(rng, rows, num_segments, id_dtype, distribution)
    return draw(support.layouts)(data), draw(support.layouts)(ids), num_segments


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


@given(problems(), st.integers(1, 8))
def test_has_the_bits_of_a_sum_in_index_order(problem, threads):
    data, ids, num_segments = problem
    segbin.set_num_threads(threads)
    expected = references.segment_sum(native(data), ids, num_segments)
    assert_same_bits(segbin.segment_sum(data, ids, num_segments), expected)


@given(problems())
def test_drop_skips_the_rows_of_ids_out_of_range(problem):
    data, ids, num_segments = problem
    shifted = ids.astype(np.int64) - 1
    actual = segbin.segment_sum(data, shifted, num_segments // 2, out_of_range="drop")
    assert_same_bits(actual, references.segment_sum(native(data), shifted, num_segments // 2))


@given(problems([np.float32, np.float64, np.int32, np.int64]), st.integers(0, 70))
def test_accumulated_pieces_have_the_bits_of_one_call(problem, split):
    data, ids, num_segments = problem
    out = segbin.segment_sum(data[:split], ids[:split], num_segments)
    segbin.segment_sum(data[split:], ids[split:], num_segments, out=out, accumulate=True)
    assert_same_bits(out, segbin.segment_sum(data, ids, num_segments))


def test_precise_rounds_the_true_sum():
    rng = np.random.default_rng(1)
    data, ids = rng.standard_normal(50_000, np.float32), rng.integers(0, 3, 50_000)
    expected = np.array([math.fsum(data[ids == s].tolist()) for s in range(3)], np.float32)
    assert_same_bits(segbin.segment_sum(data, ids, 3, precise=True), expected)


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (np.float16, np.float32),
        (bfloat16, np.float32),
        (np.float32, np.float64),
        (np.int32, np.int64),
    ],
)
def test_dtype_and_out_widen_the_result_but_never_narrow_it(narrow, wide):
    rng = np.random.default_rng(2)
    data, ids = random_values(rng, (100, 3), narrow), rng.integers(0, 4, 100)
    expected = references.segment_sum(data, ids, 4, wide)
    assert_same_bits(segbin.segment_sum(data, ids, 4, dtype=wide), expected)
    assert_same_bits(segbin.segment_sum(data, ids, 4, out=np.empty((4, 3), wide)), expected)
    with pytest.raises(TypeError, match=r"segment_sum: .*dtype"):
        segbin.segment_sum(data.astype(wide), ids, 4, dtype=narrow)


@pytest.mark.parametrize("dtype", ["float64", "f8", float, np.float64, np.dtype("float64")])
def test_dtype_may_be_spelt_as_for_numpy(dtype):
    assert segbin.segment_sum(DATA, [0, 0, 0], 1, dtype=dtype).dtype == np.float64


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_every_16_bit_value_survives(dtype):
    values = np.arange(2**16, dtype=np.uint16).view(dtype)
    sums = segbin.segment_sum(values, np.arange(2**16), 2**16)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(sums.astype(np.float32), values.astype(np.float32))


@pytest.mark.parametrize(("dtype", "total"), [(np.float16, 5000), (bfloat16, 4992)])
@pytest.mark.parametrize("shape", [(5000,), (5000, 2)])
@pytest.mark.parametrize("id_dtype", [np.int32, np.int64])
def test_16_bit_sums_do_not_stall(dtype, total, shape, id_dtype):
    sums = segbin.segment_sum(np.ones(shape, dtype), np.zeros(5000, id_dtype), 1)
    assert_same_bits(sums, np.full((1, *shape[1:]), total, dtype))


def test_precise_rounds_to_bfloat16_once():
    data = np.array([1, 2**-8, 2**-30], bfloat16)
    assert float(segbin.segment_sum(data, [0, 0, 0], 1, precise=True)[0]) == 1.0078125


@pytest.mark.parametrize(("precise", "total"), [(False, 100958.34), (True, 100000.0)])
def test_a_million_tenths(precise, total):
    data, ids = np.full(10**6, 0.1, np.float32), np.zeros(10**6, np.int32)
    assert segbin.segment_sum(data, ids, 1, precise=precise)[0] == np.float32(total)


def test_nan_and_infinity_stay_in_their_segments():
    sums = segbin.segment_sum([np.nan, 1, np.inf, 1, np.inf, -np.inf, 5], [0, 0, 1, 1, 2, 2, 3], 4)
    np.testing.assert_array_equal(sums, [np.nan, np.inf, np.nan, 5])


@pytest.mark.parametrize("dtype", ID_DTYPES)
def test_ids_may_have_any_integer_dtype(dtype):
    assert segbin.segment_sum(DATA, np.array([1, 0, 1], dtype), 2).tolist() == [2, 5]


@pytest.mark.parametrize(
    ("bad", "dtype"),
    [(-1, np.int8), (3, np.int32), (2**32, np.int64), (-(2**63), np.int64), (2**64 - 1, np.uint64)],
)
def test_an_id_out_of_range_is_named_or_dropped_but_never_wrapped(bad, dtype):
    ids = np.array([0, bad, 1], dtype)
    with pytest.raises(ValueError, match=rf"segment_sum: segment_ids\[1\].* {bad}\b"):
        segbin.segment_sum(DATA, ids, 3)
    assert segbin.segment_sum(DATA, ids, 3, out_of_range="drop").tolist() == [1, 4, 0]


@pytest.mark.parametrize(("shape", "num_segments"), [((0,), 3), ((0, 2), 0), ((0, 0), 2)])
def test_no_rows_give_zeros(shape, num_segments):
    sums = segbin.segment_sum(np.empty(shape, np.float32), [], num_segments)
    assert_same_bits(sums, np.zeros((num_segments, *shape[1:]), np.float32))


@pytest.mark.parametrize("num_segments", [np.int8(2), np.uint64(2), np.array(2)])
def test_num_segments_may_be_any_integer(num_segments):
    assert segbin.segment_sum(DATA, [1, 0, 1], num_segments).tolist() == [2, 5]


def test_rank_may_be_16_and_no_more():
    assert segbin.segment_sum(np.ones((2, *[1] * 15)), [0, 0], 1).shape == (1,) * 16
    with pytest.raises(ValueError, match="data must have at most 16 axes, got 17"):
        segbin.segment_sum(np.ones((2, *[1] * 16)), [0, 0], 1)


@pytest.mark.parametrize(
    ("error", "argument", "value"),
    [
        (TypeError, "data", np.ones(3, np.complex64)),
        (ValueError, "data", np.float32(1)),
        (TypeError, "segment_ids", [0.0, 1.0, 1.0]),
        (ValueError, "segment_ids", [0, 1]),
        (ValueError, "segment_ids", [[0, 1, 1]]),
        (ValueError, "num_segments", -1),
        (TypeError, "num_segments", 2.0),
        (TypeError, "num_segments", True),
        (MemoryError, "num_segments", 2**70),
        (TypeError, "dtype", np.int64),
        (TypeError, "dtype", "no such dtype"),
        (TypeError, "precise", "no"),
        (ValueError, "out_of_range", "clip"),
    ],
)
def test_a_bad_argument_is_named(error, argument, value):
    arguments = {"data": DATA, "segment_ids": [0, 1, 1], "num_segments": 2, argument: value}
    with pytest.raises(error, match=rf"^segment_sum: .*{argument}"):
        segbin.segment_sum(**arguments)


@pytest.mark.parametrize("num_segments", [2**50, 2**62])
def test_a_result_too_large_is_a_memory_error(num_segments):
    with pytest.raises(MemoryError, match="segment_sum"):
        segbin.segment_sum(DATA, [0, 1, 1], num_segments)


def test_it_also_has_the_name_that_cann_uses():
    assert segbin.unsorted_segment_sum(DATA, [1, 0, 1], num_segments=2).tolist() == [2, 5]
