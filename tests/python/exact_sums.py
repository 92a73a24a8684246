"""Values that are hard to sum, and their true sums by rational arithmetic."""

from fractions import Fraction

import ml_dtypes
import numpy as np


def hard_values(rng, size, dtype):
    """Over the whole exponent range, subnormals included. The large ones cancel."""
    info = ml_dtypes.finfo(dtype)
    exponents = rng.integers(info.minexp - info.nmant, info.maxexp - 1, size)
    wild = np.ldexp(rng.uniform(-1, 1, size), exponents)
    values = np.where(rng.random(size) < 0.5, wild, rng.standard_normal(size)).astype(dtype)
    large = np.flatnonzero(abs(values[: size // 2].astype(float)) > 9)
    values[size // 2 :][abs(values[size // 2 :].astype(float)) > 9] = 1
    values[large + size // 2] = -values[large]
    return values


def hard_case(rng, size, segments, dtype):
    """An even number of values, with ids that keep each pair that cancels together."""
    return hard_values(rng, size, dtype), np.tile(rng.integers(0, segments, size // 2), 2)


def rounded(value, dtype):
    """Once, to nearest even. It must not overflow."""
    info = ml_dtypes.finfo(dtype)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    return float(round(value / unit) * unit)


def true_sums(values, ids, segments):
    return [sum(map(Fraction, values[ids == s].astype(float)), Fraction()) for s in range(segments)]


def rounded_sums(values, ids, segments):
    sums = true_sums(values, ids, segments)
    return np.array([rounded(each, values.dtype) for each in sums]).astype(values.dtype)
