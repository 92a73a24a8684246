// A thread walks a few columns down a band of rows, so a warp writes each row in one stretch. Each
// column is summed from its own start, in an order that `n` alone fixes.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "core/dtypes.h"
#include "cuda/array.h"
#include "cuda/backend.h"
#include "cuda/queue.h"
#include "cuda/steps.h"

namespace segbin::cuda {
namespace {

/// A running sum. For terms narrower than float64, a plain float64 is accurate enough.
template <typename T>
class ColumnSum {
 public:
  __device__ void add(double term) { sum_ += term; }
  __device__ void add(const ColumnSum& other) { sum_ += other.sum_; }
  /// The quick exponential is within 2^-16 over the whole range, where 2^-13 is promised.
  __device__ float exponential() const { return __expf(static_cast<float>(sum_)); }

 private:
  double sum_ = 0;
};

/// Float64 terms need the error of each addition kept as well.
template <>
class ColumnSum<double> {
 public:
  __device__ void add(double term) {
    const double sum = sum_ + term;
    const double taken = sum - sum_;
    error_ += (sum_ - (sum - taken)) + (term - taken);
    sum_ = sum;
  }

  __device__ void add(const ColumnSum& other) {
    add(other.sum_);
    error_ += other.error_;
  }

  /// The error is NaN once the sum is infinite.
  __device__ double exponential() const { return exp(error_ == error_ ? sum_ + error_ : sum_); }

 private:
  double sum_ = 0;
  double error_ = 0;
};

/// Bands start at a multiple of this, and the rows above are summed this many at a time. A pack's
/// columns all lie within one such run, whatever its size.
constexpr int kRun = 8;

/// `n` fits an int, as the result's bytes can be indexed.
struct Matrices {
  Array x;
  Array result;
  std::int64_t row_stride;  // Of the result, in bytes.
  std::int64_t count;
  int n;
  int band_rows;
  int bands;
};

template <typename T, int kSize>
__global__ void fill_bands(const __grid_constant__ Matrices m) {
  const int packs = m.n / kSize;
  for (const std::int64_t task : by_thread(m.count * m.bands * packs)) {
    const std::int64_t band = task / packs;
    const std::int64_t matrix = band / m.bands;
    const int column = static_cast<int>(task - band * packs) * kSize;
    const int top = static_cast<int>(band - matrix * m.bands) * m.band_rows;
    const int bottom = std::min(top + m.band_rows, m.n);

    const std::int64_t terms_at = m.x.offset(matrix * m.n);
    const auto term_of = [&](int row) {
      return convert<double>(m.x.load_at<T>(terms_at + row * m.x.step()).values[0]);
    };
    ColumnSum<T> sums[kSize];

    if (column < top) {
      const int run_end = (column / kRun + 1) * kRun;
      for (int row = column + 1; row < run_end; ++row) {
        const double term = term_of(row);
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
          if (i < row - column) sums[i].add(term);
        }
      }
      ColumnSum<T> between;  // Shared by the pack's columns.
      for (int first = run_end; first < top; first += kRun) {
        ColumnSum<T> run;
#pragma unroll
        for (int row = 0; row < kRun; ++row) run.add(term_of(first + row));
        between.add(run);
      }
#pragma unroll
      for (int i = 0; i < kSize; ++i) sums[i].add(between);
    }

    std::int64_t entries_at = m.result.offset((matrix * m.n + top) * m.n + column);
    // A square of `kSize` rows lies above the diagonal, on it or below it. Its loops are unrolled,
    // so that the compiler resolves most of the tests for each entry.
    for (int first = top; first < bottom; first += kSize) {
      if (column > first) {
#pragma unroll
        for (int row = 0; row < kSize; ++row, entries_at += m.row_stride) {
          m.result.store_at(entries_at, Pack<T, kSize>{});
        }
        continue;
      }
      const bool is_below = column < first;
#pragma unroll
      for (int row = 0; row < kSize; ++row, entries_at += m.row_stride) {
        const double term = term_of(first + row);
        Pack<decltype(sums[0].exponential()), kSize> entries;
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
          sums[i].add(term);
          if (i == row && !is_below) sums[i] = {};  // The column starts here.
          // Computed for every entry, as threads that branch differently run one after another.
          const auto entry = sums[i].exponential();
          entries.values[i] = i <= row || is_below ? entry : 0;
        }
        m.result.store_at(entries_at, convert_each<T>(entries));
      }
    }
  }
}

template <typename T, int kSize>
void launch_bands(const Queue& queue, const core::ExpSegsumProblem& problem) {
  // Each band sums the rows above it again, so their number is limited.
  constexpr int kMostBands = 64;
  constexpr std::int64_t kLeastBandRows = 32;
  const std::int64_t n = problem.x.shape().back();
  const std::int64_t band_rows = std::max(kLeastBandRows, core::round_up(n / kMostBands, kRun));
  const Matrices matrices = {Array(problem.x),
                             Array(problem.result),
                             problem.result.byte_strides()[problem.x.rank() - 1],
                             problem.x.size() / n,
                             static_cast<int>(n),
                             static_cast<int>(band_rows),
                             static_cast<int>(core::ceil_div(n, band_rows))};
  queue.launch(fill_bands<T, kSize>, thread_for_each(problem.x.size() / kSize * matrices.bands),
               matrices);
}

}  // namespace

std::size_t scratch_bytes(const core::ExpSegsumProblem& /*problem*/, const Context& /*context*/) {
  return 0;
}

core::Outcome run(const core::ExpSegsumProblem& problem, const Context& context) {
  const Queue queue(problem.op, problem.result.device(), context);
  if (problem.result.size() == 0) return core::Outcome::kDone;
  core::visit_dtype<Float16, BFloat16, float, double>(
      problem.x.dtype(), [&]<typename T>(std::type_identity<T> /*type*/) {
        if (Array(problem.result).has_packs(problem.x.shape().back(), kPackSize<T>)) {
          launch_bands<T, kPackSize<T>>(queue, problem);
        } else {
          launch_bands<T, 1>(queue, problem);
        }
      });
  return core::Outcome::kDone;
}

}  // namespace segbin::cuda
