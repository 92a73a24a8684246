"""No masked value, null or large integer is read as some other number."""

from collections import deque

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import segbin
from calls import every_call
from support import assert_same_bits

pytestmark = pytest.mark.filterwarnings("error")


class Variable:
    """Gives a masked array, as a variable of netCDF does."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


CONTAINERS = {
    "itself": lambda array: array,
    "list": list,
    "deque": deque,
    "nested tuples": lambda array: tuple(map(tuple, array)) if array.ndim > 1 else tuple(array),
    "__array__": Variable,
    "list of __array__": lambda array: [Variable(array[i, ...]) for i in range(len(array))],
    "Dask": lambda array: da.from_array(array, chunks=-1, asarray=False),
}


@every_call
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_masked_element_is_refused_in_any_container(call, container):
    for name, array in call.arrays.items():
        masked = np.ma.masked_array(array, copy=True)
        masked[(-1,) * array.ndim] = np.ma.masked
        with pytest.raises(TypeError, match=rf"^{call.name}: {name} must have no masked elements"):
            call(**{name: CONTAINERS[container](masked)})


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_mask_that_hides_nothing_is_no_obstacle(container):
    data = CONTAINERS[container](np.ma.masked_equal([[1.0], [4.0]], -999))
    assert segbin.segment_sum(data, [0, 0]).tolist() == [[5]]


@pytest.mark.parametrize("container", CONTAINERS)
def test_masked_ids_are_refused_by_groupings_and_beside_a_gradient(container):
    ids = CONTAINERS[container](np.ma.masked_equal([0, 1], 1))
    for make in (
        lambda: segbin.Segments(ids),
        lambda: segbin.Segments.from_offsets(ids),
        lambda: segbin.Graph([ids, ids], 2),
        lambda: segbin.segment_sum(torch.ones(2, requires_grad=True), ids),
    ):
        with pytest.raises(TypeError, match="must have no masked elements"):
            make()


@pytest.mark.parametrize("name", ["num_segments", "fill", "axis"])
def test_a_masked_number_is_refused(name):
    with pytest.raises(TypeError, match=rf"^segment_max: {name} must have no masked elements"):
        segbin.segment_max([1], [0], **{name: np.ma.masked_array(0, True)})


COLUMNS = {
    "pandas": lambda values, dtype: pd.Series(values, dtype=dtype),
    "pandas array": lambda values, dtype: pd.array(values, dtype),
    "pandas index": lambda values, dtype: pd.Index(values, dtype),
    "pandas frame": lambda values, dtype: pd.DataFrame({"a": pd.array(values, dtype)}),
    "Arrow": lambda values, _: pa.array(values),
    "Arrow chunks": lambda values, _: pa.chunked_array([values]),
    "Arrow table": lambda values, _: pa.table({"a": values}),
    "Polars": lambda values, _: pl.Series(values),
    "Polars frame": lambda values, _: pl.DataFrame({"a": values}),
    "list of columns": lambda values, _: [pa.array(values)],
}
every_column = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)


@every_column
@pytest.mark.parametrize(("first", "dtype"), [(2**60 + 1, "Int64"), (True, "boolean")])
def test_a_null_among_integers_is_refused_by_name(column, first, dtype):
    values = column([first, None], dtype)
    with pytest.raises(TypeError, match=r"^segment_max: data must have no nulls"):
        segbin.segment_max(values, [0, 1])
    with pytest.raises(TypeError, match=r"^bincount: x must have no nulls"):
        segbin.bincount(values)


@every_column
def test_a_column_without_nulls_keeps_its_dtype_and_a_null_float_is_nan(column):
    def largest(values):
        return segbin.segment_max(values, np.zeros(np.shape(values), int), axis=None)

    assert_same_bits(largest(column([2**60 + 1, 3], "Int64")), np.int64([2**60 + 1]))
    assert segbin.bincount(column([True, True], "boolean"), axis=None).tolist() == [0, 2]
    assert np.isnan(largest(column([1.5, None], "Float64")))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("weights must hold integers", lambda: segbin.bincount([0, 0], [2**63 + 1, -(2**63)])),
        ("weights must hold integers", lambda: segbin.bincount([0, 0], [2**63, -1])),
        (
            "data must hold integers",
            lambda: segbin.segment_max([np.uint64([1]), np.int64([1])], [0, 0]),
        ),
        ("x must hold integers", lambda: segbin.bincount([2**63, -1], out_of_range="drop")),
        (
            r"data\[1, 0\] must be a number that float64",
            lambda: segbin.segment_sum([[0.5], [2**53 + 1]], [0, 1]),
        ),
        (r"data\[0\] must be a number that float64", lambda: segbin.segment_mean([2**60 + 1], [0])),
        (
            r"weights\[0\] must be a number that float32",
            lambda: segbin.dense_bincount([0], 1, [2**24 + 1]),
        ),
        (r"golden\[0\] must be a number", lambda: segbin.compare([1, 1], [2**60 + 1, 1.0])),
        ("fill must be within int64", lambda: segbin.segment_max([1], [0], 2, fill=-(2**63) - 1)),
    ],
)
def test_an_integer_never_becomes_another_number(message, call):
    with pytest.raises(ValueError, match=rf"^\w+: {message}"):
        call()


def test_large_numbers_that_are_held_exactly_are_taken():
    assert segbin.segment_sum([2**60, 0.5, 1e300], [0, 1, 2]).tolist() == [2**60, 0.5, 1e300]
    assert segbin.bincount([0, 0], [2**63 - 1, -(2**63)]).tolist() == [-1]
    assert segbin.dense_bincount([0], 1, [1e10 + 1]) == np.float32(1e10)
