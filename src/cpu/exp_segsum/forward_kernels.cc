// Each column keeps a float64 sum from its own start, so nothing is ever subtracted. The sums move
// down a band of rows at a time: an entry left of the band's corner on the diagonal is then the sum
// above the band plus a lead that its whole row shares.
#include "cpu/exp_segsum/forward_kernels.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/memory.h"
#include "core/prefetch.h"
#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exp_segsum/forward_kernels.cc"
#include <hwy/foreach_target.h>

#include "core/exp-inl.h"
#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::Range;
using core::HWY_NAMESPACE::exp;
using core::HWY_NAMESPACE::kLanes;
using core::HWY_NAMESPACE::store_as;

using Wide = hn::ScalableTag<double>;

/// The type in which the exponentials of `T` are taken.
template <typename T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// A vector of running sums. For a float64 result, float64 alone would drift too far, so the
/// rounding error of each addition is carried along (Knuth's two-sum).
template <typename R>
struct Sums {
  static constexpr bool kCompensated = std::is_same_v<R, double>;

  HWY_INLINE void add(hn::Vec<Wide> x) {
    const auto sum = hn::Add(rounded, x);
    if constexpr (kCompensated) {
      const auto added = hn::Sub(sum, rounded);
      error = hn::Add(error, hn::Add(hn::Sub(rounded, hn::Sub(sum, added)), hn::Sub(x, added)));
    }
    rounded = sum;
  }

  HWY_INLINE auto value() const {
    if constexpr (kCompensated) {
      return hn::Add(rounded, hn::IfThenElseZero(hn::IsFinite(rounded), error));
    } else {
      return hn::DemoteTo(hn::Rebind<float, Wide>(), rounded);
    }
  }

  hn::Vec<Wide> rounded;
  hn::Vec<Wide> error;
};

/// One matrix, walked from the top in bands.
template <typename T>
class Bands {
 public:
  using R = Real<T>;

  /// `memory` has three arrays of `stride`.
  Bands(std::int64_t n, double* memory, std::int64_t stride)
      : n_(n),
        rounded_(memory),
        errors_(memory + stride),
        decays_(reinterpret_cast<R*>(memory + 2 * stride)) {}

  /// Moves to the band whose first row is `top`, from the one above it. `x` holds the inputs of its
  /// rows and of the next one.
  HWY_INLINE void enter(std::int64_t top, const double* x) {
    const Wide d;
    top_ = top;
    // The band above left its corner's first column where the columns before it can add it.
    for (std::int64_t column = 0; column < top - kBand; column += kLanes<double>) {
      store(total(column, {rounded_[top - kBand], errors_[top - kBand]}), column);
    }
    for (int column = 0; column < kBand; column += kLanes<double>) {
      Sums<R> sums{hn::Zero(d), hn::Zero(d)};
      for (int row = column + 1; row < kBand; ++row) {
        sums.add(hn::IfThenElseZero(hn::FirstN(d, row - column), hn::Set(d, x[row])));
        hn::Store(sums.value(), hn::Rebind<R, Wide>(), &corner_sums_[row][column]);
        if (column == 0) leads_[row] = {hn::GetLane(sums.rounded), hn::GetLane(sums.error)};
      }
      sums.add(hn::Set(d, x[kBand]));
      store(sums, top + column);
    }
  }

  /// Takes the band's exponentials. Needed before `write_row`.
  HWY_INLINE void exponentiate() {
    const hn::ScalableTag<R> d;
    for (int row = 0; row < kBand && top_ + row < n_; ++row) {
      for (int column = 0; column <= row; column += kLanes<R>) {
        const auto all = exp(d, hn::Load(d, &corner_sums_[row][column]));
        hn::Store(hn::IfThenElseZero(hn::FirstN(d, row - column + 1), all), d,
                  &corner_[row][column]);
      }
    }
    auto grows = hn::FirstN(d, 0);
    for (std::int64_t column = 0; column < top_; column += kLanes<R>) {
      const auto sums = values(column, {});
      grows = hn::Or(grows, hn::Gt(sums, hn::Zero(d)));
      hn::Store(exp(d, sums), d, decays_ + column);
    }
    only_decays_ = hn::AllFalse(d, grows);
  }

  /// Writes a row of the band to `y`, and on to the next multiple of `kBand` columns.
  template <bool kStreams>
  HWY_INLINE void write_row(std::int64_t row, T* y) const {
    const hn::ScalableTag<R> d;
    const std::int64_t top = top_;
    const auto write = [&](std::int64_t column, auto results) HWY_ATTR {
      if constexpr (!kStreams) core::prepare_to_write(y + column);
      store_as<kStreams>(d, results, y + column);
    };
    if (only_decays_ && leads_[row].rounded <= 0) {
      // Neither factor is above 1, so one that has underflowed belongs to a product that does.
      // Those products are dropped beforehand, as subnormal arithmetic is very slow.
      const R* const decays = decays_;
      const auto factor = hn::Set(d, corner_[row][0]);
      const auto least = hn::Set(d, std::numeric_limits<R>::min() / corner_[row][0]);
      for (std::int64_t column = 0; column < top; column += kLanes<R>) {
        const auto decay = hn::Load(d, decays + column);
        write(column, hn::Mul(hn::IfThenZeroElse(hn::Lt(decay, least), decay), factor));
      }
    } else {
      for (std::int64_t column = 0; column < top; column += kLanes<R>) {
        write(column, exp(d, values(column, leads_[row])));
      }
    }
    for (int column = 0; column < kBand; column += kLanes<R>) {
      write(top + column, hn::Load(d, &corner_[row][column]));
    }
    for (std::int64_t left = top + kBand, n = n_; left < n; left += kBand) {
      for (int column = 0; column < kBand; column += kLanes<R>) write(left + column, hn::Zero(d));
    }
  }

 private:
  /// The sum of the inputs from the band's second row down to some row.
  struct Lead {
    double rounded = 0;
    double error = 0;
  };

  HWY_INLINE Sums<R> total(std::int64_t column, Lead lead) const {
    const Wide d;
    Sums<R> sums{hn::Load(d, rounded_ + column), hn::Zero(d)};
    if constexpr (sums.kCompensated)
      sums.error = hn::Add(hn::Load(d, errors_ + column), hn::Set(d, lead.error));
    sums.add(hn::Set(d, lead.rounded));
    return sums;
  }

  HWY_INLINE void store(Sums<R> sums, std::int64_t column) const {
    hn::Store(sums.rounded, Wide(), rounded_ + column);
    hn::Store(sums.error, Wide(), errors_ + column);
  }

  /// A full vector of totals.
  HWY_INLINE auto values(std::int64_t column, Lead lead) const {
    const auto lower = total(column, lead).value();
    if constexpr (kLanes<R> == kLanes<double>) {
      return lower;
    } else {
#if HWY_TARGET != HWY_SCALAR  // Which has one lane of each, and no Combine.
      return hn::Combine(hn::ScalableTag<R>(), total(column + kLanes<double>, lead).value(), lower);
#endif
    }
  }

  HWY_ALIGN R corner_sums_[kBand][kBand] = {};
  HWY_ALIGN R corner_[kBand][kBand] = {};
  Lead leads_[kBand];
  std::int64_t n_;
  std::int64_t top_ = 0;
  double* rounded_;  // The sums of the columns left of the band, at its first row.
  double* errors_;
  R* decays_;  // Their exponentials.
  bool only_decays_ = false;
};

template <typename T>
void write_rows(const core::Elements& x, const core::MutableElements& y, std::int64_t n, Range rows,
                double* memory) {
  const std::int64_t stride = array_stride(n);
  T* const dense = static_cast<T*>(y.data());
  double* const inputs = memory;
  T* const row_buffer = reinterpret_cast<T*>(memory + stride);
  Bands<T> bands(n, memory + 2 * stride, stride);
  std::fill(inputs + n, inputs + stride, 0);
  // Unless it is a whole number of bands long, a row spills into the next. The last one then goes
  // through the buffer.
  const bool spills = n % kBand != 0;
  const std::int64_t direct_end = y.is_dense() ? rows.end() - (spills ? 1 : 0) : 0;
  const bool streams =
      y.prefers_streaming() && !spills && core::is_aligned(y.data(), core::kCacheLineBytes);

  for (std::int64_t first = rows.first / n * n; first < rows.end(); first += n) {
    x.read({first, n}, inputs);
    for (const Range band : core::Chunks({first, std::min(n, rows.end() - first)}, kBand)) {
      bands.enter(band.first - first, inputs + (band.first - first));
      if (band.end() <= rows.first) continue;
      bands.exponentiate();
      for (std::int64_t row = std::max(band.first, rows.first); row < band.end(); ++row) {
        if (streams) {
          bands.template write_row<true>(row - band.first, dense + row * n);
        } else {
          const bool is_direct = row < direct_end;
          bands.template write_row<false>(row - band.first,
                                          is_direct ? dense + row * n : row_buffer);
          if (!is_direct) y.write({row * n, n}, row_buffer);
        }
      }
    }
  }
}

/// The sums of many matrices are laid end to end, with minus infinity above the diagonal, and
/// exponentiated together.
template <typename R>
void write_small_matrices(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                          Range matrices) {
  constexpr std::int64_t kCapacity = 1024;
  const hn::ScalableTag<R> d;
  const Wide wide;
  const hn::Rebind<R, Wide> narrow;
  HWY_ALIGN R sums[kCapacity + kLanes<double>];
  HWY_ALIGN R results[kCapacity];
  double buffer[kCapacity];

  const std::int64_t per_block = std::min(kCapacity / (n * n), matrices.size);
  std::fill_n(sums, core::round_up(per_block * n * n, kLanes<R>),
              -std::numeric_limits<R>::infinity());
  for (std::int64_t matrix = 0; matrix < per_block; ++matrix) {
    for (std::int64_t i = 0; i < n; ++i) sums[(matrix * n + i) * n + i] = 0;
  }

  for (const Range block : core::Chunks(matrices, per_block)) {
    const double* const inputs = x.view({block.first * n, block.size * n}, buffer);
    for (std::int64_t column = 0; column + 1 < n; column += kLanes<double>) {
      for (std::int64_t top = 0; top < block.size * n; top += n) {
        Sums<R> sum{hn::Zero(wide), hn::Zero(wide)};
        for (std::int64_t row = column + 1; row < n; ++row) {
          sum.add(
              hn::IfThenElseZero(hn::FirstN(wide, row - column), hn::Set(wide, inputs[top + row])));
          hn::BlendedStore(sum.value(), hn::FirstN(narrow, row - column), narrow,
                           sums + (top + row) * n + column);
        }
      }
    }
    const Range elements{block.first * n * n, block.size * n * n};
    for (std::int64_t i = 0; i < elements.size; i += kLanes<R>) {
      hn::Store(exp(d, hn::Load(d, sums + i)), d, results + i);
    }
    y.write(elements, results);
  }
}

auto small_matrix_writer(DType dtype) {
  return dtype == DType::kFloat64 ? write_small_matrices<double> : write_small_matrices<float>;
}

auto row_writer(DType dtype) {
  if (dtype == DType::kFloat16) return write_rows<Float16>;
  if (dtype == DType::kBFloat16) return write_rows<BFloat16>;
  return dtype == DType::kFloat32 ? write_rows<float> : write_rows<double>;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void write_small_matrices(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                          core::Range matrices) {
  SEGBIN_DISPATCH(small_matrix_writer)(y.dtype())(x, y, n, matrices);
}

void write_rows(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                core::Range rows, double* memory) {
  SEGBIN_DISPATCH(row_writer)(y.dtype())(x, y, n, rows, memory);
}

}  // namespace segbin::cpu
#endif
