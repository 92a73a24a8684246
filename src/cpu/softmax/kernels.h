// The elementwise steps of a softmax and of its gradient, which run between two reductions: a
// maximum and a sum. The sum is in float64, as float32 would lose the terms of a large segment.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace segbin::cpu {

/// Contiguous rows, each with its slot.
template <typename T>
struct SlottedRows {
  T* values;
  const std::uint32_t* slots;
  std::int64_t count;
  std::int64_t columns;
};

/// A slot's cells start `stride` after those of the one before.
template <typename T>
struct SoftmaxKernels {
  void (*subtract)(SlottedRows<T> rows, const T* table, std::int64_t stride);
  void (*multiply)(SlottedRows<T> rows, const T* table, std::int64_t stride);
  void (*exponentiate)(T* values, std::int64_t count);
};

/// The least value that a slot's maximum is given. It is finite, so that a slot with nothing but
/// -inf gives zeros and not NaN.
template <typename T>
inline constexpr T kLeastPeak = std::numeric_limits<T>::lowest();

/// Sets `factors` to `1 / totals`. The maximum contributes a term of 1, so the lower limit of 1
/// only affects a total of 0.
template <typename T>
void invert_totals(const double* totals, std::int64_t count, T* factors) {
  std::transform(totals, totals + count, factors,
                 [](double total) { return 1 / std::max(static_cast<T>(total), T{1}); });
}

/// For float and double.
template <typename T>
SoftmaxKernels<T> softmax_kernels();

}  // namespace segbin::cpu
