#pragma once

#include <algorithm>
#include <cstdint>

#include "core/groups.h"
#include "cpu/groups/picked_rows.h"
#include "cpu/groups/tiling.h"

namespace segbin::cpu {

/// Consecutive entries of some groups, each with its group's slot in their table. A loop over these
/// has no branch at the ends of groups, which are too short and uneven to predict.
class EntryBlock {
 public:
  static constexpr std::int64_t kMaxSize = 1024;

  /// The most entries in a block whose rows of `row_bytes` must fit a `TileBuffer`.
  static std::int64_t capacity(std::int64_t row_bytes) {
    return std::min(kMaxSize, kTileBytes / row_bytes);
  }

  /// `entries` are some of those of the groups in `range`.
  EntryBlock(const core::Groups& groups, core::Range range, core::Range entries)
      : entries_(entries), known_(groups.entry_count() - entries.first), order_(groups.order) {
    const std::uint32_t* const starts = groups.starts + range.first;
    auto slot = static_cast<std::uint32_t>(
        std::upper_bound(starts, starts + range.size, entries.first) - starts - 1);
    for (std::int64_t i = 0; i < entries.size; ++slot) {
      const std::int64_t end = std::min(starts[slot + 1] - entries.first, entries.size);
      // Whole runs are written, and the next group overwrites the excess.
      do {
        std::fill_n(slots_ + i, kRun, slot);
        i += kRun;
      } while (i < end);
      i = end;
    }
  }

  std::int64_t size() const { return entries_.size; }
  const std::uint32_t* slots() const { return slots_; }

  /// The block's part of an array that has a row number for every entry.
  RowList rows_in(const std::uint32_t* numbers) const {
    return {numbers + entries_.first, entries_.size, known_};
  }
  RowList positions() const { return rows_in(order_); }
  RowList slot_rows() const { return {slots_, entries_.size, entries_.size}; }

 private:
  static constexpr std::int64_t kRun = 16;

  core::Range entries_;
  std::int64_t known_;
  const std::uint32_t* order_;
  std::uint32_t slots_[kMaxSize + kRun];
};

}  // namespace segbin::cpu
