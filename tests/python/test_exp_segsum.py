import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import references
import segbin
import support
from support import FLOATS, bfloat16


def assert_accurate(actual, exact):
    """Within one unit in the last place for 16 bits, and CANN's standard for float32."""
    assert actual.shape == exact.shape
    limits = ml_dtypes.finfo(actual.dtype)
    relative = {2: float(limits.eps), 4: 2.0**-13, 8: 1e-12}[actual.itemsize]
    least = limits.smallest_subnormal if actual.dtype == np.float16 else limits.tiny
    np.testing.assert_allclose(actual.astype(np.float64), exact, rtol=relative, atol=float(least))


@st.composite
def decays(draw):
    shape = (*draw(support.leading_shapes), draw(st.integers(0, 70) | st.just(257)))
    rng = draw(support.generators)
    x = -rng.exponential(draw(st.sampled_from([0.01, 1, 30])), shape)
    x[rng.random(shape) < draw(st.sampled_from([0, 0.1]))] = -np.inf
    return x.astype(draw(st.sampled_from(FLOATS)))


@given(decays(), support.layouts)
def test_matches_a_float64_reference(x, layout):
    y = segbin.exp_segsum(layout(x))
    assert y.dtype == x.dtype
    assert_accurate(y, references.exp_segsum(x))


@given(decays(), support.generators, support.layouts, support.layouts)
def test_backward_matches_a_float64_reference(x, rng, grad_layout, y_layout):
    y = references.exp_segsum(x).astype(x.dtype)
    grad = rng.uniform(0.5, 1, y.shape).astype(x.dtype)
    dx = segbin.exp_segsum_backward(grad_layout(grad), y_layout(y))
    assert dx.dtype == x.dtype
    assert_accurate(dx, references.exp_segsum_backward(grad, y))


def test_long_sums_do_not_drift():
    x = np.full(4096, 0.02, np.float32)
    assert_accurate(segbin.exp_segsum(x)[:, 0], np.exp(np.arange(4096) * np.float64(x[0])))


def test_a_huge_decay_does_not_swallow_later_ones():
    last_row = segbin.exp_segsum(np.float32([0, -1e8, -0.5, -0.25]))[-1]
    np.testing.assert_allclose(last_row, [0, 0.472367, 0.778801, 1], rtol=2e-6)


def test_minus_infinity_separates_sequences():
    y = segbin.exp_segsum(np.float32([-0.5, -0.5, -np.inf, -0.25]))
    np.testing.assert_allclose(y[-1], [0, 0, 0.778801, 1], rtol=2e-6)
    dx = segbin.exp_segsum_backward(np.ones_like(y), y)
    np.testing.assert_allclose(dx, [0, 0.606531, 0, 0.778801], rtol=2e-6)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "values",
    [
        pytest.param([np.nan, -1, -1], id="the first value is unused"),
        pytest.param([0, -1, np.nan, -1, -1], id="NaN stays in its sums"),
        pytest.param([0, 1000, -1000, -1], id="overflow and back"),
        pytest.param([0, -1000, 1000, -1], id="underflow and back"),
        pytest.param([0, -12, -3], id="float16 subnormals"),
    ],
)
def test_extreme_values(values, dtype):
    x = np.array(values, dtype)
    assert_accurate(segbin.exp_segsum(x), references.exp_segsum(x))


def test_a_list_of_integers_is_taken_as_floats():
    assert segbin.exp_segsum([0, 0]).tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("error", "x"), [(TypeError, np.ones(2, int)), (ValueError, np.float32(1))]
)
def test_a_bad_argument_is_named(error, x):
    with pytest.raises(error, match=r"^exp_segsum: x"):
        segbin.exp_segsum(x)


def test_a_result_too_large_is_a_memory_error():
    with pytest.raises(MemoryError, match="exp_segsum"):
        segbin.exp_segsum(np.broadcast_to(np.float32(0), 2**26))


@pytest.mark.parametrize(
    ("error", "grad", "y"),
    [
        (TypeError, np.ones((2, 2), bfloat16), np.ones((2, 2))),
        (ValueError, np.ones((3, 3)), np.ones((2, 2))),
        (ValueError, np.ones((2, 3)), np.ones((2, 3))),
        (ValueError, np.ones(2), np.ones(2)),
    ],
)
def test_backward_needs_square_matrices_that_agree(error, grad, y):
    with pytest.raises(error, match=r"^exp_segsum_backward: "):
        segbin.exp_segsum_backward(grad, y)
