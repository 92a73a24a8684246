import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segbin
import support
from support import FLOATS, bfloat16


@given(
    st.sampled_from(FLOATS), st.sampled_from([1e-6, 1e-3, 0.1]), support.generators, support.layouts
)
def test_measures_relative_error(dtype, noise, rng, layout):
    golden = rng.standard_normal((7, 33))
    actual = (golden * rng.normal(1, noise, golden.shape)).astype(dtype)
    errors = abs(actual.astype(np.float64) - golden) / (abs(golden) + 1e-7)
    result = segbin.compare(layout(actual), golden)
    assert (result.mere, result.mare) == pytest.approx((errors.mean(), errors.max()), rel=1e-12)
    assert result.worst_index == np.unravel_index(errors.argmax(), errors.shape)
    assert result.passed == (
        errors.mean() < result.threshold and errors.max() < 10 * result.threshold
    )
    assert bool(result) is result.passed


@pytest.mark.parametrize(
    ("dtype", "exponent"),
    [
        (np.float16, -10),
        (bfloat16, -7),
        (np.float32, -13),
        (np.float64, -13),
        (ml_dtypes.float8_e4m3fn, -3),
        (ml_dtypes.float8_e5m2, -2),
    ],
)
def test_the_threshold_follows_actual_unless_dtype_is_given(dtype, exponent):
    assert segbin.compare(np.ones(2, dtype), [1.0, 1.0]) == segbin.Comparison(
        0, 0, 2.0**exponent, True, (0,)
    )
    assert segbin.compare([1.0], [1.0], dtype=dtype).threshold == 2.0**exponent


def test_hifloat32_is_known_by_name():
    assert segbin.compare([1.0], [1.0], dtype="hifloat32").threshold == 2.0**-11


def test_one_outlier_fails_although_the_mean_is_small():
    actual = np.ones(1000, np.float32)
    actual[5] += 11 * 2.0**-13
    result = segbin.compare(actual, np.ones(1000))
    assert result.mere < result.threshold
    assert not result.passed


def test_integers_must_be_equal():
    assert segbin.compare([2**62], [2**62]).passed
    assert not segbin.compare([2**62], [2**62 + 1]).passed


def test_nan_and_infinities_match_only_themselves():
    values = [np.nan, np.inf, -np.inf, 1.0]
    passed = [[segbin.compare([a], [b]).passed for a in values] for b in values]
    assert passed == np.eye(4, dtype=bool).tolist()


def test_empty_arrays_pass():
    result = segbin.compare([], [])
    assert (result.passed, result.worst_index) == (True, None)


def test_shapes_must_be_equal():
    with pytest.raises(ValueError, match=r"^compare: .*shape"):
        segbin.compare([1.0, 1.0], [[1.0, 1.0]])


def test_dtype_must_have_a_threshold():
    with pytest.raises(TypeError, match=r"^compare: dtype"):
        segbin.compare([1.0], [1.0], dtype=np.int32)
