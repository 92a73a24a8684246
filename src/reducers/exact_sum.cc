#include "reducers/exact_sum.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace segbin::reducers {
namespace {

constexpr ExactFormat kWide = ExactFormat::of(DType::kFloat64);
constexpr double kInfinity = std::numeric_limits<double>::infinity();

using WideState = std::array<std::uint64_t, kWide.fields()>;

/// The word that continues a number in two's complement above `word`.
std::uint64_t sign_of(std::uint64_t word) { return -(word >> 63); }

double nearest_to(const WideState& state) {
  const std::uint64_t sign = sign_of(state[kWide.words - 1]);
  int top = kWide.words - 1;
  while (top > 1 && state[top] == sign) --top;
  // Two words hold the leading 65 bits or more. Of all below, it matters only whether any is set.
  __extension__ using UInt128 = unsigned __int128;
  std::uint64_t below = 0;
  for (int word = 0; word < top - 1; ++word) below |= state[word];
  UInt128 leading = UInt128{state[top]} << 64 | state[top - 1] | (below != 0 ? 1 : 0);
  if (sign != 0) leading = -leading;
  const double size = sign != 0 && leading == 0 ? 0x1p128 : static_cast<double>(leading);
  // A result that is subnormal has too few bits to be rounded a second time.
  return std::ldexp(sign != 0 ? -size : size, 64 * (top - 1) - 1074);
}

}  // namespace

RoundedSum RoundedSum::of_state(ExactFormat format, const std::uint64_t* state, double term) {
  WideState wide{};
  auto* const end = std::copy_n(state, format.words, wide.data() + format.first_word);
  std::fill(end, wide.data() + kWide.words, sign_of(end[-1]));
  wide[kWide.flags_field()] = state[format.flags_field()];
  add_exactly(kWide, wide.data(), term);
  if (const std::uint64_t flags = wide[kWide.flags_field()]; flags != 0) {
    if (flags == kPlusInfinity) return {kInfinity};
    return {flags == kMinusInfinity ? -kInfinity : std::numeric_limits<double>::quiet_NaN()};
  }

  RoundedSum sum{nearest_to(wide)};
  if (std::isinf(sum.nearest)) {  // Its mean may be finite.
    std::shift_left(wide.begin(), wide.begin() + kWide.words, 1);
    wide[kWide.words - 1] = sign_of(wide[kWide.words - 2]);
    sum = {nearest_to(wide), 0, 0x1p64};
  }
  add_exactly(kWide, wide.data(), -sum.nearest);
  sum.rest = nearest_to(wide);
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
