// Each lane of a warp has its own copy of the 256 counters, all in one bank of shared memory, so no
// two lanes ever conflict, whatever the bytes are.
#include <algorithm>

#include "cuda/block_tables.h"
#include "cuda/counting.h"
#include "cuda/shared_memory.h"
#include "cuda/steps.h"

namespace segbin::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int kBlocksPerProcessor = 2;
constexpr int kValues = 256;
constexpr int kCounters = kValues * kWarpSize;

using Words = Pack<std::uint32_t, kPackSize<std::uint32_t>>;

template <bool kHasMask>
// NOLINTNEXTLINE(readability-non-const-parameter): atomicAdd writes through it.
__device__ void count_pack(const Words bytes, const Words mask, unsigned* own_counters) {
#pragma unroll
  for (int i = 0; i < int{kPackBytes}; ++i) {
    const auto byte_of = [&](const Words& words) {
      return words.values[i / 4] >> i % 4 * 8 & 0xFF;
    };
    if (!kHasMask || byte_of(mask) != 0) atomicAdd(&own_counters[byte_of(bytes) * kWarpSize], 1U);
  }
}

/// The whole packs start `head` bytes in.
template <bool kHasMask>
__global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    count_bytes(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                std::int64_t head, std::int64_t parts, Counter* totals) {
  constexpr int kInFlight = 2;
  auto* const table = shared_memory<unsigned>();
  unsigned* const own_counters = table + lane_index();
  const std::int64_t packs = (size - head) / std::int64_t{kPackBytes};
  for (const std::int64_t task : by_block(parts)) {
    for (const std::int64_t counter : within_block(kCounters)) table[counter] = 0;
    __syncthreads();

    const core::Range part = core::Range{0, packs}.part(task, parts);
    for (const std::int64_t first :
         Steps{part.first + threadIdx.x, part.end(), kInFlight * kThreads}) {
      Words values[kInFlight];
      Words kept[kInFlight] = {};
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const std::int64_t at = std::min(first + i * kThreads, part.end() - 1);
        values[i] = reinterpret_cast<const Words*>(bytes + head)[at];
        if constexpr (kHasMask) kept[i] = reinterpret_cast<const Words*>(mask + head)[at];
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i * kThreads < part.end())
          count_pack<kHasMask>(values[i], kept[i], own_counters);
      }
    }
    const std::int64_t loose =
        threadIdx.x + (threadIdx.x < head ? 0 : packs * std::int64_t{kPackBytes});
    if (task == 0 && loose < size && (!kHasMask || mask[loose] != 0)) {
      atomicAdd(&own_counters[bytes[loose] * kWarpSize], 1U);
    }
    __syncthreads();

    for (const std::int64_t value : within_block(kValues)) {
      Counter count = 0;
      for (int copy = 0; copy < kWarpSize; ++copy) {  // Each lane starts in another bank.
        count += table[value * kWarpSize + (copy + lane_index()) % kWarpSize];
      }
      if (count != 0) atomicAdd(&totals[value], count);
    }
    __syncthreads();
  }
}

std::int64_t bytes_before_a_pack(const TensorView& view) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(view.data()) % kPackBytes);
}

}  // namespace

bool count_dense_bytes(const Queue& queue, const TensorView& bytes, const TensorView* mask,
                       Counter* totals) {
  const std::int64_t head = bytes_before_a_pack(bytes);
  if (!bytes.is_dense()) return false;
  if (mask != nullptr && (!mask->is_dense() || bytes_before_a_pack(*mask) != head)) return false;
  constexpr std::int64_t kLeastPartBytes = 32 << 10;
  const std::int64_t useful_parts = std::min(queue.processors() * kBlocksPerProcessor,
                                             core::ceil_div(bytes.size(), kLeastPartBytes));
  const std::int64_t parts = std::max(useful_parts, core::ceil_div(bytes.size(), kMostPerTable));
  queue.launch(mask != nullptr ? count_bytes<true> : count_bytes<false>,
               {parts, kThreads, kCounters * sizeof(unsigned)},
               static_cast<const std::uint8_t*>(bytes.data()),
               static_cast<const std::uint8_t*>(mask != nullptr ? mask->data() : nullptr),
               bytes.size(), std::min(head, bytes.size()), parts, totals);
  return true;
}

}  // namespace segbin::cuda
