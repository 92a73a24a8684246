#include "cpu/ssd_scan/matrix.h"

#include <algorithm>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ssd_scan/matrix.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::ssd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

constexpr Tag kTag;
constexpr int kWidth = core::HWY_NAMESPACE::kLanes<float>;

// A tile's sums fill half of the vector registers. On the scalar target, the compiler vectorises
// each row of a tile.
constexpr int kSums = kWidth == 1 ? 32 : HWY_TARGET == HWY_AVX2 ? 8 : 16;
constexpr int kMaxTileVectors = kSums / 4;
constexpr int tile_rows(int vectors) { return std::min(kSums / vectors, 8); }

/// The part of a product from row `top` and column `first` on that is summed in registers.
template <Form kForm, int kVectors>
class Tile {
 public:
  HWY_INLINE Tile(const Matrix& left, const Matrix& right, std::int64_t top, std::int64_t first)
      : left_(left), right_(right), top_(top), first_(first) {
    for (auto& row : sums_) {
      for (Vector& sum : row) sum = hn::Zero(kTag);
    }
  }

  HWY_INLINE void sum() {
    if constexpr (kForm == Form::kLower) {
      add_terms(0, top_);
      add_diagonal_terms();
    } else if constexpr (kForm == Form::kLowerTransposed) {
      add_diagonal_terms();
      add_terms(top_ + kTileRows, right_.rows);
    } else {
      add_terms(0, right_.rows);
    }
  }

  HWY_INLINE void add(const Matrix& addend, const float* factors, std::int64_t step) {
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      const Vector factor = hn::Set(kTag, factors[(top_ + i) * step]);
      for (int v = 0; v < kVectors; ++v) {
        sums_[i][v] = hn::MulAdd(hn::Load(kTag, at(addend, top_ + i, v)), factor, sums_[i][v]);
      }
    }
  }

  HWY_INLINE void store(const Matrix& result) const {
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      for (int v = 0; v < kVectors; ++v) hn::Store(sums_[i][v], kTag, at(result, top_ + i, v));
    }
  }

 private:
  static constexpr int kTileRows = tile_rows(kVectors);

  HWY_INLINE float* at(const Matrix& matrix, std::int64_t row, int vector) const {
    return matrix.row(row) + first_ + vector * kWidth;
  }

  /// Adds term `k` to the tile's rows from `begin` up to `end`.
  HWY_INLINE void add_term(std::int64_t k, int begin, int end) {
    constexpr bool kTransposed = kForm == Form::kTransposed || kForm == Form::kLowerTransposed;
    Vector values[kVectors];
    for (int v = 0; v < kVectors; ++v) values[v] = hn::Load(kTag, at(right_, k, v));
#pragma GCC unroll 8
    for (int i = begin; i < end; ++i) {
      const Vector factor =
          hn::Set(kTag, kTransposed ? left_.row(k)[top_ + i] : left_.row(top_ + i)[k]);
      for (int v = 0; v < kVectors; ++v) sums_[i][v] = hn::MulAdd(factor, values[v], sums_[i][v]);
    }
  }

  HWY_INLINE void add_terms(std::int64_t begin, std::int64_t end) {
    for (std::int64_t k = begin; k < end; ++k) add_term(k, 0, kTileRows);
  }

  HWY_INLINE void add_diagonal_terms() {
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      if (top_ + i >= right_.rows) break;
      add_term(top_ + i, kForm == Form::kLower ? i : 0, kForm == Form::kLower ? kTileRows : i + 1);
    }
  }

  Matrix left_;
  Matrix right_;
  std::int64_t top_;
  std::int64_t first_;
  Vector sums_[kTileRows][kVectors];
};

/// Covers the columns from `first` on with the widest tiles that fit, and the rest with narrower.
template <Form kForm, int kVectors = kMaxTileVectors>
HWY_NOINLINE void multiply_from(std::int64_t first, Matrix left, Matrix right, Matrix result,
                                Addend addend, Prefetcher* prefetcher) {
  for (; first + (kVectors - 1) * kWidth < result.columns; first += kVectors * kWidth) {
    for (std::int64_t top = 0; top < result.rows; top += tile_rows(kVectors)) {
      if (prefetcher != nullptr) prefetcher->step();
      Tile<kForm, kVectors> tile(left, right, top, first);
      tile.sum();
      if (addend.matrix != nullptr) tile.add(*addend.matrix, addend.factors, addend.step);
      tile.store(result);
    }
  }
  if constexpr (kVectors > 1) {
    if (first < result.columns)
      multiply_from<kForm, kVectors / 2>(first, left, right, result, addend, prefetcher);
  }
}

auto multiplier(Form form) {
  if (form == Form::kPlain) return multiply_from<Form::kPlain>;
  if (form == Form::kTransposed) return multiply_from<Form::kTransposed>;
  return form == Form::kLower ? multiply_from<Form::kLower> : multiply_from<Form::kLowerTransposed>;
}

/// Dealing a square's elements into evens and odds rotates the bits of their indices by one place,
/// so doing it once for each bit of a column's index swaps rows and columns.
HWY_INLINE void transpose_square([[maybe_unused]] Vector (&rows)[kWidth]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int bit = 1; bit < kWidth; bit *= 2) {
    Vector dealt[kWidth];
    for (int i = 0; i < kWidth / 2; ++i) {
      dealt[i] = hn::ConcatEven(kTag, rows[2 * i + 1], rows[2 * i]);
      dealt[i + kWidth / 2] = hn::ConcatOdd(kTag, rows[2 * i + 1], rows[2 * i]);
    }
    for (int i = 0; i < kWidth; ++i) rows[i] = dealt[i];
  }
#endif
}

// The kernels take matrices by value, so that the compiler need not reload their fields after each
// store.

void transpose(Matrix from, Matrix to) {
  for (std::int64_t i = 0; i < from.rows; i += kWidth) {
    for (std::int64_t j = 0; j < from.columns; j += kWidth) {
      Vector square[kWidth];
      for (int k = 0; k < kWidth; ++k) square[k] = hn::Load(kTag, from.row(i + k) + j);
      transpose_square(square);
      for (int k = 0; k < kWidth; ++k) hn::Store(square[k], kTag, to.row(j + k) + i);
    }
  }
}

void step(Matrix before, const float* C, float* product, const float* x, const float* B,
          float decay, Matrix after) {
  const Vector factor = hn::Set(kTag, decay);
  for (std::int64_t i = 0; i < before.rows; i += kWidth) {
    // This pass goes in memory's order, and leaves the rows in the cache for the next.
    for (std::int64_t k = i; k < i + kWidth; ++k) {
      const Vector weight = hn::Set(kTag, x[k]);
      for (std::int64_t j = 0; j < before.columns; j += kWidth) {
        const Vector added = hn::MulAdd(hn::Load(kTag, B + j), weight, hn::Zero(kTag));
        hn::StoreU(hn::MulAdd(hn::LoadU(kTag, before.row(k) + j), factor, added), kTag,
                   after.row(k) + j);
      }
    }
    Vector sum = hn::Zero(kTag);
    for (std::int64_t j = 0; j < before.columns; j += kWidth) {
      Vector square[kWidth];
      for (int k = 0; k < kWidth; ++k) square[k] = hn::LoadU(kTag, before.row(i + k) + j);
      transpose_square(square);
      for (int k = 0; k < kWidth; ++k) sum = hn::MulAdd(hn::Set(kTag, C[j + k]), square[k], sum);
    }
    hn::Store(sum, kTag, product + i);
  }
}

void scale_rows(Matrix from, const float* factors, Matrix to) {
  for (std::int64_t i = 0; i < from.rows; ++i) {
    const Vector factor = hn::Set(kTag, factors[i]);
    for (std::int64_t j = 0; j < from.columns; j += kWidth) {
      hn::Store(hn::Mul(hn::Load(kTag, from.row(i) + j), factor), kTag, to.row(i) + j);
    }
  }
}

void add_scaled_columns(Matrix from, const float* factors, Matrix total) {
  for (std::int64_t j = 0; j < from.columns; j += kWidth) {
    const Vector factor = hn::LoadU(kTag, factors + j);
    for (std::int64_t i = 0; i < from.rows; ++i) {
      float* const sum = total.row(i) + j;
      hn::Store(hn::MulAdd(hn::Load(kTag, from.row(i) + j), factor, hn::Load(kTag, sum)), kTag,
                sum);
    }
  }
}

void column_dots(Matrix a, Matrix b, float* dots) {
  for (std::int64_t j = 0; j < a.columns; j += kWidth) {
    Vector sum = hn::Zero(kTag);
    for (std::int64_t i = 0; i < a.rows; ++i) {
      sum = hn::MulAdd(hn::Load(kTag, a.row(i) + j), hn::Load(kTag, b.row(i) + j), sum);
    }
    hn::StoreU(sum, kTag, dots + j);
  }
}

}  // namespace
}  // namespace segbin::cpu::ssd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu::ssd {

void multiply(Form form, const Matrix& left, const Matrix& right, const Matrix& result,
              const Addend& addend, Prefetcher* prefetcher) {
  SEGBIN_DISPATCH(multiplier)(form)(0, left, right, result, addend, prefetcher);
}

void step(const Matrix& before, const float* C, float* product, const float* x, const float* B,
          float decay, const Matrix& after) {
  SEGBIN_DISPATCH(step)(before, C, product, x, B, decay, after);
}

void transpose(const Matrix& from, const Matrix& to) { SEGBIN_DISPATCH(transpose)(from, to); }

void clear(const Matrix& matrix) { std::fill_n(matrix.data, matrix.rows * matrix.stride, 0.0F); }

void scale_rows(const Matrix& from, const float* factors, const Matrix& to) {
  SEGBIN_DISPATCH(scale_rows)(from, factors, to);
}

void add_scaled_columns(const Matrix& from, const float* factors, const Matrix& total) {
  SEGBIN_DISPATCH(add_scaled_columns)(from, factors, total);
}

void column_dots(const Matrix& a, const Matrix& b, float* dots) {
  SEGBIN_DISPATCH(column_dots)(a, b, dots);
}

}  // namespace segbin::cpu::ssd
#endif
