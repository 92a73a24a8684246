"""The points that go into bins: their coordinates, and the binning of each."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segbin import _core, _edges
from segbin._arrays import as_numpy, require_host_memory
from segbin._edges import Binning
from segbin._refusal import refusal
from segbin._route import has_tensor, is_compiling, is_tensor, route, route_for_grouping


def as_array(function: str, name: str, value: Any) -> Any:
    """A tensor stays one, and anything else becomes a NumPy array."""
    if type(value) is np.ndarray or is_tensor(value):
        return value
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        require_host_memory(function, name, value)
        if not hasattr(value, "__array__"):
            return np.from_dlpack(value)
    return as_numpy(function, name, value, "any")


def as_coordinate(function: str, name: str, value: Any) -> Any:
    """Like ``as_array``, but detaches a tensor, since a value's bin has no gradient."""
    return value.detach() if is_tensor(value) else as_array(function, name, value)


def cast(array: Any, dtype: Any) -> Any:
    """Converts an array or a tensor. ``dtype`` is a name, or a dtype of NumPy or torch."""
    if is_tensor(array):
        return array.to(getattr(sys.modules["torch"], _edges.name_of(dtype)))
    return array.astype(np.dtype(dtype).newbyteorder("="), copy=False)


def coordinates_of(function: str, name: str, sample: Any) -> list[Any]:
    """An array for each dimension, from a table of points or a sequence of coordinates."""
    if is_coordinates(sample):
        columns = [as_coordinate(function, name, each) for each in sample]
    else:
        table = as_coordinate(function, name, sample)
        if table.ndim == 2:
            columns = [table[:, i] for i in range(table.shape[1])]
        else:
            columns = [table if table.ndim else table[None]]
    if columns and all(column.ndim == 1 for column in columns):
        return columns
    problem = "must have shape (N,) or (N, D), or be a sequence of D arrays of shape (N,)"
    raise refusal(ValueError, function, name, problem)


def is_coordinates(sample: Any) -> bool:
    """Whether it is a list of arrays, as opposed to one array or a list of numbers."""
    if not isinstance(sample, (list, tuple)) or len(sample) == 0:
        return False
    return has_length(sample[0])


def has_length(value: Any) -> bool:
    """Whether ``len`` takes it. torch 2.6 finds no ``__len__`` on a tensor that it traces."""
    return (is_tensor(value) or hasattr(value, "__len__")) and getattr(value, "ndim", 1) > 0


def _shown(function: str, argument: str, values: Any) -> Any:
    """Returns ``values`` in a form whose elements can be read, or raises if torch hides them."""
    if not is_tensor(values):
        return values
    chosen, values = route_for_grouping(values)
    if chosen is not _core:
        problem = "cannot be left to the data where torch traces the call, or maps it over a batch"
        raise refusal(ValueError, function, argument, problem)
    return values


def extremes_of(function: str, name: str, values: Any) -> NDArray[Any]:
    """The minimum and the maximum, or an empty array if there are no values."""
    ends: NDArray[Any] = _core.value_range(function, name, _shown(function, "range", values))
    return ends


def common_dtype(function: str, name: str, columns: list[Any]) -> np.dtype[Any]:
    for column in columns:
        _core.to_dtype_name(function, name, column.dtype)  # Refuses one that has no kernel.
    return np.result_type(*(_edges.dtype_for_edges(column.dtype) for column in columns))


def _find(
    function: str, name: str, columns: list[Any], bins: Any, range: Any, is_grid: bool
) -> list[Binning]:
    dtype = common_dtype(function, name, columns)
    finders = [partial(extremes_of, function, name, column) for column in columns]
    if is_grid:
        return _edges.along_grid(function, dtype, finders, bins, range)
    if isinstance(bins, str):
        values = _shown(function, "bins", columns[0])
        with _edges.with_numpy_errors(function):
            values = np.asarray(cast(values, dtype))
            bins = len(np.histogram_bin_edges(values, bins, range)) - 1
    return [_edges.along_line(function, dtype, finders[0], bins, range)]


def _find_for_torch(*arguments: Any) -> list[Binning]:
    torch = sys.modules["torch"]

    def as_tensor(edges: Any) -> Any:
        return (
            edges
            if is_tensor(edges)
            else torch.from_numpy(edges.astype(edges.dtype.newbyteorder("=")))
        )

    return [Binning(as_tensor(b.edges), as_tensor(b.bounds)) for b in _find(*arguments)]


def binnings_for(
    function: str,
    name: str,
    columns: list[Any],
    bins: Any,
    range: Any,
    *,
    is_grid: bool,
    beside: Any = None,
) -> list[Binning]:
    """A ``Binning`` for each column. They hold tensors if a column, edges or ``beside`` is one."""
    given = bins if is_grid and isinstance(bins, (list, tuple)) else [bins]
    if len(given) == len(columns) and False not in [is_tensor(e) and e.ndim == 1 for e in given]:
        return [Binning(edges, edges) for edges in given]
    find: Callable[..., list[Binning]]
    find = _find_for_torch if has_tensor(*columns, *given, beside) else _find
    if is_compiling():  # Dynamo would trace NumPy's functions as torch's, which round differently.
        find = sys.modules["torch"].compiler.disable(find)
    return find(function, name, columns, bins, range, is_grid)


def grid_ids(columns: list[Any], binnings: list[Binning]) -> Any:
    """Each point's flat index in the grid, or -1. These ids let torch differentiate a call."""
    ids: Any = None
    for values, binning in zip(columns, binnings, strict=True):
        bins = route(values, binning.bounds).bin_ids(values, binning.bounds, None)
        size = len(binning.bounds) - 1
        # The shift gives -1, all bits set, if the point is outside the bins in either.
        ids = bins if ids is None else (ids * size + bins) | (ids | bins) >> 63
    return ids
