#pragma once

#include <cstdint>

#include "core/parallel.h"
#include "segbin/tensor.h"

namespace segbin::cpu {

/// Fills each row of `result`, which has `width` columns, with the count of the same number.
void broadcast_counts(const std::int64_t* counts, const MutableTensorView& result,
                      std::int64_t width, core::Threads threads);

}  // namespace segbin::cpu
