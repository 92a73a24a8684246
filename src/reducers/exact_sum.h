// The true sum of floats. Every double is a whole number of 2^-1074, so a sum of them is one long
// integer, and such sums merge by integer addition.
#pragma once

#include <bit>
#include <cstdint>

#include "core/arithmetic.h"
#include "segbin/dtype.h"

namespace segbin::reducers {

/// The words of that integer which fewer than 2^63 elements can reach. A state is those words, in
/// two's complement and the lowest first, then the `NotFinite` flags, and then the count.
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

/// A sum with both is NaN, so a NaN counts as both.
enum NotFinite : std::uint64_t { kPlusInfinity = 1, kMinusInfinity = 2 };

/// `value` is a sum of elements of the format's dtype. It is not counted.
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

/// A true sum as `(nearest + rest) * scale`, which depends on nothing but that sum.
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

  /// Within little more than half a unit in the last place. `count` is above 0.
  double over(std::int64_t count) const;

  double nearest;
  /// What that leaves, rounded too. It is 0 only if nothing is left.
  double rest = 0;
  /// 1, unless the sum is finite and too large for a double.
  double scale = 1;
};

}  // namespace segbin::reducers
