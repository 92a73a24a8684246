// Counts bytes in rounds, each by the method that suits the counts of the round before.
#pragma once

#include <cstdint>

#include "core/elements.h"

namespace segbin::cpu {

/// Whether `count_in_rounds` is the fastest method when each thread has `size` bytes.
bool prefers_rounds(std::int64_t size, bool is_masked);

/// Adds the bytes of `run` to 256 `counts`. `mask` may be null.
void count_in_rounds(const core::Elements& data, const core::Elements* mask, core::Range run,
                     std::int64_t* counts);

}  // namespace segbin::cpu
