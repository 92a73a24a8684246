// Going up the rows, each column sums its products so far; `dx[k]` is then the total of the columns
// left of `k` on reaching row `k`. Nothing is subtracted, so nothing cancels and a NaN reaches only
// the gradients that depend on it.
#include <algorithm>

#include "core/elements.h"
#include "core/parallel.h"
#include "core/prefetch.h"
#include "core/scratch.h"
#include "core/simd.h"
#include "cpu/backend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exp_segsum/backward.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::Range;
using core::HWY_NAMESPACE::kLanes;
using core::HWY_NAMESPACE::load_as;

// Wider matrices are cut into strips of this many columns, so that one can occupy several threads.
constexpr std::int64_t kStripColumns = 512;

/// `range` as a plain array that may be read on to the end of its last vector.
template <typename T>
const T* view_vectors(const core::Elements& elements, Range range, T* buffer) {
  const std::int64_t padded = core::round_up(range.size, kLanes<double>);
  if (elements.is_dense() && range.first + padded <= elements.size()) {
    return static_cast<const T*>(elements.data()) + range.first;
  }
  elements.read(range, buffer);
  std::fill(buffer + range.size, buffer + padded, T{});
  return buffer;
}

/// Writes one strip's contribution to each of the `n` gradients of one matrix.
template <typename T>
void sum_strip(const core::Elements& grad, const core::Elements& y, std::int64_t n,
               std::int64_t matrix, std::int64_t strip, double* shares) {
  constexpr int kStep = kLanes<double>;
  constexpr std::int64_t kRowsAhead = 4;
  const hn::ScalableTag<double> d;
  HWY_ALIGN double columns[kStripColumns];
  T grad_buffer[kStripColumns];
  T y_buffer[kStripColumns];

  const std::int64_t left = strip * kStripColumns;
  const std::int64_t ahead = -kRowsAhead * n * static_cast<std::int64_t>(sizeof(T));
  std::fill_n(columns, std::min(core::round_up(n, kStep), kStripColumns), 0);
  std::fill_n(shares, left + 1, 0);
  for (std::int64_t row = n - 1; row > left; --row) {
    const Range range{(matrix * n + row) * n + left, std::min(row - left, kStripColumns)};
    const T* const grads = view_vectors(grad, range, grad_buffer);
    const T* const values = view_vectors(y, range, y_buffer);
    const auto advance = [&](std::int64_t i) HWY_ATTR {
      __builtin_prefetch(core::address_ahead(grads + i, ahead));
      __builtin_prefetch(core::address_ahead(values + i, ahead));
      const auto sums =
          hn::MulAdd(load_as(d, grads + i), load_as(d, values + i), hn::Load(d, columns + i));
      hn::Store(sums, d, columns + i);
      return sums;
    };
    auto total = hn::Zero(d);
    std::int64_t i = 0;
    for (; i + kStep <= range.size; i += kStep) total = hn::Add(total, advance(i));
    // The last vector also changes columns past the diagonal, but no row above reads them.
    if (i < range.size) {
      total = hn::Add(total, hn::IfThenElseZero(hn::FirstN(d, range.size - i), advance(i)));
    }
    shares[row] = hn::GetLane(hn::SumOfLanes(d, total));
  }
}

auto strip_summer(DType dtype) {
  if (dtype == DType::kFloat16) return sum_strip<Float16>;
  if (dtype == DType::kBFloat16) return sum_strip<BFloat16>;
  return dtype == DType::kFloat32 ? sum_strip<float> : sum_strip<double>;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {
namespace {

using core::ExpSegsumBackwardProblem;
using core::Range;
using HWY_NAMESPACE::kStripColumns;

class Backward {
 public:
  explicit Backward(const ExpSegsumBackwardProblem& problem)
      : grad_(problem.grad),
        y_(problem.y),
        dx_(problem.result),
        n_(problem.y.shape().back()),
        matrices_(n_ == 0 ? 0 : dx_.size() / n_),
        strips_(core::ceil_div(n_, kStripColumns)) {}

  std::int64_t share_count() const { return strips_ > 1 ? strips_ * dx_.size() : 0; }

  void run(core::Threads threads, double* shares) const {
    threads = threads.for_work(0.25 * y_.size() + 4.0 * dx_.size());
    if (strips_ > 1) return run_in_strips(threads, shares);
    core::parallel_runs(threads, matrices_, [&](Range run, int /*worker*/) {
      double gradients[kStripColumns];
      for (const Range some : core::Chunks(run, kStripColumns / n_)) {
        for (std::int64_t i = 0; i < some.size; ++i) {
          sum_strip_(grad_, y_, n_, some.first + i, 0, gradients + i * n_);
        }
        dx_.write({some.first * n_, some.size * n_}, gradients);
      }
    });
  }

 private:
  void run_in_strips(core::Threads threads, double* shares) const {
    // The strips on the left are the tallest, so they go first.
    core::parallel_for(threads, strips_ * matrices_, [&](std::int64_t task, int /*worker*/) {
      sum_strip_(grad_, y_, n_, task % matrices_, task / matrices_, shares + task * n_);
    });
    core::parallel_runs(threads, dx_.size(), [&](Range run, int /*worker*/) {
      for (std::int64_t strip = 1; strip < strips_; ++strip) {
        const double* const later = shares + strip * dx_.size();
        for (std::int64_t i = run.first; i < run.end(); ++i) shares[i] += later[i];
      }
      dx_.write(run, shares + run.first);
    });
  }

  core::Elements grad_;
  core::Elements y_;
  core::MutableElements dx_;
  std::int64_t n_;
  std::int64_t matrices_;
  std::int64_t strips_;
  decltype(&HWY_NAMESPACE::sum_strip<float>) sum_strip_ =
      SEGBIN_DISPATCH(strip_summer)(dx_.dtype());
};

template <typename Finish>
auto with_plan(const ExpSegsumBackwardProblem& problem, const Context& context,
               const Finish& finish) {
  const Backward backward(problem);
  core::ScratchLayout layout;
  const std::int64_t shares_at = layout.reserve(backward.share_count() * sizeof(double));
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    backward.run(core::Threads(context), scratch.at<double>(shares_at));
    return core::Outcome::kDone;
  });
}

}  // namespace

std::size_t scratch_bytes(const ExpSegsumBackwardProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

core::Outcome run(const ExpSegsumBackwardProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
#endif
