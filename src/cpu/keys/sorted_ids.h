// Where ids are sorted, the rows of a window lie together. These functions read only a few ids, so
// whoever relies on them must check the rest.
#pragma once

#include "core/arithmetic.h"
#include "core/keys.h"

namespace segbin::cpu {

/// Whether the keys are plain ids of one batch, and a sample of them rises within the bins.
bool seem_sorted(const core::Keys& keys);

/// The rows whose ids are in `window`, if the ids are sorted. Even if they are not, a set of
/// windows that covers the bins gets each row exactly once.
core::Range rows_of_window(const core::Keys& keys, core::Range window);

}  // namespace segbin::cpu
