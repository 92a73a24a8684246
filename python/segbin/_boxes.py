"""Cuts an array into boxes: one slice for each axis."""

import itertools
from collections.abc import Iterator, Sequence

Shape = tuple[int, ...]
Box = tuple[slice, ...]


def shape_of(box: Box) -> Shape:
    return tuple(side.stop - side.start for side in box)


def origin_of(box: Box) -> Shape:
    return tuple(side.start for side in box)


def steps_within(extents: Sequence[int], limit: int, order: Sequence[int] | None = None) -> Shape:
    """The extents of a box within ``extents`` that has at most ``limit`` elements.

    ``order`` lists the axes from the slowest to the fastest, and the box grows along the fastest
    first. The default is row-major order.
    """
    steps = [1] * len(extents)
    for axis in reversed(range(len(extents)) if order is None else order):
        steps[axis] = max(1, min(extents[axis], limit))
        limit //= steps[axis]
    return tuple(steps)


def boxes(shape: Shape, limit: int, order: Sequence[int] | None = None) -> Iterator[Box]:
    """Covers ``shape`` with boxes of at most ``limit`` elements. There is always at least one."""
    axes = list(range(len(shape)) if order is None else order)
    steps = steps_within(shape, limit, axes)
    sides = [
        [slice(start, min(start + step, extent)) for start in range(0, max(extent, 1), step)]
        for extent, step in zip(shape, steps, strict=True)
    ]
    for ordered in itertools.product(*(sides[axis] for axis in axes)):
        yield tuple(ordered[axes.index(axis)] for axis in range(len(shape)))
