// Small float32 matrices in scratch memory, and the vector kernels that the scan is written in.
//
// Both axes are padded, so that no kernel has a ragged edge. Padding may hold anything: kernels
// compute on it, but it never enters the sum for a real element.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"
#include "core/scratch.h"
#include "cpu/ssd_scan/prefetcher.h"

namespace segbin::cpu::ssd {

/// A whole number of vectors and of register tiles on every instruction set.
inline constexpr std::int64_t kPadding = 16;

constexpr std::int64_t padded(std::int64_t size) { return core::round_up(size, kPadding); }

struct Matrix {
  float* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;

  float* row(std::int64_t index) const { return data + index * stride; }

  /// The top left corner.
  Matrix corner(std::int64_t fewer_rows, std::int64_t fewer_columns) const {
    return {data, fewer_rows, fewer_columns, stride};
  }

  Matrix top(std::int64_t fewer_rows) const { return corner(fewer_rows, columns); }

  /// Of matrices that were laid out together, the one `index` places after this one.
  Matrix operator[](std::int64_t index) const {
    return {row(index * padded(rows)), rows, columns, stride};
  }
};

/// Lays out arrays one after another. Without memory, it only measures them.
class Arena {
 public:
  Arena() = default;
  explicit Arena(std::byte* memory) : memory_(memory) {}

  template <typename T>
  T* array(core::Int128 count) {
    const std::int64_t offset = layout_.reserve(count * sizeof(T));
    return memory_ == nullptr ? nullptr : static_cast<T*>(static_cast<void*>(memory_ + offset));
  }

  /// The first of `count` matrices.
  Matrix matrix(std::int64_t rows, std::int64_t columns, core::Int128 count = 1) {
    return {array<float>(count * padded(rows) * padded(columns)), rows, columns, padded(columns)};
  }

  std::size_t bytes() const { return layout_.bytes(); }

 private:
  std::byte* memory_ = nullptr;
  core::ScratchLayout layout_;
};

/// How the left factor of a product is read. The lower forms never touch what lies above the
/// diagonal, rather than multiplying by zero, so a NaN cannot reach an earlier token.
enum class Form { kPlain, kTransposed, kLower, kLowerTransposed };

/// What is added to a product: `matrix` with row `i` scaled by `factors[i * step]`.
struct Addend {
  const Matrix* matrix = nullptr;
  const float* factors = nullptr;
  std::int64_t step = 0;
};

inline Addend scaled(const Matrix& matrix, const float& factor) { return {&matrix, &factor, 0}; }
inline Addend rows_scaled(const Matrix& matrix, const float* factors) {
  return {&matrix, factors, 1};
}

/// `result = left @ right + addend`. The addend may be `result` itself.
void multiply(Form form, const Matrix& left, const Matrix& right, const Matrix& result,
              const Addend& addend = {}, Prefetcher* prefetcher = nullptr);

/// The two products of one token with a state that is kept transposed, as callers keep it:
///
///     product = C @ transpose(before)
///     after   = outer(x, B) + decay * before
///
/// They have the bits that `multiply` would give. The states need no alignment and have no padding,
/// so their sizes must be multiples of `kPadding`.
void step(const Matrix& before, const float* C, float* product, const float* x, const float* B,
          float decay, const Matrix& after);

void transpose(const Matrix& from, const Matrix& to);

void clear(const Matrix& matrix);

/// `to[i][j] = from[i][j] * factors[i]`.
void scale_rows(const Matrix& from, const float* factors, const Matrix& to);

/// `total[i][j] += from[i][j] * factors[j]`. `factors` is padded.
void add_scaled_columns(const Matrix& from, const float* factors, const Matrix& total);

/// `dots[j]` is the sum over `i` of `a[i][j] * b[i][j]`. `dots` is padded.
void column_dots(const Matrix& a, const Matrix& b, float* dots);

}  // namespace segbin::cpu::ssd
