// Arithmetic on shapes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "segbin/dims.h"
#include "segbin/dtype.h"

namespace segbin::core {

/// The bytes of a dense array, or nothing if they cannot be indexed in 64 bits. As in NumPy, the
/// other axes of an empty array must be indexable too, so no part of a valid shape overflows.
inline std::optional<std::int64_t> dense_bytes(DType dtype, const Dims& shape) {
  std::int64_t bytes = size_of(dtype);
  bool empty = false;
  for (const std::int64_t size : shape) {
    empty |= size == 0;
    if (size != 0 && __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return empty ? 0 : bytes;
}

/// The product of the axes from `first` up to `end` of a valid shape.
inline std::int64_t product(const Dims& shape, int first, int end) {
  std::int64_t result = 1;
  for (int axis = first; axis < end; ++axis) result *= shape[axis];
  return result;
}

/// `shape` less its last axis.
inline Dims leading_axes(const Dims& shape) { return std::span(shape.begin(), shape.end() - 1); }

/// The index of the element at row-major `position`.
Dims unravel(std::int64_t position, const Dims& shape);

}  // namespace segbin::core
