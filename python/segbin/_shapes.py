"""The shapes of results, from arguments that ``_core`` has checked and whose sizes may be symbolic.

A size is None where only the elements of the input can tell it.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

from segbin._groupings import Segments

Arguments: TypeAlias = SimpleNamespace
"""The arguments of one call as attributes. An array needs no more than a ``shape``."""

Shape: TypeAlias = tuple[Any, ...]


def axes_of(axis: int | Sequence[int] | None, rank: int) -> list[int]:
    """The axes that ``axis`` names, counted from the front and in ascending order."""
    if axis is None:
        return list(range(rank))
    listed = axis if isinstance(axis, Sequence) else [axis]
    return sorted(each + rank if each < 0 else each for each in listed)


def without_axes(shape: Sequence[Any], axes: Sequence[int]) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def reduced_shape(a: Arguments) -> Shape:
    """The shape of ``data``, with one axis of segments in the place of the reduced axes."""
    axes = axes_of(a.axis, len(a.data.shape))
    kept, first = without_axes(a.data.shape, axes), min(axes, default=0)
    count = a.segment_ids.num_segments if isinstance(a.segment_ids, Segments) else a.num_segments
    return (*kept[:first], count, *kept[first:])


def ids_shape(segment_ids: Any) -> Shape:
    if not isinstance(segment_ids, Segments):
        return tuple(segment_ids.shape)
    return (None,) if segment_ids._ids is None else tuple(segment_ids._ids.shape)


def data_rank(values: dict[str, Any]) -> int:
    """The rank of the data that ``axis`` refers to. A backward function must infer it.

    It takes the arguments as a dict, since torch 2.6 cannot trace the making of ``Arguments``.
    """
    if "shape" not in values:
        return len(next(iter(values.values())).shape)
    if values["shape"] is not None:
        return len(values["shape"])
    if values["axis"] is None:
        return len(ids_shape(values["segment_ids"]))
    return len(values["grad"].shape) + len(axes_of(values["axis"], 0)) - 1


def spread_shape(a: Arguments) -> Shape:
    """The shape of the data whose reduction has the gradient ``grad``."""
    if a.shape is not None:
        return tuple(a.shape)
    ids, axes = ids_shape(a.segment_ids), axes_of(a.axis, data_rank(vars(a)))
    shape = list(without_axes(a.grad.shape, axes[:1]))
    for i, axis in enumerate(axes):
        shape.insert(axis, ids[i] if len(ids) == len(axes) else ids[axis])
    return tuple(shape)


def bincount_shape(a: Arguments) -> Shape:
    return (*without_axes(a.x.shape, axes_of(a.axis, len(a.x.shape))), a.length)
