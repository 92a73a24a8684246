"""flox's reductions in terms of ``segment_reduce``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segbin._bincount import bincount
from segbin._segment_reduce import segment_reduce

# Each also has a form that skips NaN, whose name starts with "nan".
_SAME_NAMES = "sum prod mean var std max min first last argmax argmin median quantile"
_REDUCTIONS: dict[str, Any] = {name: name for name in _SAME_NAMES.split()} | {"len": "count"}
_TRUTHS = ("any", "all")
_OPTIONS = {"var": {"ddof"}, "std": {"ddof"}, "quantile": {"q"}}
_OF_FLOATS = ("mean", "var", "std", "median", "quantile")


def aggregate(
    group_idx: Any,
    array: Any,
    *,
    func: Any,
    axis: Any = -1,
    size: int | None = None,
    fill_value: Any = None,
    dtype: Any = None,
    **options: Any,
) -> NDArray[Any] | None:
    """Takes what flox's ``generic_aggregate`` does. Gives None for what segbin does not have."""
    if not isinstance(func, str) or not _is_readable(group_idx, array, axis):
        return None
    name: Any = func if func in _TRUTHS else _REDUCTIONS.get(func.removeprefix("nan"))
    if name is None or not options.keys() <= _OPTIONS.get(name, set()):
        return None
    dtype = None if dtype is None else np.dtype(dtype)
    if dtype is not None and not _is_number(dtype):
        return None

    wants_floats = dtype is not None and dtype.kind == "f"
    if name in ("sum", "prod") and array.dtype.kind != "f":
        # A float result must not have wrapped on the way, as an integer one may.
        if wants_floats and (name == "prod" or array.itemsize == 8):
            array = array.astype(np.float64)
        elif array.itemsize < 8:
            options["dtype"] = np.int64
    elif wants_floats and (name in _OF_FLOATS or (name in ("sum", "prod") and dtype > array.dtype)):
        options["dtype"] = dtype
    skip_nan = func.startswith("nan")
    result: NDArray[Any] = segment_reduce(
        array, group_idx, size, name, axis=-1, skip_nan=skip_nan, precise=True, **options
    )
    if name.startswith("arg"):  # flox would take -1 for a position.
        np.maximum(result, 0, out=result)
    if dtype is not None:
        result = result.astype(dtype, copy=False)
    # flox's fill is only for groups with no elements. One with only NaNs keeps segbin's value.
    absent = bincount(group_idx, length=result.shape[-1]) == 0
    if fill_value is not None and absent.any():
        result[..., absent] = fill_value
    return result


def _is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def _is_readable(group_idx: Any, array: Any, axis: Any) -> bool:
    """Whether both are plain NumPy arrays of numbers, with ids along the data's last axis."""
    return (
        type(array) is np.ndarray
        and type(group_idx) is np.ndarray
        and _is_number(array.dtype)
        and group_idx.dtype.kind in "iu"
        and axis in (-1, array.ndim - 1)
        and group_idx.shape == array.shape[-1:]
        and group_idx.min(initial=0) >= 0
    )
