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

  template <typename T, bool kIsPlain>
  __device__ T load(std::int64_t column_offset, int row) const {
    const std::int64_t at = column_offset + row * row_stride;
    return (kIsPlain ? elements.load_plain<T, 1>(at) : elements.load_at<T>(at)).values[0];
  }

  Array elements;
  std::int64_t row_stride;  // In bytes.
};

/// `n` fits an int, as the matrices' bytes can be indexed.
template <typename T, bool kIsPlain>
__global__ void climb_strips(const __grid_constant__ Matrices grad,
                             const __grid_constant__ Matrices y, Shares shares) {
  constexpr int kInFlight = 8;
  Tile& tile = shared_memory<Tile>()[threadIdx.x / kWarpSize];
  const auto n = static_cast<int>(shares.n);
  const int lane = lane_index();
  for (const std::int64_t task : by_warp(shares.matrices * shares.strips)) {
    const std::int64_t matrix = task / shares.strips;
    const auto strip = static_cast<int>(task % shares.strips);
    const int column = strip * kWarpSize + lane;
    const std::int64_t grads_at = grad.elements.offset(matrix * n * n + column);
    const std::int64_t ys_at = y.elements.offset(matrix * n * n + column);
    double below = 0;  // The column's sum from the current row down.
    for (int top = (n - 1) / kWarpSize * kWarpSize; top >= strip * kWarpSize; top -= kWarpSize) {
#pragma unroll 1
      for (int last = kWarpSize - 1; last > 0; last -= kInFlight) {
        T grads[kInFlight];
        T ys[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const int row = top + last - i;
          const bool is_counted = column < row && row < n;
          grads[i] = is_counted ? grad.load<T, kIsPlain>(grads_at, row) : T();
          ys[i] = is_counted ? y.load<T, kIsPlain>(ys_at, row) : T();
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

/// The shape of the shares. The caller sets `values`.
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
    const Matrices grad(problem.grad);
    const Matrices y(problem.y);
    const bool is_plain = grad.elements.is_plain() && y.elements.is_plain();
    core::visit_dtype<Float16, BFloat16, float, double>(
        problem.y.dtype(), [&]<typename T>(std::type_identity<T> /*type*/) {
          queue.launch(is_plain ? climb_strips<T, true> : climb_strips<T, false>, grid, grad, y,
                       shares);
        });
    queue.launch(add_shares, thread_for_each(problem.result.size()), shares, Array(problem.result));
    return core::Outcome::kDone;
  });
}

}  // namespace segbin::cuda
