// Plain loops for reductions that are so small that the library would take longer to plan them. In
// a training step its code is out of the cache, and a call costs about 10 us on Zen 3.
//
// They give the library's bits. `T` is float or double.
#pragma once

#include <cstdint>
#include <span>

namespace segbin::python::small {

/// The slot of each row, or -1 for one that is dropped.
using Slots = std::span<const std::int32_t>;

/// Rows without gaps.
template <typename T>
struct Matrix {
  T* row(std::int64_t i) const { return data + i * width; }
  std::int64_t size() const { return rows * width; }

  T* data;
  std::int64_t rows;
  std::int64_t width;
};

/// Whether the thread rounds to nearest and keeps subnormals, as the library always does.
bool has_standard_arithmetic();

template <typename T>
struct Kernels {
  using Input = Matrix<const T>;
  using Output = Matrix<T>;

  // These three fail if a sum is NaN, whose payload depends on the instructions that made it.
  static bool sum(Input data, Slots slots, Output result);
  /// Adds in float64.
  static bool precise_sum(Input data, Slots slots, Output result);
  static bool mean(Input data, Slots slots, T fill, Output result);

  static void extreme(bool is_max, Input data, Slots slots, T fill, Output result,
                      std::int64_t* index);

  static void sum_backward(Input grad, Slots slots, Output result);
  static void mean_backward(Input grad, Slots slots, Output result);
  static void extreme_backward(Input grad, const std::int64_t* index, Output result);
};

}  // namespace segbin::python::small
