#pragma once

#include <algorithm>
#include <cstdint>

#include "core/groups.h"
#include "cpu/rows/rows.h"

namespace segbin::cpu::grouped {

/// Consecutive entries of some groups, each with its group's slot in their table. A loop over these
/// has no branch at the ends of groups, which are too short and uneven to predict.
class EntryBlock {
 public:
  static constexpr std::int64_t kMaxSize = 1024;

  /// The most entries in a block whose rows of `row_bytes` must fit a `Buffer`.
  static std::int64_t capacity(std::int64_t row_bytes) {
    return std::clamp<std::int64_t>(kBufferBytes / row_bytes, 1, kMaxSize);
  }

  /// `entries` is not empty, and lies within the groups in `range`.
  EntryBlock(const core::Groups& groups, core::Range range, core::Range entries)
      : entries_(entries), known_(groups.entries().end() - entries.first), order_(groups.order) {
    const std::uint32_t* const starts = groups.starts + range.first;
    auto slot = static_cast<std::uint32_t>(
        std::upper_bound(starts, starts + range.size, entries.first) - starts - 1);
    for (std::int64_t i = 0; i < entries.size; ++slot) {
      const std::int64_t end = std::min(starts[slot + 1] - entries.first, entries.size);
      // Always write `kRun` slots at a time. The next group overwrites the excess.
      do {
        std::fill_n(slots_ + i, kRun, slot);
        i += kRun;
      } while (i < end);
      i = end;
    }
  }

  std::int64_t size() const { return entries_.size; }
  const std::uint32_t* slots() const { return slots_; }

  /// Whether the groups are long enough to be worth a branch at the end of each.
  bool has_long_runs() const { return size() > kRun * (slots_[size() - 1] - slots_[0] + 1); }

  /// The block's part of `numbers`, which has a row number for every entry. Null means that entry
  /// `i` is row `i`.
  RowList rows_in(const std::uint32_t* numbers) const {
    if (numbers == nullptr) return {nullptr, entries_.size, known_, entries_.first};
    return {numbers + entries_.first, entries_.size, known_};
  }
  RowList rows() const { return rows_in(order_); }
  RowList slot_rows() const { return {slots_, entries_.size, entries_.size}; }

 private:
  static constexpr std::int64_t kRun = 16;

  core::Range entries_;
  std::int64_t known_;
  const std::uint32_t* order_;
  std::uint32_t slots_[kMaxSize + kRun];
};

}  // namespace segbin::cpu::grouped
