import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import references
import segbin
import support
from support import FLOATS, ID_DTYPES, assert_same_bits, random_ids, random_values


@st.composite
def id_arrays(draw):
    shape = (*draw(support.leading_shapes), draw(support.lengths))
    bins = draw(st.integers(1, 300) | st.just(70_000))
    dtype, distribution = draw(st.sampled_from(ID_DTYPES)), draw(support.id_distributions)
    return draw(support.layouts)(
        random_ids(draw(support.generators), shape, bins, dtype, distribution)
    )


def bins_for(x):
    return int(x.max()) + 1 if x.size else 0


@given(id_arrays(), st.integers(0, 400))
def test_counts_along_the_last_axis(x, minlength):
    expected = references.bincount(x, max(bins_for(x), minlength))
    assert_same_bits(segbin.bincount(x, minlength=minlength), expected)


@given(id_arrays(), st.sampled_from([*FLOATS, *ID_DTYPES]), support.generators, support.layouts)
def test_sums_weights_under_a_mask(x, dtype, rng, layout):
    if dtype in FLOATS:
        # Sums of these are exact in float32, so the reference too rounds only once.
        weights = (rng.integers(-64, 64, x.shape) / 8).astype(dtype)
    else:
        weights = random_values(rng, x.shape, dtype)
        if weights.itemsize == 8:
            weights //= 2**14  # Their sums must fit int64.
    mask = rng.integers(0, 3, x.shape, np.uint8)
    length = bins_for(x) // 2
    actual = segbin.bincount(
        x, layout(weights), length=length, mask=layout(mask), out_of_range="drop"
    )
    expected = references.bincount(x, length, weights, mask)
    assert_same_bits(actual, expected.astype(dtype if dtype in FLOATS else np.int64))


def test_rows_are_counted_apart():
    assert segbin.bincount([[0, 2, 2], [1, 1, 1]]).tolist() == [[1, 0, 2], [0, 3, 0]]


def test_counts_go_beyond_float32():
    x = np.broadcast_to(np.int32(0), 2**24 + 5)
    assert segbin.bincount(x).tolist() == [16777221]
    assert segbin.dense_bincount(x, 1).tolist() == [16777220]


def test_float_weights_are_summed_in_float64():
    x, weights = np.zeros(10**6, np.int32), np.full(10**6, 0.1, np.float32)
    assert segbin.bincount(x, weights).tolist() == [100000]
    assert segbin.dense_bincount(x, 1, weights).tolist() == [100000]


def test_integer_weights_are_exact():
    assert segbin.bincount([0, 0], [2**60, 1]).tolist() == [2**60 + 1]


def test_no_ids_keep_the_dtype_of_the_weights():
    assert_same_bits(segbin.bincount([], np.empty(0, np.float32), 3), np.zeros(3, np.float32))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_dtype_chooses_the_result(dtype):
    assert_same_bits(segbin.bincount([1, 1], dtype=dtype), np.array([0, 2], dtype))


def test_out_gives_the_length_and_dtype():
    assert_same_bits(segbin.bincount([1], out=np.ones(3, np.int32)), np.array([0, 1, 0], np.int32))


def test_a_count_that_does_not_fit_leaves_out_as_it_was():
    out = np.array([0, 2**31 - 1], np.int32)
    with pytest.raises(ValueError, match=r"bincount: .*int32"):
        segbin.bincount([0, 1], out=out, accumulate=True)
    assert out.tolist() == [0, 2**31 - 1]


def test_masked_ids_are_not_checked_and_add_no_bins():
    assert segbin.bincount([1, -7, 2**50], mask=[True, False, False]).tolist() == [0, 1]


@pytest.mark.parametrize("huge", [2**50, 2**63 - 1])
def test_a_huge_id_is_a_memory_error_that_points_to_length(huge):
    with pytest.raises(MemoryError, match=r"bincount: .*length"):
        segbin.bincount([1, huge])


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({}, "not be negative"),
        ({"minlength": 5}, "not be negative"),
        ({"length": 5}, r"be in \[0, 5\)"),
        ({"out": np.zeros((2, 5), int)}, "not be negative"),
    ],
)
def test_a_negative_id_is_named_with_a_range_only_if_length_is_given(options, rule):
    with pytest.raises(ValueError, match=rf"^bincount: x\[1, 0\] must {rule}, got -3$"):
        segbin.bincount([[0, 1], [-3, -4]], **options)


def test_a_negative_id_may_be_dropped():
    assert segbin.bincount([-3, 1], out_of_range="drop").tolist() == [0, 1]


@pytest.mark.parametrize(
    ("error", "argument", "options"),
    [
        (TypeError, "x", {"x": [0.0, 1.0]}),
        (ValueError, "x", {"x": np.int64(1)}),
        (ValueError, "x", {"length": 1}),
        (ValueError, "weights", {"weights": [1.0]}),
        (ValueError, "minlength", {"minlength": -1}),
        (ValueError, "minlength", {"minlength": 3, "length": 2}),
        (ValueError, "length", {"length": -1}),
        (TypeError, "mask", {"mask": np.ones(2, np.int32)}),
        (ValueError, "mask", {"mask": [True]}),
        (TypeError, "dtype", {"dtype": np.uint8}),
        (TypeError, "dtype", {"dtype": np.int64, "weights": [0.5, 0.5]}),
    ],
)
def test_a_bad_argument_is_named(error, argument, options):
    with pytest.raises(error, match=rf"^bincount: .*{argument}"):
        segbin.bincount(**{"x": [0, 1]} | options)


class TestDenseBincount:
    @given(
        shape=st.tuples(support.lengths) | st.tuples(st.integers(0, 9), st.integers(0, 70)),
        size=st.integers(0, 40),
        dtype=st.sampled_from([np.int32, np.int64]),
        weighted=st.booleans(),
        binary_output=st.booleans(),
        rng=support.generators,
        layout=support.layouts,
    )
    def test_follows_cann(self, shape, size, dtype, weighted, binary_output, rng, layout):
        values = rng.integers(-size - 3, size + 3, shape, dtype)
        weights = (rng.integers(-64, 64, shape[::-1]) / 8).astype(np.float32) if weighted else None
        actual = segbin.dense_bincount(
            layout(values), size, layout(weights) if weighted else None, binary_output=binary_output
        )
        assert_same_bits(actual, references.dense_bincount(values, size, weights, binary_output))

    def test_a_negative_value_counts_in_the_row_before(self):
        counts = segbin.dense_bincount([[0, 1, 1], [2, -1, 0]], 4)
        assert counts.tolist() == [[1, 2, 0, 1], [1, 0, 1, 0]]

    def test_binary_output_does_not_read_the_weights(self):
        occurs = segbin.dense_bincount([1, 1, 3], 4, [2.5, 4, 0], binary_output=True)
        assert occurs.tolist() == [0, 1, 0, 1]

    @pytest.mark.parametrize("weights", [[], np.empty((0, 3), np.float32)])
    def test_empty_weights_mean_count(self, weights):
        assert segbin.dense_bincount([1, 1], 2, weights).tolist() == [0, 2]

    @pytest.mark.parametrize("size", [np.int32(2), np.array(2, np.int32), np.int32([2]), [2]])
    def test_size_may_be_an_array(self, size):
        assert segbin.dense_bincount(np.int32([1, 1]), size).tolist() == [0, 2]

    @pytest.mark.parametrize(
        ("error", "argument", "value"),
        [
            (TypeError, "input", np.int16([0, 1])),
            (ValueError, "input", [[[0, 1]]]),
            (ValueError, "size", -1),
            (TypeError, "size", 2.0),
            (TypeError, "size", np.int32([2])),
            (ValueError, "size", [2, 2]),
            (ValueError, "size", [[2]]),
            (TypeError, "weights", np.ones(2, np.float64)),
            (ValueError, "weights", [1.0]),
            (ValueError, "weights", [[[1.0, 1.0]]]),
        ],
    )
    def test_a_bad_argument_is_named(self, error, argument, value):
        with pytest.raises(error, match=rf"^dense_bincount: .*{argument}"):
            segbin.dense_bincount(**{"input": [0, 1], "size": 2, argument: value})

    def test_a_result_that_cannot_be_indexed_is_refused(self):
        with pytest.raises(MemoryError, match="dense_bincount"):
            segbin.dense_bincount([[0], [1]], 2**61)


class TestConfusionMatrix:
    @given(
        id_arrays(), st.sampled_from(ID_DTYPES), st.none() | st.integers(-1, 3), support.generators
    )
    def test_counts_pairs(self, ids, dtype, ignore, rng):
        target = (ids % 21).astype(ids.dtype)
        prediction = random_ids(rng, target.shape, 21, dtype)
        expected = references.confusion_matrix(target, prediction, 21, ignore)
        assert_same_bits(segbin.confusion_matrix(target, prediction, 21, ignore=ignore), expected)

    @pytest.mark.parametrize("ignore", [-100, 255])
    def test_ignored_pairs_are_not_checked(self, ignore):
        counts = segbin.confusion_matrix([1, ignore], [0, 99], 2, ignore=ignore)
        assert counts.tolist() == [[0, 0], [1, 0]]

    @pytest.mark.parametrize(
        ("error", "argument", "value"),
        [
            (ValueError, "target", [0, 2]),
            (TypeError, "target", [0.0, 1.0]),
            (ValueError, "prediction", [0, -1]),
            (ValueError, "prediction", [0]),
            (ValueError, "num_classes", -1),
            (TypeError, "ignore", 1.5),
        ],
    )
    def test_a_bad_argument_is_named(self, error, argument, value):
        arguments = {"target": [0, 1], "prediction": [1, 1], "num_classes": 2, argument: value}
        with pytest.raises(error, match=rf"^confusion_matrix: .*{argument}"):
            segbin.confusion_matrix(**arguments)


def test_a_confusion_matrix_may_drop_void_classes():
    counts = segbin.confusion_matrix([0, 1, 1, -1], [0, 255, 1, 0], 2, out_of_range="drop")
    assert counts.tolist() == [[1, 0], [0, 1]]
