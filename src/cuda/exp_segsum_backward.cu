// dx[k] sums grad * y over the rectangle of rows from k down and columns left of k. A warp climbs a
// strip of 32 columns and leaves that strip's share of every dx[k]; the shares are then added in
// order. All is in float64 and nothing is subtracted, so a NaN stays within its rectangles.
#include <type_traits>

#include "core/dtypes.h"
#include "cuda/array.h"
#include "cuda/backend.h"
#include "cuda/queue.h"
#include "cuda/shared_memory.h"
#include "cuda/steps.h"

namespace segbin::cuda {
namespace {

constexpr int kWarpsPerBlock = 4;

/// The spare column lets both a row and a column be read without bank conflicts.
using Tile = double[kWarpSize][kWarpSize + 1];

/// Laid out as `[matrices][strips][n]`. A strip leaves out the rows above its first column.
struct Shares {
  __device__ double& at(std::int64_t matrix, std::int64_t strip, std::int64_t k) const {
    return values[(matrix * strips + strip) * n + k];
  }

  double* values;
  std::int64_t matrices;
  std::int64_t strips;
  std::int64_t n;
};

struct Matrices {
  explicit Matrices(const TensorView& view)
      : elements(view), row_stride(view.byte_strides()[view.rank() - 2]) {}

  Array elements;
  std::int64_t row_stride;  // In bytes.
};

template <typename T>
__global__ void climb_strips(const __grid_constant__ Matrices grad,
                             const __grid_constant__ Matrices y, Shares shares) {
  constexpr int kInFlight = 8;
  Tile& tile = shared_memory<Tile>()[threadIdx.x / kWarpSize];
  const std::int64_t n = shares.n;
  const int lane = lane_index();
  for (const std::int64_t task : by_warp(shares.matrices * shares.strips)) {
    const std::int64_t matrix = task / shares.strips;
    const std::int64_t strip = task % shares.strips;
    const std::int64_t column = strip * kWarpSize + lane;
    const std::int64_t grads_at = grad.elements.offset(matrix * n * n + column);
    const std::int64_t ys_at = y.elements.offset(matrix * n * n + column);
    double below = 0;  // The column's sum from the current row down.
    for (std::int64_t top = (shares.strips - 1) * kWarpSize; top >= strip * kWarpSize;
         top -= kWarpSize) {
      for (int last = kWarpSize - 1; last > 0; last -= kInFlight) {
        T grads[kInFlight];
        T ys[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const std::int64_t row = top + last - i;
          const bool is_counted = column < row && row < n;
          grads[i] = is_counted
                         ? grad.elements.load_at<T>(grads_at + row * grad.row_stride).values[0]
                         : T();
          ys[i] = is_counted ? y.elements.load_at<T>(ys_at + row * y.row_stride).values[0] : T();
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          below += convert<double>(grads[i]) * convert<double>(ys[i]);
          tile[last - i][lane] = column < top + last - i ? below : 0;
        }
      }
      __syncwarp();

      double share = 0;
      for (int i = 0; i < kWarpSize; ++i) share += tile[lane][i];
      if (top + lane < n) shares.at(matrix, strip, top + lane) = share;
      __syncwarp();
    }
  }
}

__global__ void add_shares(Shares shares, const __grid_constant__ Array result) {
  for (const std::int64_t element : by_thread(shares.matrices * shares.n)) {
    const std::int64_t k = element % shares.n;
    double sum = 0;
    for (std::int64_t strip = 0; strip * kWarpSize < k; ++strip) {
      sum += shares.at(element / shares.n, strip, k);
    }
    result.write(element, sum);
  }
}

/// Without its memory.
Shares shares_for(const core::ExpSegsumBackwardProblem& problem) {
  const std::int64_t n = problem.result.shape().back();
  return {nullptr, n > 0 ? problem.result.size() / n : 0, core::ceil_div(n, kWarpSize), n};
}

}  // namespace

std::size_t scratch_bytes(const core::ExpSegsumBackwardProblem& problem,
                          const Context& /*context*/) {
  core::ScratchLayout layout;
  layout.reserve(core::Int128{problem.result.size()} * shares_for(problem).strips * sizeof(double));
  return layout.bytes();
}

core::Outcome run(const core::ExpSegsumBackwardProblem& problem, const Context& context) {
  const Queue queue(problem.op, problem.result.device(), context);
  return queue.with_scratch()(scratch_bytes(problem, context), [&](const core::Scratch& scratch) {
    Shares shares = shares_for(problem);
    shares.values = scratch.at<double>(0);
    const Grid grid = {core::ceil_div(shares.matrices * shares.strips, kWarpsPerBlock),
                       kWarpsPerBlock * kWarpSize, kWarpsPerBlock * sizeof(Tile)};
    core::visit_dtype<Float16, BFloat16, float, double>(
        problem.y.dtype(), [&]<typename T>(std::type_identity<T> /*type*/) {
          queue.launch(climb_strips<T>, grid, Matrices(problem.grad), Matrices(problem.y), shares);
        });
    queue.launch(add_shares, thread_for_each(problem.result.size()), shares, Array(problem.result));
    return core::Outcome::kDone;
  });
}

}  // namespace segbin::cuda
