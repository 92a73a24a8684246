"""Converts less common array types to what ``_core`` reads: a NumPy array or a DLPack capsule.

NumPy's own conversion drops masks, and changes dtypes to make room for nulls and large integers.
Inputs that it would misread in those ways raise an error here. The parameters ``function`` and
``name`` are the public function and the argument, for error messages.
"""

import sys
from collections.abc import Sequence
from itertools import chain
from numbers import Integral
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segbin import _columns
from segbin._refusal import refusal

ListKind: TypeAlias = Literal["any", "ids", "mask", "float", "float32", "bytes"]
"""What kind of values an argument holds. It decides the dtype that a Python list is given."""

_DLPACK_CPU = 1
_DLPACK_HOST_DEVICES = (_DLPACK_CPU, 3, 11)  # The others are the pinned memory of CUDA and ROCm.
_MOST_AXES = 16
_NUMBERS = (int, float, np.generic)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# The ids that `out_of_range` governs. DenseBincount's are not among them: it folds negative ids.
_DROPPABLE_IDS = ("segment_ids", "x", "target", "prediction", "edge_index")
_SKIPPING = tuple(f"segment_{name}" for name in ("reduce", "sum", "mean", "max", "min"))


def as_input(function: str, name: str, value: Any, kind: ListKind) -> object:
    """Returns a NumPy array or a DLPack capsule with ``value``'s elements. ``_core`` calls this."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return as_numpy(function, name, value, kind)
    require_host_memory(function, name, value)
    try:
        return value.__dlpack__(max_version=(1, 0))
    except (BufferError, RuntimeError, TypeError):
        # DLPack cannot describe this array, as when it is sharded, or the producer has no versions.
        if hasattr(value, "__array__"):
            return as_numpy(function, name, value, kind)
        return value.__dlpack__()


def as_numpy(function: str, name: str, value: Any, kind: ListKind) -> NDArray[Any]:
    """Converts ``value`` to a NumPy array, without a copy where that is possible."""
    if isinstance(value, np.ndarray):
        return _without_subclass(function, name, value)
    if isinstance(value, bytes) or not hasattr(value, "__array__"):
        buffer = _from_buffer(value)
        if buffer is not None:
            return buffer
        if _is_sequence(value):
            return _from_list(function, name, value, kind)
    _refuse_tracer(function, name, value)
    if hasattr(value, "__dask_graph__"):  # Its own conversion would drop the masks of its chunks.
        value = value.compute()
    array = _without_subclass(function, name, np.asanyarray(value))
    if array.ndim == 0 and array.dtype.kind in "OU":
        raise refusal(TypeError, function, name, f"must be an array, got {type(value).__name__}")
    if array.dtype.kind in "fO" and _columns.is_columnar(type(value)):
        return _from_columnar(function, name, value, array, kind)
    return array


def split_missing(
    function: str, name: str, value: Any, axes: int = _MOST_AXES
) -> tuple[Any, NDArray[Any] | None]:
    """Separates the values of a masked array or a nullable column from its missing elements.

    Returns the plain values, and a bool array that marks the missing ones, or None if there are
    none. A masked array is not copied. A null float may become NaN instead of being marked.
    ``axes`` limits how deeply nested lists are searched.
    """
    if hasattr(value, "__dask_graph__"):
        value = value.compute()
    if "numpy.ma" in sys.modules and np.ma.is_masked(value):
        return np.ma.getdata(value), np.ma.getmaskarray(value)
    if isinstance(value, (list, tuple)) and axes > 0 and not _holds_only_numbers(value):
        items, missing = _split_each(function, name, value, axes - 1)
        return items, None if missing is None else _from_list(function, name, missing, "mask")
    if not _columns.is_columnar(type(value)):
        return value, None
    array = np.asarray(value)
    if array.ndim == 1:
        is_true = array.dtype.kind != "O" and array.dtype == np.asarray(value[:0]).dtype
        return (array, None) if is_true else _columns.split_nulls(value)
    columns = _columns.columns_of(value) if array.dtype.kind in "fO" else None
    if not columns:
        return value, None
    columns, missing = _split_each(function, name, columns, 0)
    if missing is None and array.dtype.kind == "f":
        return value, None
    table = np.column_stack(columns)
    integers = {i: column for i, column in enumerate(columns) if column.dtype.kind in "iu"}
    _require_unrounded(function, name, table, integers)
    return table, None if missing is None else np.column_stack(missing)


def _split_each(
    function: str, name: str, items: Any, axes: int
) -> tuple[list[Any], list[Any] | None]:
    parts = [split_missing(function, name, item, axes) for item in items]
    values = [each for each, _ in parts]
    if all(nulls is None for _, nulls in parts):
        return values, None
    return values, [np.zeros(np.shape(v), bool) if nulls is None else nulls for v, nulls in parts]


def has_items(value: Any) -> bool:
    """Whether an argument such as ``q`` is a sequence of numbers rather than one number."""
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def as_output(function: str, value: Any) -> NDArray[Any]:
    """Views ``out`` as a NumPy array, for ``_core``. It never copies, as results would be lost."""
    if isinstance(value, np.ndarray):
        return _without_subclass(function, "out", value)
    array = _from_buffer(value)
    if array is None:
        problem = f"must be a NumPy array, a tensor or a buffer, got {type(value).__name__}"
        raise refusal(TypeError, function, "out", problem)
    return array


def require_host_memory(function: str, name: str, producer: Any) -> None:
    """Raises for a DLPack array on a GPU, since only torch gives segbin a stream and memory."""
    _refuse_tracer(function, name, producer)
    try:
        device, _ = producer.__dlpack_device__()
    except (BufferError, RuntimeError, TypeError):  # It is not on one device, if it is sharded.
        return
    if device not in _DLPACK_HOST_DEVICES:
        problem = (
            f"must be on the CPU, got DLPack device type {int(device)}; on a GPU it must be a "
            "torch tensor, which torch.from_dlpack makes without a copy"
        )
        raise refusal(ValueError, function, name, problem)


def _refuse_tracer(function: str, name: str, value: Any) -> None:
    if isinstance(value, getattr(sys.modules.get("jax.core"), "Tracer", ())):
        problem = (
            "is a traced JAX array, which is not supported; call segbin outside jax.jit and other "
            "transforms, or through jax.pure_callback"
        )
        raise refusal(TypeError, function, name, problem)


def _advice_on_gaps(function: str, name: str) -> str:
    can_skip = name == "data" and function in _SKIPPING
    return (
        "fill or remove them first"
        + ", or outside torch's transforms pass skip_nan=True" * can_skip
    )


def _without_subclass(function: str, name: str, array: NDArray[Any]) -> NDArray[Any]:
    if "numpy.ma" in sys.modules and np.ma.is_masked(array):
        problem = f"must have no masked elements; {_advice_on_gaps(function, name)}"
        raise refusal(TypeError, function, name, problem)
    return np.asarray(array)


def _from_columnar(
    function: str, name: str, value: Any, array: NDArray[Any], kind: ListKind
) -> NDArray[Any]:
    """Checks ``array``, NumPy's conversion of a column, which may have made floats of integers."""
    columns = _columns.columns_of(value) if array.ndim == 2 else None
    if columns is None:
        if not _columns.holds_integers(value):
            return array
        if kind == "ids" and name in _DROPPABLE_IDS and array.ndim == 1:
            return _columns.with_null_ids(value, array)
        raise refusal(
            TypeError, function, name, f"must have no nulls; {_advice_on_gaps(function, name)}"
        )
    integers = {
        i: as_numpy(function, name, column, kind)
        for i, column in enumerate(columns)
        if _columns.holds_integers(column)
    }
    if kind == "ids" and columns and len(integers) == len(columns):
        return _from_list(function, name, list(integers.values()), kind).T
    _require_unrounded(function, name, array, integers)
    return array


def _require_unrounded(
    function: str, name: str, table: NDArray[Any], integers: dict[int, NDArray[Any]]
) -> None:
    """Raises if ``table`` has rounded one of ``integers``, its original columns by number."""
    if table.dtype.kind == "f":
        for i, column in integers.items():
            for row in _rounded_places(column, table[:, i])[:1]:
                _refuse_rounding(function, name, table, (row, i), column[row])


def _from_buffer(value: Any) -> NDArray[Any] | None:
    try:
        view = memoryview(value)
    except TypeError:
        return None
    array = np.asarray(view)
    return array.view(np.uint8) if array.dtype == "S1" else array


def _is_sequence(value: Any) -> bool:
    """Whether NumPy would convert ``value`` item by item, as it does a list."""
    if isinstance(value, (str, bytes, *_NUMBERS)) or any(
        hasattr(value, protocol) for protocol in _ARRAY_PROTOCOLS
    ):
        return False
    if _from_buffer(value) is not None:
        return False
    return isinstance(value, Sequence) or np.asarray(value, dtype=object).ndim > 0


def _from_list(function: str, name: str, values: Any, kind: ListKind) -> NDArray[Any]:
    values = _checked_items(function, name, values, kind, _MOST_AXES)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise refusal(ValueError, function, name, "must have rows of equal length") from error
    # Other dtypes stay as they are, for the operator to take or refuse.
    if array.size > 0 and array.dtype.kind not in "biuf":
        return array
    if array.size > 0 and array.dtype.kind == "f" and not kind.startswith("float"):
        array = _without_promotion(function, name, values, array, kind)
    dtype = list_dtype(kind, is_empty=array.size == 0, holds_floats=array.dtype.kind == "f")
    if dtype == "uint8":
        outside = array[(array < 0) | (array > 255)]
        if outside.size > 0:
            problem = f"must hold values in [0, 256), got {outside[0]}"
            raise refusal(ValueError, function, name, problem)
    array = array if dtype is None else array.astype(dtype)
    if array.dtype.kind == "f":
        for place in _rounded_places(values, array)[:1]:
            position = np.unravel_index(place, array.shape)
            item = np.asarray(values, dtype=object)[position]
            _refuse_rounding(function, name, array, position, item)
    return array


def _checked_items(function: str, name: str, values: Any, kind: ListKind, axes: int) -> Any:
    """Converts each array within the sequence ``values`` as if it came alone."""
    if axes == 0 or _holds_only_numbers(values):
        return values

    def checked(item: Any) -> Any:
        if _is_sequence(item):
            return _checked_items(function, name, item, kind, axes - 1)
        if isinstance(item, _NUMBERS) or not hasattr(item, "__array__"):
            return item
        return as_numpy(function, name, item, kind)[()]

    return [checked(item) for item in values]


def _holds_only_numbers(values: Any) -> bool:
    """Whether nested lists or tuples hold only numbers. It checks a level at a time, for speed."""
    rows = [values]
    for _ in range(_MOST_AXES):
        types = set(map(type, chain.from_iterable(rows)))
        if not types or not types <= {list, tuple}:
            return all(issubclass(t, _NUMBERS) for t in types)
        rows = list(chain.from_iterable(rows))
    return True


def _without_promotion(
    function: str, name: str, values: Any, array: NDArray[Any], kind: ListKind
) -> NDArray[Any]:
    """NumPy turns a mix of uint64 and signed integers into floats. Undoes that where it matters."""
    if kind == "any" and not _rounded_places(values, array):
        return array
    given = np.asarray(values, dtype=object).ravel()
    if not all(isinstance(item, Integral | np.bool_) for item in given):
        return array
    integers = list(map(int, given))
    for dtype in np.int64, np.uint64:
        if np.iinfo(dtype).min <= min(integers) and max(integers) <= np.iinfo(dtype).max:
            return np.array(integers, dtype).reshape(array.shape)
    raise refusal(ValueError, function, name, "must hold integers that all fit int64 or uint64")


def _rounded_places(values: Any, floats: NDArray[Any]) -> list[int]:
    """The flat indices of the integers in ``values`` that were rounded to make ``floats``."""
    places = np.flatnonzero(abs(floats) >= 2 ** (np.finfo(floats.dtype).nmant + 1))
    if places.size == 0:
        return []
    given = np.asarray(values, dtype=object).ravel()[places]
    return [
        place
        for place, item, number in zip(places.tolist(), given, floats.flat[places], strict=True)
        if isinstance(item, Integral) and int(item) != float(number)
    ]


def _refuse_rounding(
    function: str, name: str, array: NDArray[Any], position: Sequence[Any], integer: Any
) -> NoReturn:
    problem = f"must be a number that {array.dtype} holds exactly, got the integer {integer}"
    raise refusal(ValueError, function, name, problem, tuple(map(int, position)))


def list_dtype(kind: ListKind, *, is_empty: bool, holds_floats: bool) -> str | None:
    """Names the dtype that a list of numbers takes, or gives None where it keeps NumPy's."""
    if kind == "float32":
        return "float32"
    if holds_floats and not is_empty:
        return None
    if kind == "ids" and is_empty:
        return "int64"
    return {"mask": "bool", "float": "float64", "bytes": "uint8"}.get(kind)
