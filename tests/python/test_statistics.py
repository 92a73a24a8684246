"""Statistics of data with missing values, against the libraries that people have used for them."""

import runpy
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy import ndimage

import segbin
from support import ROOT, assert_same_bits

LARGE = 2**60 + 1  # Which no float holds.


@pytest.mark.parametrize(
    "name", ["sum", "prod", "count", "mean", "var", "std", "min", "max", "first", "last", "median"]
)
def test_pandas_gives_the_same(name):
    rng = np.random.default_rng(0)
    ids, values = rng.integers(0, 40, 300), rng.standard_normal(300)
    values[(rng.random(300) < 0.3) | (ids == 7)] = np.nan
    expected = getattr(pd.Series(values).groupby(ids), name)()
    actual = segbin.segment_reduce(values, ids, reduce=name, skip_nan=True, ddof=1)
    np.testing.assert_allclose(actual, expected, rtol=1e-13)


def test_pandas_gives_the_same_quantiles():
    rng = np.random.default_rng(0)
    ids, values, q = rng.integers(0, 9, 300), rng.integers(0, 99, 300, np.uint8), [0, 0.1, 0.95, 1]
    expected = pd.Series(values).groupby(ids).quantile(q).unstack().T
    np.testing.assert_allclose(segbin.segment_reduce(values, ids, 9, "quantile", q=q), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_ndimage_gives_the_same(dtype):
    image = (np.random.default_rng(0).random((60, 70)) * 255).astype(dtype)
    labels, count = ndimage.label(ndimage.gaussian_filter(image.astype(float), 1.5) > 130)
    theirs = {
        "sum": ndimage.sum_labels,
        "mean": ndimage.mean,
        "var": ndimage.variance,
        "std": ndimage.standard_deviation,
        "min": ndimage.minimum,
        "max": ndimage.maximum,
        "median": ndimage.median,
    }
    ours = segbin.segment_reduce(image, labels, reduce=tuple(theirs), axis=None)
    for actual, function in zip(ours, theirs.values(), strict=True):
        expected = function(image.astype(float), labels, range(count + 1))
        np.testing.assert_allclose(actual, expected, rtol=1e-5 if dtype == np.float32 else 1e-12)


def test_the_example_agrees_with_scikit_image(capsys):
    assert runpy.run_path(ROOT / "examples/regions.py")["main"]() == 0
    assert "24 coins" in capsys.readouterr().out


COLUMNS = {
    "masked": lambda items, dtype: np.ma.array(
        [1 if item is None else item for item in items], dtype, mask=[i is None for i in items]
    ),
    "pandas": lambda items, dtype: pd.Series(items, dtype=pd.array(np.zeros(0, dtype)).dtype),
    "pandas on Arrow": lambda items, dtype: pd.Series(
        items, dtype=pd.ArrowDtype(pa.from_numpy_dtype(dtype))
    ),
    "Polars": lambda items, dtype: pl.from_arrow(pa.array(items, pa.from_numpy_dtype(dtype))),
    "Arrow": lambda items, dtype: pa.array(items, pa.from_numpy_dtype(dtype)),
    "Arrow in chunks": lambda items, dtype: pa.chunked_array(
        [items[:1], items[1:]], pa.from_numpy_dtype(dtype)
    ),
}
every_column = pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)


@every_column
@pytest.mark.parametrize(
    ("dtype", "value"), [(np.int64, LARGE), (np.uint8, 200), (np.bool_, True), (np.float32, 2.5)]
)
def test_a_missing_element_is_skipped_and_changes_no_dtype(make, dtype, value):
    column = make([value, None, value, None], dtype)
    least, counts = segbin.segment_reduce(
        column, [0, 0, 0, 1], reduce=("min", "count"), skip_nan=True, fill=0
    )
    assert_same_bits(least, np.array([value, 0], dtype))
    assert counts.tolist() == [2, 0]
    assert_same_bits(segbin.segment_max(column, [0, 0, 0, 1], skip_nan=True), least)
    whole = make([value, value], dtype)
    assert_same_bits(segbin.segment_max(whole, [0, 0], skip_nan=True), least[:1])


@every_column
def test_a_missing_integer_is_refused_unless_it_is_to_be_skipped(make):
    with pytest.raises(TypeError, match=r"^segment_mean: data must have no .* skip_nan=True$"):
        segbin.segment_mean(make([1, None], np.int32), [0, 0])


@pytest.mark.parametrize(
    "table", [pl.DataFrame, pa.table, lambda c: pd.DataFrame(c, dtype="Int64")]
)
def test_a_table_skips_the_nulls_of_each_column(table):
    data = table({"a": [LARGE, None, 2], "b": [1, 2, 4]})
    assert segbin.segment_sum(data, [0, 0, 0], skip_nan=True).tolist() == [[LARGE + 2, 7]]


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"a": [1, 2], "b": [2.5, None]}).convert_dtypes(),
        pd.DataFrame({"a": [1, 2], "b": [2.5, None]}).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"a": [1, 2], "b": [2, 1]}, dtype="UInt8"),
        pl.Series([[1, 2], [2, None]], dtype=pl.Array(pl.Int64, 2)),
        [np.ma.array([1, 2]), np.ma.array([2, 9], mask=[0, 1])],
    ],
    ids=["nullable", "on Arrow", "without nulls", "arrays in Polars", "masked rows"],
)
def test_other_forms_of_table_are_read_too(data):
    assert segbin.segment_max(data, [0, 0], skip_nan=True).astype(int).tolist() == [[2, 2]]


def test_a_table_with_nulls_names_an_integer_that_it_would_round():
    data = pl.DataFrame({"a": [1, None, LARGE], "b": [1.0, None, 3]})
    with pytest.raises(ValueError, match=r"^segment_sum: data\[2, 0\] must be a number"):
        segbin.segment_sum(data, [0, 0, 0], skip_nan=True)


def test_a_masked_array_and_a_mask_both_apply_and_neither_is_copied():
    data = np.ma.masked_equal(np.tile(np.uint8([1, 9, 3, 5]), 1 << 20), 9)
    ids, mask = np.zeros(data.shape, np.uint8), data.data != 5
    tracemalloc.start()
    means = segbin.segment_reduce(data, ids, 1, "mean", skip_nan=True, mask=mask)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert means.tolist() == [2]
    assert peak < data.nbytes / 8


def test_a_sum_that_skips_nan_can_be_continued():
    out = np.float32([1, 1])
    segbin.segment_sum(np.float32([2, np.nan]), [0, 1], out=out, accumulate=True, skip_nan=True)
    assert out.tolist() == [3, 1]


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int16, torch.uint16, torch.uint64]
)
def test_several_results_for_a_tensor_are_tensors(dtype):
    data = torch.tensor([1, 0, 1]).to(dtype)
    results = segbin.segment_reduce(data, [0, 0, 1], reduce=("max", "mean", "all"))
    assert [result.dtype for result in results] == [dtype, torch.float64, torch.bool]
    assert [result.tolist() for result in results] == [[1, 1], [0.5, 1], [False, True]]
