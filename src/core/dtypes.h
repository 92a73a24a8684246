// Kinds of dtype, and the step from a run-time dtype to a C++ type.
#pragma once

#include <cstdint>
#include <type_traits>

#include "segbin/dtype.h"

namespace segbin::core {

/// Bool counts as an integer.
constexpr bool is_integer(DType dtype) { return dtype <= DType::kUInt64; }

/// The float types that operators compute with, so not the 8-bit ones.
constexpr bool is_float(DType dtype) {
  return dtype >= DType::kFloat16 && dtype <= DType::kFloat64;
}

/// The narrowest dtype in which data is combined.
constexpr DType working_dtype(DType data) {
  if (size_of(data) < 4) return is_float(data) ? DType::kFloat32 : DType::kInt32;
  return data == DType::kUInt32 ? DType::kInt64 : data;
}

constexpr bool is_signed_integer(DType dtype) {
  return dtype == DType::kInt8 || dtype == DType::kInt16 || dtype == DType::kInt32 ||
         dtype == DType::kInt64;
}

/// Calls `function(std::type_identity<T>())` for the `T` among `Types` that has `dtype`.
/// Returns whether there was one.
template <typename... Types, typename Function>
bool visit_dtype(DType dtype, const Function& function) {
  return ((dtype == dtype_of<Types>() && (function(std::type_identity<Types>()), true)) || ...);
}

/// The same, for the signed integer type that is as large as `dtype`.
template <typename Function>
void visit_size(DType dtype, const Function& function) {
  const auto visit = [&](auto... word) {
    static_cast<void>((
        (size_of(dtype) == sizeof word && (function(std::type_identity<decltype(word)>()), true)) ||
        ...));
  };
  visit(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
}

}  // namespace segbin::core
