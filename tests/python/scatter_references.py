"""torch_scatter's results, one group at a time, with gradients from torch's autograd."""

import itertools

import torch


def expanded(index, src, dim):
    leading = [1] * dim if index.ndim == 1 else []
    shape = [*leading, *index.shape]
    return index.reshape(shape + [1] * (src.ndim - len(shape))).expand(src.shape)


def lanes(shape, dim):
    """Each picks a line of elements along `dim`."""
    choices = [[slice(None)] if axis == dim else range(size) for axis, size in enumerate(shape)]
    return itertools.product(*choices)


def ids_of_ranges(indptr, src):
    """-1 for a row outside every range."""
    dim = indptr.ndim - 1
    indptr = indptr.expand(*src.shape[:dim], -1)
    ids = torch.full(src.shape[: dim + 1], -1)
    for lane in lanes(ids.shape, dim):
        for group, (first, end) in enumerate(itertools.pairwise(indptr[lane].tolist())):
            ids[lane][first:end] = group
    return ids


def by_group(function, src, index, dim, size, dtype=None):
    """`function` takes a group's values and their positions."""
    ids = expanded(index, src, dim)
    result = src.new_zeros([*src.shape[:dim], size, *src.shape[dim + 1 :]], dtype=dtype)
    for lane, group in itertools.product(lanes(src.shape, dim), range(size)):
        (positions,) = (ids[lane] == group).nonzero(as_tuple=True)
        result[lane][group] = function(src[lane][positions], positions)
    return result


def reduce(name, src, index, dim, size, rounding="floor"):
    """Gives the values, and for an extreme also their positions."""

    def mean(values, _):
        mode = None if src.is_floating_point() else rounding
        return values.sum().div(max(len(values), 1), rounding_mode=mode)

    def place(values):
        numbers = [i for i, value in enumerate(values.tolist()) if value == value]
        return {"min": min, "max": max}[name](
            numbers, key=values.tolist().__getitem__, default=None
        )

    def extreme(values, _):
        return values[:0].sum() if place(values) is None else values[place(values)]

    def position(values, positions):
        return src.shape[dim] if place(values) is None else positions[place(values)]

    if name in ("min", "max"):
        return tuple(
            by_group(function, src, index, dim, size, dtype)
            for function, dtype in ((extreme, None), (position, torch.int64))
        )
    total = {"mul": lambda values, _: values.prod(), "mean": mean}
    return by_group(total.get(name, lambda values, _: values.sum()), src, index, dim, size)


def within_groups(function, src, index, dim):
    ids, result = expanded(index, src, dim), torch.zeros_like(src)
    for lane in lanes(src.shape, dim):
        for group in ids[lane].unique():
            members = ids[lane] == group
            result[lane][members] = function(src[lane][members])
    return result
