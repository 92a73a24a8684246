from segbin._route import route
from segbin._types import Array, ArrayLike


def byte_histogram(
    data: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    out: Array | None = None,
    accumulate: bool = False,
) -> Array:
    """Count how often each of the 256 byte values occurs in ``data``.

    Args:
        data: A uint8 array of any shape, or an object such as ``bytes`` or ``mmap``.
        mask: A bool or uint8 array of ``data``'s shape. Bytes where it is zero are not counted.
        out: An existing array to write the result to. It may be strided.
        accumulate: If true, add to the values already in ``out`` instead of overwriting them.

    Returns:
        An int64 array of 256 counts.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match, or an option is invalid.

    Example:
        >>> counts = segbin.byte_histogram(b"hello")
        >>> counts[list(b"helo")]
        array([1, 1, 2, 1])
    """
    return route(data, mask, out).byte_histogram(data, mask, out, accumulate)
