"""The columns and tables of pandas, Polars and Arrow, which NumPy may turn into floats."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

NULL_ID = -(2**63) + 0x6E756C6C
"""Replaces a null id. It is always out of range, and unlikely to be a user's padding value."""

_METHODS = ("__arrow_c_stream__", "__arrow_c_array__", "isna")


def is_columnar(cls: type) -> bool:
    return any(hasattr(cls, method) for method in _METHODS)


def columns_of(value: Any) -> list[Any] | None:
    """The columns of ``value``, which has two axes, or None if it is not a table."""
    if hasattr(type(value), "arr") and hasattr(value.dtype, "inner"):  # Polars' fixed arrays.
        value = value.arr.to_struct()
    if hasattr(type(value), "struct") and hasattr(value.dtype, "fields"):  # Polars' records.
        value = value.struct.unnest()
    if hasattr(type(value), "get_columns"):  # Polars
        return list(value.get_columns())
    if hasattr(type(value), "items"):  # pandas
        return [column for _, column in value.items()]
    return list(value.columns) if hasattr(type(value), "columns") else None


def holds_integers(column: Any) -> bool:
    """Whether it holds integers or bools. An empty slice has no nulls, so shows the true dtype."""
    return np.asarray(column[:0]).dtype.kind in "biu"


def split_nulls(column: Any) -> tuple[Any, NDArray[Any] | None]:
    """Returns the values in the column's dtype, with 0 for nulls, and any mask of the nulls."""
    find = getattr(type(column), "is_null", None) or getattr(type(column), "isna", None)
    if find is None:
        return column, None  # Any null is then refused.
    nulls = np.asarray(find(column))
    if not nulls.any():
        return np.asarray(column), None
    present = _taken(column, np.flatnonzero(~nulls))
    values = np.zeros(len(nulls), present.dtype)
    values[~nulls] = present
    return values, nulls


def _taken(column: Any, places: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(column.take(places) if hasattr(type(column), "take") else column[places])


def with_null_ids(column: Any, converted: NDArray[Any]) -> NDArray[Any]:
    """Returns the ids, with ``NULL_ID`` for each null.

    NumPy's conversion, ``converted``, is used only to find the nulls, as it may have rounded ids.
    """
    if converted.dtype.kind == "f":
        kept = np.flatnonzero(~np.isnan(converted))
    else:
        kept = np.flatnonzero([isinstance(item, Integral | np.bool_) for item in converted])
    present = _taken(column, kept)
    ids = np.full(len(converted), NULL_ID)
    if int(present.max(initial=0)) >= 2**63:
        ids = ids.view(np.uint64)
    ids[kept] = present
    return ids


def naming_null(problem: str) -> str:
    """Rewords an operator's complaint about an id, if that id stands for a null."""
    is_null = problem.endswith((f"got {NULL_ID}", f"got {NULL_ID + 2**64}"))
    return 'is null; fill it, or skip it with out_of_range="drop"' if is_null else problem
