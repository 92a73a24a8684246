#pragma once

#include <cstdint>

#include "core/parallel.h"
#include "segbin/tensor.h"

namespace segbin::cpu {

/// Fills row `i` of `result`, which has `width` columns, with `counts[i]`.
void broadcast_counts(const std::int64_t* counts, const MutableTensorView& result,
                      std::int64_t width, core::Threads threads);

}  // namespace segbin::cpu
