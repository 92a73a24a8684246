// Tables of integers in a block's shared memory, which take a part of a batch's rows and are then
// added to the totals.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/queue.h"
#include "cuda/shared_memory.h"
#include "cuda/steps.h"
#include "cuda/tuning.h"

namespace segbin::cuda {

/// A block takes no more rows than this before it empties its table, so no cell overflows.
inline constexpr std::int64_t kMostPerTable = std::int64_t{1} << 30;

/// The threads of a block whose table is so large that a multiprocessor can run only a few blocks.
inline constexpr int kMostTableThreads = 1024;

/// A 64-bit sum in two 32-bit halves, because a 64-bit atomic addition in shared memory compiles to
/// a compare-and-swap loop.
struct SharedSum {
  __device__ void add(std::int64_t term) {
    const auto term_low = static_cast<unsigned>(term);
    auto term_high = static_cast<unsigned>(term >> 32);
    if (atomicAdd(&low, term_low) + term_low < term_low) ++term_high;
    if (term_high != 0) atomicAdd(&high, term_high);
  }

  __device__ std::int64_t value() const {
    return static_cast<std::int64_t>(std::uint64_t{high} << 32 | low);
  }

  unsigned low;
  unsigned high;
};

struct Tables {
  /// Calls `fill(table, batch, rows)` for each part, and then `empty(cell, batch, index)`.
  template <typename Cell, typename Fill, typename Empty>
  __device__ void for_each(const Fill& fill, const Empty& empty) const {
    auto* const table = shared_memory<Cell>();
    for (const std::int64_t task : by_block(batches * parts)) {
      const std::int64_t batch = task / parts;
      // Each thread clears the same cells that it emptied for the last task, so no barrier is
      // needed in between.
      for (unsigned i = threadIdx.x; i < cells; i += blockDim.x) table[i] = {};
      __syncthreads();
      fill(table, batch, core::Range{batch * length, length}.part(task - batch * parts, parts));
      __syncthreads();
      for (unsigned i = threadIdx.x; i < cells; i += blockDim.x) empty(table[i], batch, i);
    }
  }

  std::int64_t batches;
  std::int64_t length;
  std::int64_t parts;
  unsigned cells;
};

/// Launches `kernel(tables, arguments...)`, for `batches` of `length` rows of `width`. Returns
/// false, having done nothing, unless the tables fit and there are enough rows to be worth clearing
/// and emptying them.
template <typename Cell, typename Kernel, typename... Arguments>
bool launch_on_tables(const Queue& queue, Kernel kernel, std::int64_t batches, std::int64_t length,
                      std::int64_t width, core::Int128 cells, const Arguments&... arguments) {
  const core::Int128 bytes = cells * sizeof(Cell);
  if (bytes > tuning().shared_table_bytes) return false;
  const auto least_part = std::max<std::int64_t>(static_cast<std::int64_t>(cells), kBlockThreads);
  if (length * width < least_part || !queue.has_shared_memory(static_cast<std::size_t>(bytes))) {
    return false;
  }
  Grid grid = {0, bytes > kUsualSharedBytes ? kMostTableThreads : kBlockThreads,
               static_cast<std::size_t>(bytes)};
  const std::int64_t useful_parts =
      std::min(core::ceil_div(queue.resident_blocks(kernel, grid), batches),
               length * width / least_part / 4);
  const std::int64_t parts = std::max(useful_parts, core::ceil_div(length, kMostPerTable));
  grid.blocks = batches * parts;
  queue.launch(kernel, grid, Tables{batches, length, parts, static_cast<unsigned>(cells)},
               arguments...);
  return true;
}

}  // namespace segbin::cuda
