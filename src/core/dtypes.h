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
constexpr DType working_dtype(DType data) { return size_of(data) == 2 ? DType::kFloat32 : data; }

/// Calls `function(std::type_identity<T>())` for the `T` among `Types` that has `dtype`.
/// Returns whether there was one.
template <typename... Types, typename Function>
bool visit_dtype(DType dtype, const Function& function) {
  return ((dtype == dtype_of<Types>() && (function(std::type_identity<Types>()), true)) || ...);
}

}  // namespace segbin::core
