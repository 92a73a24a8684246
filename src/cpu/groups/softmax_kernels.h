// The steps of a softmax and of its gradient, on a block of rows that lie in a buffer.
#pragma once

#include <cstdint>

namespace segbin::cpu {

/// Row `i` belongs to row `slots[i]` of each table. Neither rows nor tables have gaps.
template <typename T>
struct SlottedRows {
  T* values;
  const std::uint32_t* slots;
  std::int64_t count;
  std::int64_t columns;
};

template <typename T>
struct SoftmaxKernels {
  /// A NaN may or may not become the peak. Either way it reaches the total.
  void (*raise_peaks)(SlottedRows<T> rows, T* peaks);
  void (*subtract)(SlottedRows<T> rows, const T* table);
  void (*multiply)(SlottedRows<T> rows, const T* table);
  void (*exponentiate)(T* values, std::int64_t count);
  /// In float64, where the terms of a large segment would be lost in float32.
  void (*add_to_totals)(SlottedRows<T> rows, double* totals);
};

/// For float and double.
template <typename T>
SoftmaxKernels<T> softmax_kernels();

}  // namespace segbin::cpu
