from dataclasses import dataclass

from segbin import _core
from segbin._types import ArrayLike, DTypeLike


@dataclass(frozen=True)
class Comparison:
    """The result of ``compare``. As a condition, it is true if the comparison passed.

    - ``mere`` is the mean relative error.
    - ``mare`` is the maximum relative error.
    - ``threshold`` is the standard's threshold for the dtype, or 0 if the elements must be equal.
    - ``passed`` is whether ``mere < threshold`` and ``mare < 10 * threshold``. With a threshold of
      0, it is whether all elements are equal.
    - ``worst_index`` is the index of the first element with the largest error, or None if the
      arrays are empty.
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
    """Check a result against a reference by CANN's precision standard.

    An element's relative error is ``abs(actual - golden) / (abs(golden) + 1e-7)``. The mean and the
    maximum of these errors are held to a threshold that depends on the dtype. Integers must be
    equal, unless ``dtype`` is given. A NaN matches only a NaN, and an infinity only itself.

    Args:
        actual: The result to check.
        golden: The reference, of ``actual``'s shape and any dtype.
        dtype: The float dtype, or ``"hifloat32"``, whose threshold applies. The default is
            ``actual``'s dtype.

    Returns:
        A ``Comparison``, which is true if the check passed. A failed check does not raise.

    Raises:
        TypeError: An array has an unsupported dtype.
        ValueError: The shapes do not match.

    Example:
        >>> golden = np.array([1.0, 0.1])
        >>> result = segbin.compare(golden.astype(np.float16), golden)
        >>> result.passed, result.threshold, result.worst_index
        (True, 0.0009765625, (1,))
    """
    return Comparison(*_core.compare(actual, golden, dtype))
