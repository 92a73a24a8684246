// Bin edges, prepared so that a value finds its bin in a few steps.
//
// Both methods start from a `Ruler`, which maps a value to an integer "mark". Each of its rounded
// operations is monotonic, so the mapping is too: a value with a lower mark than an edge is below
// that edge, and one with a higher mark is above it. Only values with a mark near that of an edge
// need an exact comparison.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <variant>
#include <vector>

#include "core/arithmetic.h"

namespace segbin {
class Bins;
}

namespace segbin::core {

struct Ruler {
  /// Adding this leaves the nearest integer in the low half of a double's bits.
  static constexpr double kRounder = 0x1.8p52;

  /// NaN gets the least mark.
  std::int32_t mark(double value) const {
    const double scaled = (value - origin) * scale;
    const double raised = scaled > least ? scaled : least;
    return static_cast<std::int32_t>(
        std::bit_cast<std::int64_t>(std::min(raised, most) + kRounder));
  }

  double origin;
  double scale;
  double least;
  double most;
};

/// A cheap substitute for the logarithm of a positive value: the upper half of its bits. It is at
/// most 0 for a value that is at most 0.
inline double magnitude(double value) {
  return static_cast<std::int32_t>(std::bit_cast<std::int64_t>(value) >> 32);
}

/// For edges that are nearly equally spaced. The mark of edge `k` is within `guard` of
/// `k << fraction_bits`, so only a value whose mark is that close must be compared with the edge.
struct EvenSpacing {
  Ruler ruler;
  int fraction_bits;
  std::int32_t guard;
};

/// For any edges. A binary search of `steps` steps starts from `edges_below[mark]`.
struct UnevenSpacing {
  Ruler ruler;
  /// Whether the ruler measures `magnitude(value)`.
  bool is_logarithmic;
  int steps;
  std::vector<std::int32_t> edges_below = {};
};

struct BinEdges {
  static const BinEdges& of(const Bins& bins);

  /// There are from 1 to 2^31 - 1 edges, which neither fall nor are NaN.
  BinEdges(std::vector<double> given, std::vector<Int128> given_integers);

  std::int32_t bins;
  /// `bins + 1` of them, and then NaNs as far as a search may read.
  std::vector<double> edges;
  /// The exact edges, if they are integers that a double may confuse with their neighbours.
  std::vector<Int128> integers;
  std::variant<EvenSpacing, UnevenSpacing> spacing;
};

}  // namespace segbin::core
