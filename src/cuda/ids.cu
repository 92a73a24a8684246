// Passes over the ids that write no result.
#include <algorithm>

#include "cuda/backend.h"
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

/// No plan counts the memory of a look at the ids, so a workspace may have no room for it.
Context without_workspace(Context context) {
  context.workspace.reset();
  return context;
}

/// Lets `fill(memory)` queue work on `count` values in device memory, and copies them to the host.
template <typename T, typename Fill>
void compute(const Queue& queue, std::int64_t count, T* values, const Fill& fill) {
  core::ScratchLayout layout;
  const std::int64_t values_at = layout.reserve(count * sizeof(T));
  queue.with_scratch()(layout.bytes(), [&](const core::Scratch& scratch) {
    fill(scratch.at<T>(values_at));
    queue.fetch(scratch.at<T>(values_at), count, values);
    return core::Outcome::kDone;
  });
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
  compute(queue, 1, &largest, [&](Largest* found) {
    queue.clear(found, sizeof(Largest));
    queue.launch(find_largest, thread_for_each(core::ceil_div(ids.size(), kIdsPerThread)),
                 Array(ids), Array(mask != nullptr ? *mask : ids), mask != nullptr, ids.size(),
                 found);
  });
  return largest.is_found != 0 ? core::Int128{largest.value} : -1;
}

void read_integers(std::string_view op, const TensorView& view, core::Range range,
                   std::int64_t* values, const Context& context) {
  const Queue queue(op, view.device(), without_workspace(context));
  compute(queue, range.size, values, [&](std::int64_t* widened) {
    queue.launch(widen, thread_for_each(range.size), Array(view), range, widened);
  });
}

}  // namespace segbin::cuda
