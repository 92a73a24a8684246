// Loops that share out any number of items, whatever the size of the grid.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace segbin::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

/// `first`, `first + step` and so on, below `limit`.
struct Steps {
  struct End {};

  __device__ Steps begin() const { return *this; }
  __device__ End end() const { return {}; }
  __device__ std::int64_t operator*() const { return first; }
  __device__ void operator++() { first += step; }
  __device__ bool operator!=(End /*end*/) const { return first < limit; }

  std::int64_t first;
  std::int64_t limit;
  std::int64_t step;
};

__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }

/// One item for each thread of the grid.
__device__ inline Steps by_thread(std::int64_t count) {
  return {std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x, count,
          std::int64_t{gridDim.x} * blockDim.x};
}

/// The same item for a whole warp, which may therefore use warp operations.
__device__ inline Steps by_warp(std::int64_t count) {
  const Steps threads = by_thread(count);
  return {threads.first / kWarpSize, count, threads.step / kWarpSize};
}

/// The same item for a whole block, which may therefore use barriers.
__device__ inline Steps by_block(std::int64_t count) { return {blockIdx.x, count, gridDim.x}; }

/// One item for each thread of the block.
__device__ inline Steps within_block(std::int64_t count) {
  return {threadIdx.x, count, blockDim.x};
}

}  // namespace segbin::cuda
