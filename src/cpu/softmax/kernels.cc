#include "cpu/softmax/kernels.h"

#include <algorithm>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/softmax/kernels.cc"
#include <hwy/foreach_target.h>

#include "core/exp-inl.h"
#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

/// Replaces each value by `combine(value, cell)`. Attention has few heads, so rows of just one
/// vector have loops of their own.
template <int kColumns, typename T, typename Combine>
HWY_INLINE void combine_with_cells(const SlottedRows<T> rows, const T* table, std::int64_t stride,
                                   const Combine& combine) {
  const auto update = [&](auto d, T* values, const T* cells) HWY_ATTR {
    hn::StoreU(combine(hn::LoadU(d, values), hn::LoadU(d, cells)), d, values);
  };
  if constexpr (kColumns > 0) {
    if (rows.columns != kColumns)
      return combine_with_cells<kColumns / 2>(rows, table, stride, combine);
    std::int64_t i = 0;
    if constexpr (kColumns == 1 && sizeof(T) == 4) {
      const hn::ScalableTag<T> d;
      const hn::RebindToSigned<decltype(d)> di;
      for (; stride == 1 && i + kLanes<T> <= rows.count; i += kLanes<T>) {
        const auto slots = hn::LoadU(di, reinterpret_cast<const std::int32_t*>(rows.slots) + i);
        hn::StoreU(combine(hn::LoadU(d, rows.values + i), hn::GatherIndex(d, table, slots)), d,
                   rows.values + i);
      }
    }
    for (; i < rows.count; ++i) {
      update(hn::CappedTag<T, kColumns>(), rows.values + i * kColumns,
             table + rows.slots[i] * stride);
    }
  } else {
    for (std::int64_t i = 0; i < rows.count; ++i) {
      T* const values = rows.values + i * rows.columns;
      const T* const cells = table + rows.slots[i] * stride;
      for_each_vector<T>(rows.columns, [&](auto d, std::int64_t column) HWY_ATTR {
        update(d, values + column, cells + column);
      });
    }
  }
}

template <typename T>
HWY_FLATTEN void subtract(SlottedRows<T> rows, const T* table, std::int64_t stride) {
  combine_with_cells<kLanes<T>>(rows, table, stride,
                                [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
}

template <typename T>
HWY_FLATTEN void multiply(SlottedRows<T> rows, const T* table, std::int64_t stride) {
  combine_with_cells<kLanes<T>>(rows, table, stride,
                                [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
}

template <typename T>
void exponentiate(T* values, std::int64_t count) {
  // Buffers have room for whole vectors, so the lanes past the end only need initialising.
  const std::int64_t padded = core::round_up(count, kLanes<T>);
  std::fill(values + count, values + padded, 0);
  const hn::ScalableTag<T> d;
  for (std::int64_t i = 0; i < padded; i += kLanes<T>) {
    hn::StoreU(core::HWY_NAMESPACE::exp(d, hn::LoadU(d, values + i)), d, values + i);
  }
}

template <typename T>
SoftmaxKernels<T> softmax_kernels() {
  return {subtract<T>, multiply<T>, exponentiate<T>};
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

template <typename T>
SoftmaxKernels<T> softmax_kernels() {
  return SEGBIN_DISPATCH(softmax_kernels<T>)();
}

template SoftmaxKernels<float> softmax_kernels();
template SoftmaxKernels<double> softmax_kernels();

}  // namespace segbin::cpu
#endif
