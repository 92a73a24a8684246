#include "reducers/exact_sum.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace segbin::reducers {
namespace {

constexpr ExactFormat kWide = ExactFormat::of(DType::kFloat64);
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The word that continues a number in two's complement above `word`.
std::uint64_t sign_of(std::uint64_t word) { return -(word >> 63); }

double nearest_to(ExactFormat format, const std::uint64_t* state) {
  const std::uint64_t sign = sign_of(state[format.words - 1]);
  int top = format.words - 1;
  while (top > 1 && state[top] == sign) --top;
  // Two words hold the leading 65 bits or more. Of all below, it matters only whether any is set.
  __extension__ using UInt128 = unsigned __int128;
  std::uint64_t below = 0;
  for (int word = 0; word < top - 1; ++word) below |= state[word];
  UInt128 leading = UInt128{state[top]} << 64 | state[top - 1] | (below != 0 ? 1 : 0);
  if (sign != 0) leading = -leading;
  const double size = sign != 0 && leading == 0 ? 0x1p128 : static_cast<double>(leading);
  // A result that is subnormal has too few bits to be rounded a second time.
  return std::ldexp(sign != 0 ? -size : size, 64 * (format.first_word + top - 1) - 1074);
}

/// Makes a state of `format` one of `kWide`.
void widen(ExactFormat format, std::uint64_t* state) {
  const std::uint64_t flags = state[format.flags_field()];
  std::uint64_t* const end = state + format.first_word + format.words;
  std::copy_n(state, format.words, state + format.first_word);
  std::fill_n(state, format.first_word, 0);
  std::fill(end, state + kWide.words, sign_of(end[-1]));
  state[kWide.flags_field()] = flags;
}

}  // namespace

RoundedSum RoundedSum::of_state(ExactFormat format, std::uint64_t* state, double term) {
  if (term != 0 && !format.is_wide()) widen(std::exchange(format, kWide), state);
  add_exactly(format, state, term);
  if (const std::uint64_t flags = state[format.flags_field()]; flags != 0) {
    if (flags == kPlusInfinity) return {kInfinity};
    return {flags == kMinusInfinity ? -kInfinity : std::numeric_limits<double>::quiet_NaN()};
  }

  RoundedSum sum{nearest_to(format, state)};
  if (std::isinf(sum.nearest)) {  // Its mean may be finite.
    std::shift_left(state, state + format.words, 1);
    state[format.words - 1] = sign_of(state[format.words - 2]);
    sum = {nearest_to(format, state), 0, 0x1p64};
  }
  add_exactly(format, state, -sum.nearest);
  sum.rest = nearest_to(format, state);
  return sum;
}

double RoundedSum::as(DType dtype) const {
  const auto bits = std::bit_cast<std::uint64_t>(nearest);
  if (dtype == DType::kFloat64 || rest == 0 || bits % 2 == 1) return nearest * scale;
  // The odd one of the two doubles around the sum is never a tie in a narrower dtype.
  return std::bit_cast<double>((rest > 0) == (nearest > 0) ? bits + 1 : bits - 1) * scale;
}

double RoundedSum::over(std::int64_t count) const {
  const auto divisor = static_cast<double>(count);
  const double quotient = nearest / divisor;
  if (rest == 0) return quotient * scale;
  return (quotient + (std::fma(-quotient, divisor, nearest) + rest) / divisor) * scale;
}

}  // namespace segbin::reducers
