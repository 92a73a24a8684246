// Long addition, in digits of 32 bits that may pass their range until they are carried.
#include "reference/true_sum.h"

#include <array>
#include <cmath>
#include <cstdint>

namespace segbin::test {
namespace {

using Digits = std::array<std::int64_t, 72>;

int exponent_of(int digit) { return 32 * digit - 1152; }

/// Leaves each digit but the last in its range.
void carry(Digits& digits) {
  for (std::size_t i = 0; i + 1 < digits.size(); ++i) {
    digits[i + 1] += digits[i] >> 32;
    digits[i] &= 0xFFFFFFFF;
  }
}

}  // namespace

Number true_sum(const std::vector<Number>& terms) {
  Digits digits{};
  Number not_finite = 0;
  for (Number rest : terms) {
    if (!std::isfinite(rest)) not_finite += rest;
    while (std::isfinite(rest) && rest != 0) {
      const int digit = (std::ilogb(rest) - exponent_of(0)) / 32;
      const Number part = std::trunc(std::ldexp(rest, -exponent_of(digit)));
      digits[digit] += static_cast<std::int64_t>(part);
      rest -= std::ldexp(part, exponent_of(digit));
    }
  }
  if (not_finite != 0) return not_finite;

  carry(digits);
  const int sign = digits.back() < 0 ? -1 : 1;
  for (std::int64_t& digit : digits) digit *= sign;
  carry(digits);

  std::uint64_t kept = 0;
  int exponent = 0;
  for (int digit = digits.size() - 1; digit >= 0; --digit) {
    for (int bit = 31; bit >= 0 && (kept != 0 || digits[digit] != 0); --bit) {
      if (kept >> 63 == 0) {
        kept <<= 1;
        exponent = exponent_of(digit) + bit;
      }
      kept |= digits[digit] >> bit & 1;
      if (kept >> 63 != 0 && digits[digit] == 0) break;
    }
  }
  return sign * std::ldexp(static_cast<Number>(kept), exponent);
}

}  // namespace segbin::test
