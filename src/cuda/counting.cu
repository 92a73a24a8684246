#include "cuda/counting.h"

#include <algorithm>
#include <type_traits>

#include "cuda/shared_memory.h"
#include "cuda/steps.h"
#include "cuda/tuning.h"

namespace segbin::cuda {
namespace {

/// Stands for the id dtypes that have no kernel of their own.
struct AnyId {};

template <typename Id>
__device__ auto read_id(const Array& ids, std::int64_t position) {
  if constexpr (std::is_same_v<Id, AnyId>) {
    return ids.read<std::int64_t>(position);
  } else {
    return ids.load<Id>(position);
  }
}

/// Each block counts one of the `parts` of a batch into a table of its own.
template <typename Id>
__global__ void count_in_tables(const __grid_constant__ Slots slots, std::int64_t parts,
                                Counter* totals) {
  constexpr int kInFlight = 4;
  auto* const table = shared_memory<unsigned>();
  for (const std::int64_t task : by_block(slots.size / slots.length * parts)) {
    const std::int64_t batch = task / parts;
    const std::int64_t first_slot = batch * slots.bins;
    const core::Range part =
        core::Range{batch * slots.length, slots.length}.part(task % parts, parts);
    // A thread clears the very bins that it emptied last, so that takes no barrier.
    for (const std::int64_t bin : within_block(slots.bins)) table[bin] = 0;
    __syncthreads();

    for (const std::int64_t first :
         Steps{part.first + threadIdx.x, part.end(), std::int64_t{kInFlight} * blockDim.x}) {
      const auto position = [&](int i) { return first + std::int64_t{i} * blockDim.x; };
      decltype(read_id<Id>(slots.ids, 0)) ids[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        ids[i] = read_id<Id>(slots.ids, position(i) < part.end() ? position(i) : first);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (position(i) >= part.end()) continue;
        const std::int64_t slot = slots.of(ids[i], position(i), batch);
        if (slot >= first_slot) {
          atomicAdd(&table[slot - first_slot], 1U);
        } else if (slot != kNoSlot) {  // A negative id that was folded into the batch before.
          atomicAdd(&totals[slot], Counter{1});
        }
      }
    }
    __syncthreads();

    for (const std::int64_t bin : within_block(slots.bins)) {
      if (table[bin] != 0) atomicAdd(&totals[first_slot + bin], Counter{table[bin]});
    }
  }
}

/// Lanes with the same slot add once between them, so that skewed ids do not queue at one address.
/// Gives those lanes to the first of them, and none to the others or to a lane without a slot.
__device__ unsigned lanes_to_add_for(std::int64_t slot) {
  const unsigned peers = __match_any_sync(kWholeWarp, static_cast<Counter>(slot));
  return slot != kNoSlot && __ffs(peers) - 1 == lane_index() ? peers : 0;
}

__global__ void count_directly(const __grid_constant__ Slots slots, Counter* totals) {
  for (const std::int64_t task : by_warp(core::ceil_div(slots.size, kWarpSize))) {
    const std::int64_t position = task * kWarpSize + lane_index();
    const std::int64_t slot = position < slots.size ? slots.at(position) : kNoSlot;
    const unsigned lanes = lanes_to_add_for(slot);
    if (lanes != 0) atomicAdd(&totals[slot], Counter(__popc(lanes)));
  }
}

/// Adds in 128 bits: the thread whose addition wraps the low counter carries into the high one.
__global__ void add_weights(const __grid_constant__ Slots slots,
                            const __grid_constant__ Array weights, Counter* totals) {
  const auto widen = [&](Counter bits) {
    return weights.dtype() == DType::kUInt64 ? core::Int128{bits}
                                             : core::Int128{static_cast<std::int64_t>(bits)};
  };
  for (const std::int64_t task : by_warp(core::ceil_div(slots.size, kWarpSize))) {
    const std::int64_t position = task * kWarpSize + lane_index();
    const std::int64_t slot = position < slots.size ? slots.at(position) : kNoSlot;
    const Counter weight = slot != kNoSlot ? weights.read<std::int64_t>(position) : 0;
    const unsigned lanes = lanes_to_add_for(slot);
    core::Int128 sum = widen(weight);
    for (unsigned rest = lanes & (lanes - 1); __any_sync(kWholeWarp, rest != 0) != 0;
         rest &= rest - 1) {
      const Counter other = __shfl_sync(kWholeWarp, weight, rest != 0 ? __ffs(rest) - 1 : 0);
      if (rest != 0) sum += widen(other);
    }
    if (lanes == 0) continue;

    const auto low = static_cast<Counter>(sum);
    auto high = static_cast<Counter>(sum >> 64);
    if (atomicAdd(&totals[2 * slot], low) + low < low) ++high;
    if (high != 0) atomicAdd(&totals[2 * slot + 1], high);
  }
}

}  // namespace

void count_ids(const Queue& queue, const Slots& slots, Counter* totals) {
  // A table repays its clearing and emptying only if it takes more ids than it has bins.
  const std::int64_t least_part = std::max<std::int64_t>(slots.bins, kBlockThreads);
  if (slots.bins > tuning().shared_table_bytes / 4 || slots.length < least_part ||
      slots.size == 0) {
    return queue.launch(count_directly, thread_for_each(slots.size), slots, totals);
  }
  constexpr std::int64_t kBlocksPerProcessor = 8;
  const std::int64_t batches = slots.size / slots.length;
  const std::int64_t useful_parts =
      std::min(core::ceil_div(queue.processors() * kBlocksPerProcessor, batches),
               slots.length / least_part / 4);
  const std::int64_t parts = std::max(useful_parts, core::ceil_div(slots.length, kMostPerTable));
  const auto kernel = slots.ids.dtype() == DType::kInt32   ? count_in_tables<std::int32_t>
                      : slots.ids.dtype() == DType::kInt64 ? count_in_tables<std::int64_t>
                                                           : count_in_tables<AnyId>;
  queue.launch(kernel, {batches * parts, kBlockThreads, slots.bins * sizeof(unsigned)}, slots,
               parts, totals);
}

void add_integer_weights(const Queue& queue, const Slots& slots, const TensorView& weights,
                         Counter* totals) {
  queue.launch(add_weights, thread_for_each(slots.size), slots, Array(weights), totals);
}

}  // namespace segbin::cuda
