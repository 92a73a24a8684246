// Passes over the ids that write no result.
#include <algorithm>

#include "cuda/backend.h"
#include "cuda/fetch.h"
#include "cuda/slots.h"
#include "cuda/steps.h"

namespace segbin::cuda {
namespace {

struct Largest {
  Counter value;
  unsigned is_found;
};

__global__ void visit_ids(const __grid_constant__ Slots slots) {
  for (const std::int64_t position : by_thread(slots.size)) slots.at(position);
}

__global__ void find_largest(const __grid_constant__ Array ids, const __grid_constant__ Array mask,
                             bool has_mask, std::int64_t size, Largest* largest) {
  Counter value = 0;
  unsigned is_found = 0;
  for (const std::int64_t position : by_thread(size)) {
    if (has_mask && mask.load<std::uint8_t>(position) == 0) continue;
    const auto id = ids.read<std::int64_t>(position);
    if (id < 0 && ids.dtype() != DType::kUInt64) continue;
    value = std::max(value, static_cast<Counter>(id));
    is_found = 1;
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = std::max(value, __shfl_xor_sync(kWholeWarp, value, distance));
    is_found |= __shfl_xor_sync(kWholeWarp, is_found, distance);
  }
  if (lane_index() != 0 || is_found == 0) return;
  atomicMax(&largest->value, value);
  atomicOr(&largest->is_found, 1U);
}

__global__ void widen(const __grid_constant__ Array array, core::Range range,
                      std::int64_t* values) {
  for (const std::int64_t i : by_thread(range.size)) {
    values[i] = array.read<std::int64_t>(range.first + i);
  }
}

/// Keeps the largest distance from the end, so that a cleared word means none.
__global__ void find_first_bad(const __grid_constant__ Array ids, std::int64_t size,
                               std::int64_t end, const __grid_constant__ Array mask, bool has_mask,
                               const __grid_constant__ Array first_ids, bool has_ignored,
                               std::int64_t ignored, Counter* from_the_end) {
  for (const std::int64_t position : by_thread(size)) {
    const auto id = ids.read<std::int64_t>(position);
    if (id >= 0 && id < end) continue;
    if (has_mask && mask.load<std::uint8_t>(position) == 0) continue;
    if (has_ignored && first_ids.read<std::int64_t>(position) == ignored) continue;
    atomicMax(from_the_end, static_cast<Counter>(size - position));
    return;
  }
}

}  // namespace

void check_ids(const Queue& queue, const Slots& slots) {
  queue.launch(visit_ids, thread_for_each(slots.size), slots);
}

core::Int128 largest_id(std::string_view op, const TensorView& ids, const TensorView* mask,
                        const Context& context) {
  const Queue queue(op, ids.device(), without_workspace(context));
  queue.require_may_wait("for the largest id; pass length");
  constexpr std::int64_t kIdsPerThread = 16;
  Largest largest = {};
  compute_and_fetch(queue, 1, &largest, [&](Largest* found) {
    queue.clear(found, sizeof(Largest));
    queue.launch(find_largest, thread_for_each(core::ceil_div(ids.size(), kIdsPerThread)),
                 Array(ids), Array(mask != nullptr ? *mask : ids), mask != nullptr, ids.size(),
                 found);
  });
  return largest.is_found != 0 ? core::Int128{largest.value} : -1;
}

std::int64_t first_bad_id(std::string_view op, const BadIdSearch& search, const Context& context) {
  const TensorView& ids = search.ids;
  const Queue queue(op, ids.device(), without_workspace(context));
  queue.require_may_wait("for the check of the ids");
  // Ids are read as signed, so a uint64 could pass for a negative value.
  const bool has_ignored =
      search.ignore && (*search.ignore >= 0 || search.first_ids.dtype() != DType::kUInt64);
  Counter from_the_end = 0;
  compute_and_fetch(queue, 1, &from_the_end, [&](Counter* found) {
    queue.clear(found, sizeof(Counter));
    queue.launch(find_first_bad, thread_for_each(ids.size()), Array(ids), ids.size(), search.end,
                 Array(search.mask != nullptr ? *search.mask : ids), search.mask != nullptr,
                 Array(search.first_ids), has_ignored, search.ignore.value_or(0), found);
  });
  return ids.size() - static_cast<std::int64_t>(from_the_end);
}

void read_integers(std::string_view op, const TensorView& view, core::Range range,
                   std::int64_t* values, const Context& context) {
  const Queue queue(op, view.device(), without_workspace(context));
  compute_and_fetch(queue, range.size, values, [&](std::int64_t* widened) {
    queue.launch(widen, thread_for_each(range.size), Array(view), range, widened);
  });
}

}  // namespace segbin::cuda
