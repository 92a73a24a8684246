// The exact sum of floats. Every double is a multiple of 2^-1074, so a sum of doubles can be kept
// as one long integer, and two such sums merge by integer addition.
#pragma once

#include <bit>
#include <cstdint>

#include "core/arithmetic.h"
#include "segbin/dtype.h"

namespace segbin::reducers {

/// Which 64-bit words of that integer a sum of fewer than 2^63 elements of one dtype can reach. A
/// state is those words, in two's complement with the lowest first, then the `NotFinite` flags, and
/// then the count.
struct ExactFormat {
  static constexpr int kMostWords = 34;
  static constexpr int kMostFields = kMostWords + 2;

  /// For elements of `dtype`.
  static constexpr ExactFormat of(DType dtype) {
    const bool fits_float = size_of(dtype) <= 2 || dtype == DType::kFloat32;
    return fits_float ? ExactFormat{14, 6} : ExactFormat{0, kMostWords};
  }

  /// Whether the elements need a double, and not just a float.
  constexpr bool is_wide() const { return words == kMostWords; }
  constexpr int flags_field() const { return words; }
  constexpr int count_field() const { return words + 1; }
  constexpr int fields() const { return words + 2; }

  int first_word;
  int words;
};

/// A sum with both flags is NaN, so adding a NaN sets both.
enum NotFinite : std::uint64_t { kPlusInfinity = 1, kMinusInfinity = 2 };

/// Adds `value`, which is an element of the format's dtype or a sum of such. The count is
/// unchanged.
constexpr void add_exactly(ExactFormat format, std::uint64_t* state, double value) {
  constexpr std::uint64_t kOne = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const bool is_negative = bits >> 63 != 0;
  const auto exponent = static_cast<int>(bits >> 52 & 0x7FF);
  std::uint64_t significand = bits & (kOne - 1);
  if (exponent == 0x7FF) {
    const std::uint64_t infinity = is_negative ? kMinusInfinity : kPlusInfinity;
    state[format.flags_field()] |= significand != 0 ? kPlusInfinity | kMinusInfinity : infinity;
    return;
  }
  if (exponent > 0) significand |= kOne;
  if (significand == 0) return;
  const int zeros = std::countr_zero(significand);  // They may lie below the format's first word.
  const int place = (exponent > 0 ? exponent - 1 : 0) + zeros;
  const auto odd = static_cast<std::int64_t>(significand >> zeros);
  core::Int128 carry = core::Int128{is_negative ? -odd : odd} << (place % 64);
  for (int word = place / 64 - format.first_word; word < format.words && carry != 0; ++word) {
    carry += state[word];
    state[word] = static_cast<std::uint64_t>(carry);
    carry >>= 64;
  }
}

constexpr void merge_exactly(ExactFormat format, std::uint64_t* state, const std::uint64_t* later) {
  core::Int128 carry = 0;
  for (int word = 0; word < format.words; ++word) {
    carry += core::Int128{state[word]} + later[word];
    state[word] = static_cast<std::uint64_t>(carry);
    carry >>= 64;
  }
  state[format.flags_field()] |= later[format.flags_field()];
  state[format.count_field()] += later[format.count_field()];
}

/// An exact sum as `(nearest + rest) * scale`. Equal sums give equal fields, however they were
/// added.
struct RoundedSum {
  /// For a sum of two finite doubles that is far from overflowing.
  static RoundedSum of_pair(double a, double b) {
    const double nearest = a + b;
    const double b_part = nearest - a;
    return {nearest, (a - (nearest - b_part)) + (b - b_part)};
  }

  /// For the sum of `state` and of one more `term`. It works in `state`, which has room for
  /// `kMostFields`.
  static RoundedSum of_state(ExactFormat format, std::uint64_t* state, double term);

  /// A double that rounds to `dtype` as the true sum does.
  double as(DType dtype) const;

  /// The sum divided by a positive `count`, within little more than half a unit in the last place.
  double over(std::int64_t count) const;

  double nearest;
  /// The sum less `nearest`, also rounded. It is 0 only if `nearest` is exact.
  double rest = 0;
  /// 1, unless the sum is finite and too large for a double.
  double scale = 1;
};

}  // namespace segbin::reducers
