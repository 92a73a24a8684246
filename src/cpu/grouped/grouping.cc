#include "cpu/grouped/grouping.h"

#include <algorithm>

#include "cpu/keys/count_slots.h"

namespace segbin::cpu::grouped {
namespace {

using core::Range;

void place_rows(const Entries& entries, std::int64_t first_row, std::uint32_t* next,
                std::uint32_t* order) {
  place_entries(entries, next, order, [&](std::int64_t entry) {
    return static_cast<std::uint32_t>(first_row + entries.position(entry));
  });
}

/// For a block in which most entries have the slot `common`. They are placed together, as each
/// would otherwise wait for the one before to advance the cursor.
void place_beside_common(const Entries& entries, std::uint32_t common, std::int64_t first_row,
                         std::uint32_t* next, std::uint32_t* order) {
  std::uint32_t rows[kBlockKeys];
  std::uint32_t other_slots[kBlockKeys];
  std::uint32_t other_positions[kBlockKeys];
  std::int64_t others = 0;
  for (std::int64_t i = 0; i < entries.count; ++i) {
    const std::uint32_t slot = entries.slots[i];
    rows[i - others] = static_cast<std::uint32_t>(first_row + entries.position(i));
    other_positions[others] = static_cast<std::uint32_t>(entries.position(i));
    other_slots[others] = slot;
    others += slot != common ? 1 : 0;
  }
  std::copy_n(rows, entries.count - others, order + next[common]);
  next[common] += entries.count - others;
  place_rows({other_slots, other_positions, others, entries.slot_count, {}}, first_row, next,
             order);
}

}  // namespace

bool Grouping::supports(const Keys& keys) {
  return keys.rows() < (std::int64_t{1} << 32) && keys.slots() <= kMaxWindow &&
         keys.fold == core::Fold::kNone;
}

Grouping::Grouping(const Keys& keys, core::Threads threads, core::ScratchLayout& layout)
    : keys_(keys) {
  if (keys.groups) return;
  sort_.emplace(keys, threads, layout);
  order_at_ = layout.reserve(keys.rows() * sizeof(std::uint32_t));
}

std::optional<Groups> Grouping::run(const core::Scratch& scratch) const {
  if (!sort_) return keys_.groups;
  auto* const order = scratch.at<std::uint32_t>(order_at_);
  const auto count = [](Range /*block*/, const Entries& entries, std::uint32_t* counts) {
    count_slots(entries, counts);
  };
  const auto place = [order](Range block, const Entries& entries, std::uint32_t* next) {
    if (const auto common = entries.has_long_runs() ? entries.common_slot(0.75) : std::nullopt) {
      place_beside_common(entries, *common, block.first, next, order);
    } else {
      place_rows(entries, block.first, next, order);
    }
  };
  const std::uint32_t* const starts = sort_->run(scratch, count, place);
  if (starts == nullptr) return std::nullopt;
  return Groups{order, starts, keys_.slots()};
}

}  // namespace segbin::cpu::grouped
