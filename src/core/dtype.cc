#include "segbin/dtype.h"

#include <array>

#include "core/small_float.h"

namespace segbin {

std::string_view name_of(DType dtype) noexcept {
  static constexpr std::array<std::string_view, 15> kNames = {
      "bool",   "int8",    "uint8",    "int16",   "uint16",  "int32",         "uint32",     "int64",
      "uint64", "float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"};
  const auto index = static_cast<std::size_t>(dtype);
  return index < kNames.size() ? kNames[index] : "an unknown dtype";
}

Float16::Float16(double value) noexcept : bits(core::round_to_16_bits<10>(value)) {}
Float16::operator float() const noexcept { return core::to_float(*this); }

BFloat16::BFloat16(double value) noexcept : bits(core::round_to_16_bits<7>(value)) {}
BFloat16::operator float() const noexcept { return core::to_float(*this); }

}  // namespace segbin
