from segbin._route import route
from segbin._types import Array, ArrayLike


def byte_histogram(
    data: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    out: Array | None = None,
    accumulate: bool = False,
) -> Array:
    """Count each byte value in the whole of ``data``.

    Args:
        data: A uint8 array of any shape, or an object such as ``bytes`` or ``mmap``.
        mask: Bool or uint8, of ``data``'s shape. Bytes where it is zero are not counted.
        out: Receives the result. It may be strided.
        accumulate: Continue from the values in ``out``.

    Returns:
        ``out``, or a new array of 256 int64 counts.

    Example:
        >>> counts = segbin.byte_histogram(b"hello")
        >>> counts[list(b"helo")]
        array([1, 1, 2, 1])
    """
    return route(data, mask, out).byte_histogram(data, mask, out, accumulate)
