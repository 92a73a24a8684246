// A stable, parallel counting sort by slot. The caller chooses the items that are sorted.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/keys/key_reader.h"

namespace segbin::cpu::grouped {

class CountingSort {
 public:
  /// The keys' rows and slots fit 32 bits.
  CountingSort(const Keys& keys, core::Threads threads, core::ScratchLayout& layout);

  /// Calls `count(block, entries, counts)` for each block of rows, and then `place(block, entries,
  /// next)`. The first adds to each slot's count the items that the second then puts at
  /// `next[slot]++`. Returns the start of each slot followed by the end of the last, or null for a
  /// bad id.
  template <typename Count, typename Place>
  const std::uint32_t* run(const core::Scratch& scratch, const Count& count,
                           const Place& place) const {
    const bool is_valid = core::parallel_all(threads_, parts_, [&](std::int64_t part, int) {
      std::fill_n(cursors(scratch, part) - 1, keys_.slots() + 1, 0);
      return for_each_block(scratch, part, count);
    });
    if (!is_valid) return nullptr;
    turn_counts_into_cursors(scratch);
    core::parallel_for(threads_, parts_,
                       [&](std::int64_t part, int) { for_each_block(scratch, part, place); });
    return cursors(scratch, parts_ - 1) - 1;
  }

 private:
  /// Returns whether all the ids are valid.
  template <typename Body>
  bool for_each_block(const core::Scratch& scratch, std::int64_t part, const Body& body) const {
    KeyReader reader(keys_);
    const core::Range rows = core::Range{0, keys_.rows()}.part(part, parts_);
    for (const core::Range block : core::Chunks(rows, kBlockKeys)) {
      body(block, reader.select_any(block), cursors(scratch, part));
    }
    return !reader.saw_bad_id();
  }

  std::uint32_t* cursors(const core::Scratch& scratch, std::int64_t part) const;
  void turn_counts_into_cursors(const core::Scratch& scratch) const;

  const Keys& keys_;
  core::Threads threads_;
  // The rows are cut into this many parts, each with a counter for every slot.
  std::int64_t parts_;
  std::int64_t cursor_stride_;
  std::int64_t cursors_at_;
  std::int64_t totals_at_;
};

/// Puts `item(entry)` at the next place of each entry's slot.
template <typename T, typename Item>
void place_entries(const Entries& entries, std::uint32_t* next, T* sorted, const Item& item) {
  // Two loops, because a load of a cursor could wait for an earlier store whose address is not yet
  // known.
  std::uint32_t places[kBlockKeys];
  for (std::int64_t i = 0; i < entries.count; ++i) {
    places[i] = next[entries.slots[i]]++;
    __builtin_prefetch(sorted + places[i], 1);
  }
  for (std::int64_t i = 0; i < entries.count; ++i) sorted[places[i]] = item(i);
}

}  // namespace segbin::cpu::grouped
