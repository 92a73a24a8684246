// Which rows feed a batch of slots. That is the batch's own rows, and under DenseBincount's fold
// also those of the next batch, whose negative ids count from the end of the bins.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/keys.h"
#include "core/problems.h"

namespace segbin::cpu {

/// Calls `read(row_batches, bins, skipped)` for each set of rows that feeds `slot_batches`. The
/// batches `row_batches` feed `slot_batches` from index `skipped` on, and their ids in `bins` go to
/// `window`. If `folds` is false, negative ids are not looked for.
template <typename Read>
void for_each_source(const core::Keys& keys, bool folds, core::Range slot_batches,
                     core::Range window, const Read& read) {
  if (keys.fold == core::Fold::kNone) return read(slot_batches, window, 0);
  const auto read_existing = [&](core::Range batches, core::Range bins) {
    const std::int64_t first = std::max<std::int64_t>(batches.first, 0);
    const std::int64_t end = std::min(batches.end(), keys.batches);
    if (first < end) read(core::Range{first, end - first}, bins, first - batches.first);
  };
  const core::Range own = slot_batches.shifted(keys.batches - keys.slot_batches());
  read_existing(own, window);
  if (folds) read_existing(own.shifted(1), window.shifted(-keys.bins));
}

/// Returns `run(stops_at_negative)`. A fold reads every id twice, and few inputs have a negative
/// id. So if the run can be repeated, it is first tried without folding, and stops at the first
/// negative id.
template <typename Run>
core::Outcome fold_if_needed(const core::Keys& keys, bool can_repeat, const Run& run) {
  const bool tries = keys.fold != core::Fold::kNone && can_repeat;
  return tries && run(true) == core::Outcome::kDone ? core::Outcome::kDone : run(false);
}

}  // namespace segbin::cpu
