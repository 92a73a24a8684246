from segbin._route import route
from segbin._types import Array, ArrayLike


def factorize(keys: ArrayLike, *, sort: bool = False) -> tuple[Array, Array]:
    """Turn arbitrary integer keys into segment ids, by numbering the distinct keys from 0.

    Args:
        keys: Integers or bools of shape ``(N,)`` or ``(N, K)``. With two axes, each row is one key,
            such as the coordinates of a voxel.
        sort: If true, number the keys in ascending order, which for rows is lexicographic order.
            Otherwise they are numbered in the order in which they first appear.

    Returns:
        The pair ``(ids, uniques)``. ``ids`` has an int64 for each key, and ``uniques`` has each
        distinct key once, so that ``uniques[ids]`` equals ``keys``.

    Raises:
        TypeError: The keys are not integers or bools.
        ValueError: ``keys`` does not have one or two axes.

    Example:
        >>> segbin.factorize([70, -3, 70])
        (array([0, 1, 0]), array([70, -3]))
        >>> segbin.factorize([[5, 1], [2, 8], [5, 1]], sort=True)[0]
        array([1, 0, 1])
    """
    ids, uniques = route(keys).factorize(keys, sort)
    return ids, uniques
