// Each column keeps a running float64 sum from its own start, to which each row adds one input.
#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/dtypes.h"
#include "core/elements.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/simd.h"
#include "cpu/backend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exp_segsum/forward.cc"
#include <hwy/foreach_target.h>

#include "core/exp-inl.h"
#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::Range;
using core::HWY_NAMESPACE::kLanes;
using core::HWY_NAMESPACE::store_as;

/// The type in which the exponentials of `T` are taken.
template <typename T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// A vector of running sums. For a float64 result, float64 alone would drift too far, so the
/// rounding error of each addition is carried along (Knuth's two-sum).
template <typename R, typename D>
struct Sums {
  static constexpr bool kCompensated = std::is_same_v<R, double>;

  HWY_INLINE void add(hn::Vec<D> x) {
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
      return hn::DemoteTo(hn::Rebind<float, D>(), rounded);
    }
  }

  hn::Vec<D> rounded;
  hn::Vec<D> error;
};

/// The running sums of one matrix's columns.
template <typename T>
class Columns {
 public:
  using R = Real<T>;

  Columns(double* rounded, double* errors, std::int64_t n)
      : rounded_(rounded), errors_(errors), n_(n) {}

  void clear() const {
    std::fill_n(rounded_, core::round_up(n_, kLanes<R>), 0);
    if (std::is_same_v<R, double>) std::fill_n(errors_, core::round_up(n_, kLanes<R>), 0);
  }

  /// Moves on to `row`, whose input is `x`.
  HWY_INLINE void skip_row(std::int64_t row, double x) const {
    std::int64_t column = 0;
    for (; column + kLanes<R> <= row; column += kLanes<R>) advance<false>(column, row, x);
    advance<true>(column, row, x);
  }

  /// As `skip_row`, and writes the row to `y`, in whole vectors.
  HWY_INLINE void write_row(std::int64_t row, double x, T* y) const {
    using core::HWY_NAMESPACE::exp;
    const hn::ScalableTag<R> d;
    std::int64_t column = 0;
    for (; column + kLanes<R> <= row; column += kLanes<R>) {
      store_as(d, exp(d, advance<false>(column, row, x)), y + column);
    }
    const auto last = exp(d, advance<true>(column, row, x));
    store_as(d, hn::IfThenElseZero(hn::FirstN(d, row - column + 1), last), y + column);
    for (column += kLanes<R>; column < n_; column += kLanes<R>) {
      std::memset(static_cast<void*>(y + column), 0, kLanes<R> * sizeof(T));
    }
  }

 private:
  using Wide = hn::ScalableTag<double>;

  template <bool kReachesDiagonal>
  HWY_INLINE auto advance_wide(std::int64_t column, std::int64_t row, double x) const {
    const Wide d;
    auto addend = hn::Set(d, x);
    if constexpr (kReachesDiagonal) {
      addend = hn::IfThenElseZero(hn::FirstN(d, std::max<std::int64_t>(row - column, 0)), addend);
    }
    Sums<R, Wide> sums{hn::Load(d, rounded_ + column), hn::Zero(d)};
    if constexpr (sums.kCompensated) sums.error = hn::Load(d, errors_ + column);
    sums.add(addend);
    hn::Store(sums.rounded, d, rounded_ + column);
    if constexpr (sums.kCompensated) hn::Store(sums.error, d, errors_ + column);
    return sums.value();
  }

  /// Adds `x` to those of a vector of columns that lie left of the diagonal, and returns them.
  template <bool kReachesDiagonal>
  HWY_INLINE auto advance(std::int64_t column, std::int64_t row, double x) const {
    const auto lower = advance_wide<kReachesDiagonal>(column, row, x);
    if constexpr (kLanes<R> == kLanes<double>) {
      return lower;
    } else {
#if HWY_TARGET != HWY_SCALAR  // Which has one lane of each, and no Combine.
      const auto upper = advance_wide<kReachesDiagonal>(column + kLanes<double>, row, x);
      return hn::Combine(hn::ScalableTag<R>(), upper, lower);
#endif
    }
  }

  double* rounded_;
  double* errors_;
  std::int64_t n_;
};

/// Writes `rows`, which are numbered through all the matrices. `memory` has four arrays of
/// `stride`.
template <typename T>
void write_rows(const core::Elements& x, const core::MutableElements& y, std::int64_t n, Range rows,
                double* memory, std::int64_t stride) {
  const Columns<T> columns(memory, memory + stride, n);
  T* const row_buffer = reinterpret_cast<T*>(memory + 3 * stride);
  // A row's last vector spills into the rows after it, so those must be this task's.
  const std::int64_t spill = core::round_up(n, kLanes<Real<T>>) - n;
  const std::int64_t direct_end = y.is_dense() ? rows.end() - core::ceil_div(spill, n) : 0;

  for (std::int64_t top = rows.first / n * n; top < rows.end(); top += n) {
    const double* const inputs = x.view({top, n}, memory + 2 * stride);
    columns.clear();
    std::int64_t row = 0;
    for (; top + row < rows.first; ++row) columns.skip_row(row, inputs[row]);
    for (; row < n && top + row < rows.end(); ++row) {
      const bool is_direct = top + row < direct_end;
      columns.write_row(row, inputs[row],
                        is_direct ? static_cast<T*>(y.data()) + (top + row) * n : row_buffer);
      if (!is_direct) y.write({(top + row) * n, n}, row_buffer);
    }
  }
}

/// For matrices whose rows would leave most of a vector empty: the sums of many are laid end to
/// end, with minus infinity above the diagonal, and exponentiated together.
template <typename R>
void write_small_matrices(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                          Range matrices) {
  constexpr std::int64_t kCapacity = 1024;
  const hn::ScalableTag<R> d;
  const hn::CappedTag<double, 1> d1;
  HWY_ALIGN R sums[kCapacity];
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
    for (std::int64_t column = 0; column + 1 < n; ++column) {
      for (std::int64_t top = 0; top < block.size * n; top += n) {
        Sums<R, decltype(d1)> sum{hn::Zero(d1), hn::Zero(d1)};
        for (std::int64_t row = top + column + 1; row < top + n; ++row) {
          sum.add(hn::LoadU(d1, inputs + row));
          sums[row * n + column] = hn::GetLane(sum.value());
        }
      }
    }
    const Range elements{block.first * n * n, block.size * n * n};
    for (std::int64_t i = 0; i < elements.size; i += kLanes<R>) {
      hn::Store(core::HWY_NAMESPACE::exp(d, hn::Load(d, sums + i)), d, results + i);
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
namespace {

using core::ExpSegsumProblem;
using core::Range;

constexpr std::int64_t kMaxSmallMatrix = 10;

template <typename Finish>
auto with_plan(const ExpSegsumProblem& problem, const Context& context, const Finish& finish) {
  const core::Elements x(problem.x);
  const core::MutableElements y(problem.result);
  const std::int64_t n = problem.x.shape().back();
  const auto threads = core::Threads(context).for_work(0.25 * y.size() + 2.0 * x.size());
  if (n <= kMaxSmallMatrix || y.size() == 0) {
    return finish(0, [&](const core::Scratch& /*scratch*/) {
      const auto write = SEGBIN_DISPATCH(small_matrix_writer)(y.dtype());
      core::parallel_runs(threads, n == 0 ? 0 : x.size() / n,
                          [&](Range matrices, int /*worker*/) { write(x, y, n, matrices); });
      return core::Outcome::kDone;
    });
  }

  const std::int64_t stride = core::round_up(n, 16);
  core::ScratchLayout layout;
  const std::int64_t memory_at = layout.reserve(threads.count() * 4 * stride * sizeof(double));
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    const auto write = SEGBIN_DISPATCH(row_writer)(y.dtype());
    core::parallel_runs(threads, x.size(), [&](Range rows, int worker) {
      write(x, y, n, rows, scratch.at<double>(memory_at) + worker * 4 * stride, stride);
    });
    return core::Outcome::kDone;
  });
}

}  // namespace

std::size_t scratch_bytes(const ExpSegsumProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

core::Outcome run(const ExpSegsumProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
#endif
