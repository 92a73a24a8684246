from dataclasses import dataclass

from segbin import _core
from segbin._types import ArrayLike, DTypeLike


@dataclass(frozen=True)
class Comparison:
    """What ``compare`` found. It is true if it passed.

    Attributes:
        mere: The mean relative error.
        mare: The maximum relative error.
        threshold: The standard's T; 0 where elements must be equal.
        passed: Whether ``mere < T`` and ``mare < 10 * T``, or all elements are equal if T is 0.
        worst_index: The first element with the largest error; None for empty arrays.
    """

    mere: float
    mare: float
    threshold: float
    passed: bool
    worst_index: tuple[int, ...] | None

    def __bool__(self) -> bool:
        # Otherwise `assert compare(...)` could never fail.
        return self.passed


def compare(actual: ArrayLike, golden: ArrayLike, *, dtype: DTypeLike | None = None) -> Comparison:
    """Check ``actual`` against ``golden`` by CANN's precision standard.

    An element's relative error is ``|actual - golden| / (|golden| + 1e-7)``. Integers must be
    equal, unless ``dtype`` is given. NaN matches only NaN, and an infinity only itself.

    Args:
        actual: The result to check.
        golden: The reference, of ``actual``'s shape and any dtype.
        dtype: The float dtype, or ``"hifloat32"``, whose threshold applies. By default
            ``actual``'s.

    Example:
        >>> golden = np.array([1.0, 0.1])
        >>> result = segbin.compare(golden.astype(np.float16), golden)
        >>> result.passed, result.threshold, result.worst_index
        (True, 0.0009765625, (1,))
    """
    return Comparison(*_core.compare(actual, golden, dtype))
