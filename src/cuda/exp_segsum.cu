// A thread walks a few columns down a band of rows, so a warp writes each row in one stretch. It
// sums every column from its own start, so the bands and the packs change no bit.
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

/// Float64 carries the sum of narrower terms with room to spare.
template <typename T>
class ColumnSum {
 public:
  __device__ void add(double term) { sum_ += term; }
  __device__ T exponential() const { return convert<T>(expf(static_cast<float>(sum_))); }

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

  /// The error is NaN once the sum is infinite.
  __device__ double exponential() const { return exp(error_ == error_ ? sum_ + error_ : sum_); }

 private:
  double sum_ = 0;
  double error_ = 0;
};

/// `n` fits an int, as the result's bytes can be indexed.
template <typename T, int kSize>
__global__ void fill_bands(const __grid_constant__ Array x, const __grid_constant__ Array result,
                           std::int64_t matrices, int n, int bands) {
  const int packs = n / kSize;
  for (const std::int64_t task : by_thread(matrices * bands * packs)) {
    const std::int64_t band = task / packs;
    const std::int64_t first_row = band / bands * n;  // Of the matrix, among those of them all.
    const int column = static_cast<int>(task % packs) * kSize;
    const core::Range rows = core::Range{0, n}.part(band % bands, bands);
    const std::int64_t terms_at = x.offset(first_row);

    ColumnSum<T> sums[kSize];
    const auto add_term = [&](int row) {
      const auto term = convert<double>(x.load_at<T>(terms_at + row * x.step()).values[0]);
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        if (column + i < row) sums[i].add(term);
      }
    };
#pragma unroll 4
    for (int row = column + 1; row < rows.first; ++row) add_term(row);

    for (auto row = static_cast<int>(rows.first); row < rows.end(); ++row) {
      Pack<T, kSize> entries = {};
      if (column <= row) {
        add_term(row);
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
          if (column + i <= row) entries.values[i] = sums[i].exponential();
        }
      }
      result.store_at(result.offset((first_row + row) * n + column), entries);
    }
  }
}

template <typename T, int kSize>
void launch_bands(const Queue& queue, const core::ExpSegsumProblem& problem) {
  // Each band sums the rows above it again, so there are only enough to occupy the GPU.
  constexpr std::int64_t kThreadsPerProcessor = 512;
  constexpr std::int64_t kLeastBandRows = 8;
  const std::int64_t n = problem.x.shape().back();
  const std::int64_t threads_per_band = problem.x.size() / kSize;
  const std::int64_t bands =
      std::min(core::ceil_div(queue.processors() * kThreadsPerProcessor, threads_per_band),
               core::ceil_div(n, kLeastBandRows));
  queue.launch(fill_bands<T, kSize>, thread_for_each(threads_per_band * bands), Array(problem.x),
               Array(problem.result), problem.x.size() / n, static_cast<int>(n),
               static_cast<int>(bands));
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
        if (Array(problem.result).has_packs(problem.x.shape().back())) {
          launch_bands<T, kPackSize<T>>(queue, problem);
        } else {
          launch_bands<T, 1>(queue, problem);
        }
      });
  return core::Outcome::kDone;
}

}  // namespace segbin::cuda
