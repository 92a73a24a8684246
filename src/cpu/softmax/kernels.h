// The steps of a softmax and of its gradient that lie between their reductions. Those are a maximum
// and a sum, which is in float64, as the terms of a large segment would be lost in float32.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace segbin::cpu {

/// Rows without gaps, each with its slot.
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

/// A finite peak makes a slot of nothing but -inf give zeros and not NaN.
template <typename T>
inline constexpr T kLeastPeak = std::numeric_limits<T>::lowest();

/// The peak's own term is 1, so only a total of 0 is below that.
template <typename T>
void invert_totals(const double* totals, std::int64_t count, T* factors) {
  std::transform(totals, totals + count, factors,
                 [](double total) { return 1 / std::max(static_cast<T>(total), T{1}); });
}

/// For float and double.
template <typename T>
SoftmaxKernels<T> softmax_kernels();

}  // namespace segbin::cpu
