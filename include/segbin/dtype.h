#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "segbin/export.h"

namespace segbin {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  kBool,  ///< One byte; any nonzero value is true.
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kFloat8E4M3,  ///< The variant without infinities. Only `compare` takes it.
  kFloat8E5M2,  ///< Only `compare` takes it.
};

/// Bytes per element.
constexpr std::int64_t size_of(DType dtype) noexcept {
  switch (dtype) {
    case DType::kInt16:
    case DType::kUInt16:
    case DType::kFloat16:
    case DType::kBFloat16:
      return 2;
    case DType::kInt32:
    case DType::kUInt32:
    case DType::kFloat32:
      return 4;
    case DType::kInt64:
    case DType::kUInt64:
    case DType::kFloat64:
      return 8;
    default:
      return 1;
  }
}

/// The name that NumPy and torch use, such as "float32".
SEGBIN_API std::string_view name_of(DType dtype) noexcept;

/// An IEEE half-precision number, for storage. Construction rounds to nearest even, once.
struct SEGBIN_API Float16 {
  Float16() = default;
  explicit Float16(double value) noexcept;
  explicit operator float() const noexcept;

  std::uint16_t bits;
};

/// A bfloat16 number, for storage. Construction rounds to nearest even, once.
struct SEGBIN_API BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value) noexcept;
  explicit operator float() const noexcept;

  std::uint16_t bits;
};

/// A C++ type that has a `DType`. `char` and `std::byte` count as uint8.
template <typename T>
concept Element =
    (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, std::byte> || std::same_as<T, float> ||
    std::same_as<T, double> || std::same_as<T, Float16> || std::same_as<T, BFloat16>;

/// The `DType` of the C++ type `T`.
template <Element T>
constexpr DType dtype_of() noexcept {
  constexpr bool kSigned = std::is_signed_v<T> && !std::same_as<T, char>;
  if (std::same_as<T, bool>) return DType::kBool;
  if (std::same_as<T, Float16>) return DType::kFloat16;
  if (std::same_as<T, BFloat16>) return DType::kBFloat16;
  if (std::same_as<T, float>) return DType::kFloat32;
  if (std::same_as<T, double>) return DType::kFloat64;
  if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUInt8;
  if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUInt16;
  if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUInt32;
  return kSigned ? DType::kInt64 : DType::kUInt64;
}

}  // namespace segbin
