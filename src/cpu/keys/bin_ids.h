// Real values as keys.
#pragma once

#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/keys.h"

namespace segbin::cpu {

/// The time to find one value's bin, not counting the time to read it.
inline constexpr double kNanosecondsPerBinFound = 0.4;

/// Writes the id of each row of `block`, or a number out of range if the row has no bin. `Id` is
/// int32 or int64, and holds every id. The block has at most `kBlockKeys` rows.
template <typename Id>
void read_bin_ids(std::span<const core::BinnedValues> binned, core::Range block, Id* ids);

}  // namespace segbin::cpu
