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
import segbin.dask
from calls import every_call
from support import assert_same_bits

pytestmark = pytest.mark.filterwarnings("error")


class Variable:
    """Gives a masked array, as a variable of netCDF does."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class Items:
    """A sequence to NumPy, but not to ``collections.abc``."""

    def __init__(self, items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


CONTAINERS = {
    "items": Items,
    "list of items": lambda array: list(map(Items, array)) if array.ndim > 1 else Items(array),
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
    with pytest.raises(TypeError, match=r"^dense_bincount: input must have no nulls"):
        segbin.dense_bincount(values, 2)
    with pytest.raises(TypeError, match=r"offsets must have no nulls"):
        segbin.Segments.from_offsets(values)


@every_column
@pytest.mark.parametrize(("first", "dtype"), [(1, "Int64"), (1, "UInt8"), (True, "boolean")])
def test_a_null_id_is_out_of_range(column, first, dtype):
    ids = column([first, None], dtype)
    shape = np.shape(ids)
    data, zeros = np.reshape([3.0, 4.0], shape), np.zeros(shape, int)
    tensor = torch.tensor(data, requires_grad=True)
    for call, expected in [
        (lambda **o: segbin.segment_sum(data, ids, 2, axis=None, **o), [0, 3]),
        (lambda **o: segbin.segment_max(data, ids, axis=None, **o), [0, 3]),
        (lambda **o: segbin.segment_mean(tensor, ids, axis=None, **o), [0, 3]),
        (lambda **o: segbin.bincount(ids, axis=None, **o), [0, 1]),
        (lambda **o: segbin.confusion_matrix(ids, zeros, 2, ignore=-1, **o)[:, 0], [0, 1]),
        (lambda **o: segbin.Segments(ids, **o).counts, [0, 1]),
        (lambda **o: segbin.dask.bincount(ids, axis=None, **o).compute(), [0, 1]),
    ]:
        assert call(out_of_range="drop").tolist() == expected
        with pytest.raises(ValueError, match=r"\] is null") as caught:
            call()
        assert caught.value.position == np.unravel_index(1, shape)
        assert caught.value.problem.startswith("is null")


@pytest.mark.parametrize("large", [2**60 + 1, 2**64 - 1])
def test_an_id_beside_a_null_is_not_rounded(large):
    ids = pl.Series([0, large, None], dtype=pl.UInt64)
    assert segbin.bincount(ids, length=1, out_of_range="drop").tolist() == [1]
    with pytest.raises(ValueError, match=rf"x\[1\] .* got {large}$"):
        segbin.bincount(ids, length=1)
    with pytest.raises(ValueError, match=r"x\[2\] is null"):
        segbin.bincount(ids, length=1, mask=[1, 0, 1])
    assert segbin.bincount(ids, mask=[1, 0, 0]).tolist() == [1]


def test_an_edge_with_a_null_end_is_out_of_range():
    edges = [pa.array([0, None]), pl.Series([1, 0], dtype=pl.UInt64)]
    graph = segbin.Graph(edges, 2, out_of_range="drop")
    assert segbin.aggregate([1.0, 2.0], graph).tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"^Graph: edge_index\[0\]\[1\] is null"):
        segbin.Graph(edges, 2)


@pytest.mark.parametrize(
    "table",
    [
        lambda columns: pd.DataFrame({k: pd.Series(v) for k, v in columns.items()}),
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).to_struct(),
        pa.table,
        pa.record_batch,
    ],
)
def test_a_table_of_mixed_dtypes_is_taken_only_if_it_converts_exactly(table):
    exact = table({"a": [0.5, np.nan], "b": [2**60, 1]})
    np.testing.assert_equal(segbin.segment_max(exact, [0, 1]), [[0.5, 2**60], [np.nan, 1]])
    with pytest.raises(ValueError, match=r"data\[0, 1\] must be a number that float64"):
        segbin.segment_max(table({"a": [0.5, 1.0], "b": [2**60 + 1, 1]}), [0, 1])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_of_integers_is_not_rounded(table):
    if table is pl.DataFrame and pl.__version__.startswith("2.0."):
        pytest.skip("this Polars cannot convert such a table to NumPy at all")
    with pytest.raises(ValueError, match=r"data\[0, 0\] must be a number that float64"):
        segbin.segment_max(table({"a": np.uint64([2**60 + 1, 1]), "b": [1, 2]}), [0, 1])
    nulls = pd.array([1, None], "Int64") if table is pd.DataFrame else [1, None]
    with pytest.raises(TypeError, match="data must have no nulls"):
        segbin.segment_max(table({"a": nulls, "b": [1.0, 2.0]}), [0, 1])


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
        ("weights must hold integers", lambda: segbin.bincount([0, 0], Items([2**63 + 1, -1]))),
        (
            "data must hold integers",
            lambda: segbin.segment_max([np.uint64([2**63 + 1]), Items([-1])], [0, 0]),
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


def test_a_list_that_mixes_uint64_with_signed_integers_is_taken():
    mixed = [np.uint64(3), 1]
    assert_same_bits(segbin.segment_sum(mixed, [0, 1]), np.float64([3, 1]))
    assert_same_bits(segbin.bincount([0, 1], mixed), np.float64([3, 1]))
    assert segbin.bincount([0, 1], [2**63, -1]).tolist() == [2**63, -1]
    assert segbin.bincount(mixed, mask=mixed).tolist() == [0, 1, 0, 1]
    assert segbin.byte_histogram(mixed)[:4].tolist() == [0, 1, 0, 1]
    large = segbin.segment_sum([np.uint64(2**60 + 1), -1], [0, 1])
    assert_same_bits(large, np.int64([2**60 + 1, -1]))
    assert segbin.bincount([0, 0], [2**63 + 1, 1], dtype="float64").tolist() == [2.0**63]


def test_large_numbers_that_are_held_exactly_are_taken():
    assert segbin.segment_sum([2**60, 0.5, 1e300], [0, 1, 2]).tolist() == [2**60, 0.5, 1e300]
    assert segbin.bincount([0, 0], [2**63 - 1, -(2**63)]).tolist() == [-1]
    assert segbin.dense_bincount([0], 1, [1e10 + 1]) == np.float32(1e10)
