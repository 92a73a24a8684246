from segbin._route import route
from segbin._types import Array, ArrayLike


def factorize(keys: ArrayLike, *, sort: bool = False) -> tuple[Array, Array]:
    """Number the distinct keys from 0, which makes segment ids of them.

    Args:
        keys: Integers or bools, of shape ``(N,)``; or ``(N, K)``, whose rows are compared whole.
        sort: Number them in ascending order, and rows in lexicographic order. Otherwise they are
            numbered in order of first appearance.

    Returns:
        The ids, as int64, and each distinct key once. ``uniques[ids]`` equals ``keys``.

    Example:
        >>> segbin.factorize([70, -3, 70])
        (array([0, 1, 0]), array([70, -3]))
        >>> segbin.factorize([[5, 1], [2, 8], [5, 1]], sort=True)[0]
        array([1, 0, 1])
    """
    ids, uniques = route(keys).factorize(keys, sort)
    return ids, uniques
