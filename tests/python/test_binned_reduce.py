import numpy as np
import pytest
from hypothesis import given, settings

import segbin
from support import assert_same_bits, generators, layouts


def plain_ids(x, edges):
    ids = np.sum(x[:, None] >= edges[:-1], axis=1) - 1
    return np.where(x <= edges[-1], ids, -1)


@pytest.mark.parametrize("name", segbin._core.REDUCTIONS)
@settings(max_examples=5)
@given(generators, layouts)
def test_it_has_the_bits_of_segment_reduce_over_the_bins(name, rng, layout):
    x, values = rng.standard_normal((200, 2)).round(1), rng.standard_normal((3, 200), np.float32)
    options = {"axis": 1, "mask": values > -1, "q": [0.2, 0.7] if name == "quantile" else None}
    result, edges = segbin.binned_reduce(layout(x), values, name, (4, [-1, 0, 0.5]), **options)
    rows, columns = (plain_ids(x[:, i], edges[i]) for i in (0, 1))
    ids = np.where(columns < 0, -1, rows * 2 + columns)
    expected = segbin.segment_reduce(values, ids, 8, name, out_of_range="drop", **options)
    assert_same_bits(result, expected.reshape(*expected.shape[:-1], 4, 2))


@pytest.mark.parametrize(
    ("x", "bins", "ends"),
    [
        (np.arange(100, dtype=np.float32) / 7, 9, None),
        (np.arange(100) ** 2, "auto", None),
        (2**60 + np.arange(0, 9000, 90), 3, (2**60 + 91, 2**60 + 8000)),
    ],
)
def test_one_coordinate_has_the_bins_of_a_histogram(x, bins, ends):
    (count, total), edges = segbin.binned_reduce(x, np.ones(100, int), ("count", "sum"), bins, ends)
    for ours, theirs in zip((count, edges), np.histogram(x, bins, ends), strict=True):
        assert_same_bits(ours, theirs)
    assert_same_bits(total, count)


def test_it_skips_masked_values_and_writes_to_out():
    values, out = np.ma.masked_equal([1, 9, 4, 6], 9), np.empty((2, 1))
    result, edges = segbin.binned_reduce(
        [[0, 0, 1, 1], [5] * 4], values, bins=(2, 1), skip_nan=True, out=out
    )
    assert result is out
    assert out.tolist() == [[1], [5]]
    assert [each.tolist() for each in edges] == [[0, 0.5, 1], [4.5, 5.5]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: segbin.binned_reduce([1, 2], [1, 2, 3]),
            ValueError,
            "binned_reduce: x must have shape",
        ),
        (lambda: segbin.binned_reduce([1, 2], [1j, 2]), TypeError, "binned_reduce: values must"),
        (lambda: segbin.binned_reduce([1j, 2], [1, 2]), TypeError, "binned_reduce: x "),
        (lambda: segbin.binned_reduce([1, 2], [1, 2], ()), ValueError, "reduce must hold a name"),
        (lambda: segbin.binned_reduce([1, np.inf], [1, 2]), ValueError, "is not finite"),
        (
            lambda: segbin.bin_ids([1], [0, 2, 1]),
            ValueError,
            r"bin_ids: edges\[2\] must not be below",
        ),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
