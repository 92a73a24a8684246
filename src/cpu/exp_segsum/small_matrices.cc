// A small matrix is packed as one triangle. The triangles of many matrices are summed,
// exponentiated and unpacked together.
#include <algorithm>

#include "core/simd.h"
#include "cpu/exp_segsum/forward_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exp_segsum/small_matrices.cc"
#include <hwy/foreach_target.h>

#include "cpu/exp_segsum/triangles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

using core::Range;

template <typename R>
HWY_NOINLINE void sum_triangles(const double* x, int n, int count, R* packed) {
  for (int matrix = 0; matrix < count; ++matrix, x += n, packed += triangle_size(n)) {
    Columns<R, kMaxSmallMatrix>().pack(x, n, packed, [](int /*row*/) {});
  }
}

/// For matrices of at most `kWidth` rows.
template <typename T, int kWidth>
void write_small_matrices(const core::Elements& x, const core::MutableElements& y, int n,
                          Range matrices) {
  using R = Real<T>;
  constexpr int kCapacity = 2048;
  double buffer[kCapacity / 2];
  HWY_ALIGN R sums[kCapacity / 2 + kSlack];
  HWY_ALIGN T results[std::size(sums)];
  HWY_ALIGN T entries[kCapacity + kSlack];

  if (n == 1) {
    std::fill_n(entries, std::min<std::int64_t>(kCapacity, matrices.size), one<T>());
    for (const Range block : core::Chunks(matrices, kCapacity)) y.write(block, entries);
    return;
  }
  const bool may_be_direct = y.is_dense() && !y.prefers_streaming();
  const int packed = triangle_size(n);
  for (const Range block : core::Chunks(matrices, kCapacity / (n * n))) {
    const int count = block.size;
    const double* const inputs = x.view({block.first * n, block.size * n}, buffer);
    sum_triangles(inputs, n, count, sums);
    std::fill_n(sums + count * packed, kSlack, 0);
    std::fill_n(results + count * packed, kSlack, T{});
    exponentiate(sums, count * packed, extent_of<R>({inputs, inputs + count * n}, n).is_in_range,
                 results);

    // Writing a row overruns its end, so the last rows of this task go through the buffer.
    const Range written{block.first * n * n, block.size * n * n};
    const bool is_direct = may_be_direct && written.end() + kSlack <= matrices.end() * n * n;
    T* to = is_direct ? static_cast<T*>(y.data()) + written.first : entries;
    for (int matrix = 0; matrix < count; ++matrix) {
      const T* const triangle = results + matrix * packed;
#pragma GCC unroll 32
      for (int row = 0; row < kWidth; ++row) {
        if (row == n) break;
        unpack_row<kWidth>(triangle + triangle_size(row), row, to);
        to += n;
      }
    }
    if (!is_direct) y.write(written, entries);
  }
}

template <typename T>
auto small_matrix_writer_for(std::int64_t n) {
  if (n <= 4) return write_small_matrices<T, 4>;
  if (n <= 8) return write_small_matrices<T, 8>;
  return n <= 16 ? write_small_matrices<T, 16> : write_small_matrices<T, kMaxSmallMatrix>;
}

auto small_matrix_writer(DType dtype, std::int64_t n) {
  if (dtype == DType::kFloat16) return small_matrix_writer_for<Float16>(n);
  if (dtype == DType::kBFloat16) return small_matrix_writer_for<BFloat16>(n);
  return dtype == DType::kFloat32 ? small_matrix_writer_for<float>(n)
                                  : small_matrix_writer_for<double>(n);
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void write_small_matrices(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                          core::Range matrices) {
  SEGBIN_DISPATCH(small_matrix_writer)(y.dtype(), n)(x, y, n, matrices);
}

}  // namespace segbin::cpu
#endif
