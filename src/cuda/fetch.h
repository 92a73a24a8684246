// Copies a few values from the GPU to the host, for steps that are not part of a problem.
#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "cuda/queue.h"

namespace segbin::cuda {

/// No plan counts the memory of such a step, so a workspace may have no room for it.
inline Context without_workspace(Context context) {
  context.workspace.reset();
  return context;
}

/// Lets `fill(memory)` queue work on `count` values in device memory, and copies them to the host.
template <typename T, typename Fill>
void compute_and_fetch(const Queue& queue, std::int64_t count, T* values, const Fill& fill) {
  core::ScratchLayout layout;
  const std::int64_t values_at = layout.reserve(count * sizeof(T));
  queue.with_scratch()(layout.bytes(), [&](const core::Scratch& scratch) {
    fill(scratch.at<T>(values_at));
    queue.fetch(scratch.at<T>(values_at), count, values);
    return core::Outcome::kDone;
  });
}

}  // namespace segbin::cuda
