// Scalar conversion of the float formats narrower than float32. Only integer arithmetic rounds, so
// the floating-point mode has no effect.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "segbin/dtype.h"

namespace segbin::core {

/// Rounds to the nearest even value of a 16-bit IEEE-style format.
template <int kMantissaBits>
constexpr std::uint16_t round_to_16_bits(double value) {
  constexpr int kBias = (1 << (14 - kMantissaBits)) - 1;
  constexpr std::uint64_t kInfinity = (2 * kBias + 1) << kMantissaBits;
  constexpr std::uint64_t kImplicitOne = std::uint64_t{1} << 52;

  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = (bits >> 48) & 0x8000;
  const std::uint64_t fraction = bits & (kImplicitOne - 1);
  const int exponent = static_cast<int>((bits >> 52) & 0x7FF) - 1023;
  if (exponent == 1024 && fraction != 0) return sign | kInfinity | (1U << (kMantissaBits - 1));

  // A subnormal result keeps fewer bits, and has the smallest normal's exponent.
  const int biased = std::max(exponent + kBias, 1);
  const int dropped = std::min(52 - kMantissaBits + biased - (exponent + kBias), 63);
  const std::uint64_t mantissa = kImplicitOne | fraction;
  const std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
  const std::uint64_t rounded = (mantissa + below_half + ((mantissa >> dropped) & 1)) >> dropped;
  // The implicit one and any carry of the rounding add into the exponent field.
  const std::uint64_t magnitude = (std::uint64_t(biased - 1) << kMantissaBits) + rounded;
  return sign | std::min(magnitude, kInfinity);
}

constexpr float to_float(BFloat16 value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
}

constexpr float to_float(Float16 value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  const std::uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  const std::uint32_t normal = (magnitude << 13) + (rebias << 23);
  const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : normal));
}

/// E5M2 is the upper byte of a float16.
constexpr float float8_e5m2_to_float(std::uint8_t bits) {
  return to_float(std::bit_cast<Float16>(static_cast<std::uint16_t>(bits << 8)));
}

/// E4M3 is a float16 scaled by 2^8, with one NaN and no infinity.
constexpr float float8_e4m3_to_float(std::uint8_t bits) {
  if ((bits & 0x7F) == 0x7F) return std::numeric_limits<float>::quiet_NaN();
  const auto half = static_cast<std::uint16_t>((bits & 0x80) << 8 | (bits & 0x7F) << 7);
  return to_float(std::bit_cast<Float16>(half)) * 256;
}

}  // namespace segbin::core
