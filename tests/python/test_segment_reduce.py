"""Every reduction, along any axes and with every kind of ids."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import references
import segbin
import support
from references import assert_reduction
from segbin._core import REDUCTIONS
from support import FLOATS, assert_same_bits, bfloat16, quarters

every_reduction = pytest.mark.parametrize("reduce", REDUCTIONS)
COUNT = 4
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


@st.composite
def problems(draw, dtypes=(*FLOATS, *INTEGERS, np.bool_)):
    """Data with many ties, ids of either kind of which some are to be dropped, and an `axis`."""
    rng = draw(support.generators)
    shape = draw(st.lists(st.sampled_from([0, 1, 2, 3, 3, 5, 5]), min_size=1, max_size=4))
    axes = draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    if draw(st.booleans()):
        ids_shape = [shape[axis] for axis in sorted(axes)]
    else:
        ids_shape = [draw(st.sampled_from([size, size, 1])) for size in shape]
    axis = tuple(each - len(shape) * draw(st.booleans()) for each in axes)
    if draw(st.booleans()) and len(axes) in (1, len(shape)):
        axis = axis[0] if len(axes) == 1 else None
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    data = rng.integers(0 if dtype.kind == "u" else -3, 4, shape).astype(dtype)
    ids = rng.integers(-1, COUNT + 1, ids_shape, draw(st.sampled_from([np.int8, np.int64])))
    return draw(support.layouts)(data), draw(support.layouts)(ids), axis


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


def q_for(reduce):
    return {"q": 0.3} if reduce == "quantile" else {}


def assert_equal(actual, expected, reduce=None):
    assert actual.flags.c_contiguous
    assert_reduction(actual, expected, reduce)


@every_reduction
@settings(max_examples=60)
@given(problems(), st.none() | st.just(1), st.booleans(), st.booleans(), support.generators)
def test_a_reduction_equals_the_reference(reduce, problem, fill, skip_nan, is_masked, rng):
    data, ids, axis = problem
    options = {"axis": axis, "fill": fill, "skip_nan": skip_nan} | q_for(reduce)
    if skip_nan and data.dtype.kind == "f":
        data = np.where(rng.random(data.shape) < 0.3, np.nan, data).astype(data.dtype)
    if is_masked:
        options["mask"] = rng.random(data.shape[rng.integers(data.ndim + 1) :]) < 0.7
    result = segbin.segment_reduce(data, ids, COUNT, reduce, out_of_range="drop", **options)
    expected = references.segment_reduce(native(data), ids, COUNT, reduce, **options)
    assert_equal(result, expected, reduce)


@given(problems(), st.sampled_from(["sum", "mean", "max", "min"]))
def test_a_named_function_is_the_reduction_with_a_fill_of_zero(problem, name):
    data, ids, axis = problem
    result = getattr(segbin, f"segment_{name}")(data, ids, COUNT, axis=axis, out_of_range="drop")
    assert_equal(result, references.segment_reduce(native(data), ids, COUNT, name, axis, fill=0))


@given(problems(), st.sampled_from(["max", "min"]))
def test_an_index_is_the_position_of_the_extreme(problem, name):
    data, ids, axis = problem
    function = getattr(segbin, f"segment_{name}")
    _, index = function(data, ids, COUNT, axis=axis, return_index=True, out_of_range="drop")
    assert_equal(index, references.segment_reduce(native(data), ids, COUNT, f"arg{name}", axis))


def spread(values, data, ids, axis):
    """Gives each element of `data` the entry of `values` for its segment, or zero."""
    result = np.zeros(data.size)
    numbers = np.arange(data.size).reshape(data.shape)
    for index, members, _ in references.segment_members(numbers, ids, COUNT, axis)[1]:
        result[members] = values[index]
    return result.reshape(data.shape)


@given(problems([np.float64]), support.generators)
def test_a_softmax_and_its_gradient_equal_the_reference(problem, rng):
    data, ids, axis = problem

    def totals(values):
        return spread(references.segment_reduce(values, ids, COUNT, "sum", axis), data, ids, axis)

    options = {"axis": axis, "out_of_range": "drop"}
    sums = totals(np.exp(data))
    expected = np.divide(np.exp(data), sums, out=np.zeros(data.shape), where=sums > 0)
    y = segbin.segment_softmax(data, ids, COUNT, **options)
    np.testing.assert_allclose(y, expected, rtol=1e-12)
    grad = quarters(rng, data.shape, np.float64)
    actual = segbin.segment_softmax_backward(grad, y, ids, COUNT, **options)
    np.testing.assert_allclose(actual, y * (grad - totals(grad * y)), rtol=1e-12, atol=1e-12)


@given(problems([np.float64]), support.generators)
def test_the_gradient_of_a_sum_spreads_each_segment_to_its_elements(problem, rng):
    data, ids, axis = problem
    grad = quarters(rng, references.segment_members(data, ids, COUNT, axis)[0], np.float64)
    options = {"axis": axis, "shape": data.shape, "out_of_range": "drop"}
    assert_equal(
        segbin.segment_reduce_backward(grad, ids, **options), spread(grad, data, ids, axis)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("batches", [1, 3])
@pytest.mark.parametrize("least_id", [0, -1])
def test_a_gradient_along_a_long_last_axis(least_id, batches, reduce, dtype):
    rng = np.random.default_rng(0)
    grad = quarters(rng, (3, 19, 50), dtype)
    ids = rng.integers(least_id, 50, (batches, 1, 2100))
    counts = (ids[..., None] == np.arange(50)).sum(-2).astype(dtype)
    shares = grad / counts if reduce == "mean" else grad
    expected = np.where(ids < 0, dtype(0), np.take_along_axis(shares, ids, -1))
    keys = [(ids, 50)]
    if batches == 1:
        keys.append((segbin.Segments(ids[0, 0], 50, out_of_range="drop"),))
    for given_keys in keys:
        for layout in support.LAYOUTS.values():
            options = {"axis": -1, "reduce": reduce, "out_of_range": "drop"}
            out = layout(np.ones_like(expected))
            segbin.segment_reduce_backward(grad, *given_keys, out=out, **options)
            assert_same_bits(out.astype(dtype), expected)
            options["shape"] = expected.shape
            result = segbin.segment_reduce_backward(layout(grad), *given_keys, **options)
            assert_same_bits(result, expected)


@given(problems([np.float64]))
def test_bincount_counts_along_any_axes_and_puts_the_bins_last(problem):
    weights, ids, axis = problem
    x = (weights + ids.size).astype(np.int64) % COUNT
    first = min(np.arange(x.ndim)[... if axis is None else np.atleast_1d(axis)])
    for addends, reduce in (None, "count"), (weights, "sum"):
        expected = references.segment_reduce(native(weights), x, COUNT, reduce, axis)
        assert_equal(
            segbin.bincount(x, addends, axis=axis, length=COUNT), np.moveaxis(expected, first, -1)
        )


@every_reduction
@pytest.mark.parametrize(("axis", "ids_shape"), [(0, (4,)), (-1, (6,)), ((0, 2), (4, 6))])
def test_segments_stand_in_for_shared_ids(reduce, axis, ids_shape):
    rng = np.random.default_rng(0)
    data, ids = rng.standard_normal((4, 3, 6)), rng.integers(-1, COUNT, ids_shape)
    segments = segbin.Segments(ids, COUNT, out_of_range="drop")
    options = {"reduce": reduce, "axis": axis} | q_for(reduce)
    expected = segbin.segment_reduce(data, ids, COUNT, out_of_range="drop", **options)
    assert_equal(segbin.segment_reduce(data, segments, **options), expected)


@every_reduction
@pytest.mark.parametrize("axis", [0, 1])
def test_offsets_drop_the_rows_that_they_leave_out(reduce, axis):
    data = quarters(np.random.default_rng(0), (8, 8), np.float32)
    segments, ids = (
        segbin.Segments.from_offsets([1, 4, 4, 6]),
        np.array([-1, 0, 0, 0, 2, 2, -1, -1]),
    )
    options = {"reduce": reduce, "axis": axis} | q_for(reduce)
    expected = references.segment_reduce(data, ids, 3, **options)
    assert_equal(segbin.segment_reduce(data, segments, **options), expected, reduce)


def test_a_tuple_of_names_gives_a_tuple_of_results():
    data, ids = [1.0, 2.0, 4.0], [2, 0, 2]
    results = segbin.segment_reduce(data, ids, reduce=REDUCTIONS, q=0.3)
    assert type(results) is tuple
    for name, result in zip(REDUCTIONS, results, strict=True):
        assert_equal(result, segbin.segment_reduce(data, ids, reduce=name, **q_for(name)))


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "reduce"])
def test_the_number_of_segments_follows_out_or_else_the_largest_id(name):
    function = getattr(segbin, f"segment_{name}")
    assert function([1.0, 2.0], [2, 0]).tolist() == [2, 0, 1]
    assert function([1.0, 2.0], [2, 0], out=np.ones(4)).tolist() == [2, 0, 1, 0]
    assert function([1.0, 2.0], [-1, -1], out_of_range="drop").shape == (0,)
    assert function(np.empty((0, 3)), []).shape == (0, 3)
    with pytest.raises(ValueError, match=rf"^segment_{name}: segment_ids\[1\] .*-1"):
        function([1.0, 2.0], [2, -1])


def test_an_index_has_as_many_segments_as_out():
    _, index = segbin.segment_max([1.0, 2.0], [1, 1], return_index=True, out=np.empty(3))
    assert index.tolist() == [-1, 1, -1]


def test_a_softmax_infers_the_number_of_segments():
    y = segbin.segment_softmax([0.0, 0.0, 0.0], [5, 0, 5])
    assert y.tolist() == [0.5, 1, 0.5]
    assert segbin.segment_softmax_backward([4.0, 0.0, 0.0], y, [5, 0, 5]).tolist() == [1, 0, -1]
    with pytest.raises(TypeError, match=r"^segment_softmax: segment_ids"):
        segbin.segment_softmax([0.0], [0.5])


def test_the_mean_is_accurate():
    data = np.full(4_000_000, 288.15, np.float32)
    assert_same_bits(segbin.segment_mean(data, np.zeros(len(data), np.uint8), 1), data[:1])


def test_the_mean_is_rounded_once_to_its_dtype():
    data, ids = np.array([3, 3 * 2.0**-8, 3 * 2.0**-30], bfloat16), [0, 0, 0]
    assert segbin.segment_mean(data, ids).tolist() == [1 + 2.0**-7]
    wide = segbin.segment_mean(data, ids, dtype=np.float64)
    assert_same_bits(wide, np.float64([1 + 2.0**-8 + 2.0**-30]))


@pytest.mark.parametrize(
    ("error", "argument", "options"),
    [
        (ValueError, "axis", {"axis": 2}),
        (ValueError, "axis", {"axis": (0, -2)}),
        (TypeError, "axis", {"axis": 1.0}),
        (TypeError, "axis", {"axis": (0, True)}),
        (ValueError, "segment_ids", {"axis": 1}),
        (ValueError, "segment_ids", {"segment_ids": [[0, 0]] * 2}),
        (ValueError, "reduce", {"reduce": "add"}),
        (ValueError, "reduce", {"reduce": ()}),
        (ValueError, "reduce", {"reduce": ("sum", None)}),
        (ValueError, "out", {"reduce": ("sum", "max"), "out": np.empty((1, 3))}),
        (ValueError, "fill", {"reduce": "argmax", "fill": 0.5}),
        (ValueError, "q", {"reduce": "quantile"}),
        (ValueError, "q", {"reduce": ("median", "mean"), "q": 0.9}),
        (ValueError, "q", {"reduce": "quantile", "q": [0.5, 50]}),
        (TypeError, "q", {"reduce": "quantile", "q": [[0.5]]}),
        (ValueError, "ddof", {"reduce": "var", "ddof": -1}),
        (ValueError, "mask", {"mask": [True, False]}),
        (TypeError, "mask", {"mask": np.ones(3)}),
        (TypeError, "skip_nan", {"skip_nan": "yes"}),
    ],
)
def test_a_bad_argument_is_named(error, argument, options):
    with pytest.raises(error, match=rf"^segment_reduce: {argument} ") as caught:
        segbin.segment_reduce(**{"data": np.ones((2, 3)), "segment_ids": [0, 0]} | options)
    assert caught.value.argument == argument
