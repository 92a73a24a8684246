#include "cpu/rows/row_kernels.h"

#include <algorithm>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows/row_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
HWY_FLATTEN void divide(const std::uint32_t* divisors, std::int64_t rows, std::int64_t columns,
                        void* values) {
  auto* row = static_cast<T*>(values);
  const auto divisor = [divisors](std::int64_t i) {
    return static_cast<T>(static_cast<std::int32_t>(std::max(divisors[i], 1U)));
  };
  if (columns == 1) {
    for (std::int64_t i = 0; i < rows; ++i) row[i] /= divisor(i);
    return;
  }
  for (std::int64_t i = 0; i < rows; ++i, row += columns) {
    for_each_vector<T>(columns, [row, by = divisor(i)](auto d, std::int64_t column) HWY_ATTR {
      hn::StoreU(hn::Div(hn::LoadU(d, row + column), hn::Set(d, by)), d, row + column);
    });
  }
}

// Left to the compiler's vectoriser, as Highway cannot narrow a mask.
template <typename T>
void keep_named(const PlainRows& rows, const PlainRows& indices, const std::uint32_t* positions,
                std::int64_t columns, void* kept) {
  auto* HWY_RESTRICT to = static_cast<T*>(kept);
  for (std::int64_t i = 0; i < rows.list.count; ++i, to += columns) {
    fetch_with_indices<T>(rows, indices, i, columns);
    const T* const row = rows.row<T>(rows.list[i]);
    const auto* const index = indices.row<std::int64_t>(indices.list[i]);
    const std::int64_t position = positions[i];
    for (std::int64_t column = 0; column < columns; ++column) {
      const T value = row[column];
      to[column] = index[column] == position ? value : 0;
    }
  }
}

RowKernels row_kernels(DType dtype) {
  if (dtype == DType::kFloat32) return {divide<float>, keep_named<float>};
  return {divide<double>, keep_named<double>};
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

RowKernels row_kernels(DType dtype) { return SEGBIN_DISPATCH(row_kernels)(dtype); }

}  // namespace segbin::cpu
#endif
