#include "cpu/grouped/grouping.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "cpu/keys/count_slots.h"

namespace segbin::cpu::grouped {
namespace {

using core::Range;

constexpr double kNanosecondsPerId = 1.5;  // In each of the two passes.

void place_entries(const Entries& entries, std::int64_t first_row, std::uint32_t* next,
                   std::uint32_t* order) {
  // Two loops, so that no store with an address still unknown holds up the cursors' loads.
  std::uint32_t places[kBlockKeys];
  for (std::int64_t i = 0; i < entries.count; ++i) {
    places[i] = next[entries.slots[i]]++;
    __builtin_prefetch(order + places[i], 1);
  }
  for (std::int64_t i = 0; i < entries.count; ++i) {
    order[places[i]] = static_cast<std::uint32_t>(first_row + entries.position(i));
  }
}

/// For a block in which each entry of `common` would wait for the cursor of the one before.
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
  place_entries({other_slots, other_positions, others, entries.slot_count, {}}, first_row, next,
                order);
}

}  // namespace

bool Grouping::supports(const Keys& keys) {
  return keys.rows() < (std::int64_t{1} << 32) && keys.slots() <= kMaxWindow &&
         keys.fold == core::Fold::kNone;
}

Grouping::Grouping(const Keys& keys, core::Threads threads, core::ScratchLayout& layout)
    : keys_(keys), threads_(threads.for_work((keys.rows() + keys.slots()) * kNanosecondsPerId)) {
  if (keys.groups) return;
  // More counters than this would take longer to add up than the rows take to sort.
  parts_ = threads_.at_most(1 + 2 * keys.rows() / (keys.slots() + 1)).count();
  cursor_stride_ = core::round_up(keys.slots() + 1, core::kCacheLineBytes / sizeof(std::uint32_t));
  cursors_at_ = layout.reserve(parts_ * cursor_stride_ * sizeof(std::uint32_t));
  order_at_ = layout.reserve(keys.rows() * sizeof(std::uint32_t));
  totals_at_ = layout.reserve(threads_.count() * sizeof(std::uint32_t));
}

std::uint32_t* Grouping::cursors(const core::Scratch& scratch, std::int64_t part) const {
  // The last part's cursors finish at the groups' ends. With a 0 before them, those are the starts.
  return scratch.at<std::uint32_t>(cursors_at_) + part * cursor_stride_ + 1;
}

bool Grouping::count(const core::Scratch& scratch) const {
  std::atomic<bool> valid = true;
  core::parallel_for(threads_, parts_, [&](std::int64_t part, int /*worker*/) {
    std::uint32_t* counts = cursors(scratch, part);
    std::fill(counts - 1, counts + keys_.slots(), 0);
    KeyReader reader(keys_);
    const Range rows = Range{0, keys_.rows()}.part(part, parts_);
    for (const Range block : core::Chunks(rows, kBlockKeys)) {
      count_slots(reader.select_any(block), counts);
    }
    if (reader.saw_bad_id()) valid = false;
  });
  return valid;
}

void Grouping::turn_counts_into_cursors(const core::Scratch& scratch) const {
  const core::Threads threads = threads_.for_work(static_cast<double>(keys_.slots() * parts_));
  const std::int64_t spans = threads.count();
  const Range groups{0, keys_.slots()};
  auto* const totals = scratch.at<std::uint32_t>(totals_at_);
  totals[0] = 0;
  core::parallel_for(threads, spans - 1, [&](std::int64_t index, int /*worker*/) {
    const Range span = groups.part(index, spans);
    std::uint32_t total = 0;
    for (std::int64_t part = 0; part < parts_; ++part) {
      const std::uint32_t* counts = cursors(scratch, part);
      total = std::accumulate(counts + span.first, counts + span.end(), total);
    }
    totals[index + 1] = total;
  });
  std::partial_sum(totals, totals + spans, totals);

  core::parallel_for(threads, spans, [&](std::int64_t index, int /*worker*/) {
    const Range span = groups.part(index, spans);
    std::uint32_t* const first_part = cursors(scratch, 0);
    std::uint32_t next = totals[index];
    for (std::int64_t group = span.first; group < span.end(); ++group) {
      for (std::int64_t part = 0; part < parts_; ++part) {
        next += std::exchange(first_part[part * cursor_stride_ + group], next);
      }
    }
  });
}

void Grouping::place(const core::Scratch& scratch) const {
  core::parallel_for(threads_, parts_, [&](std::int64_t part, int /*worker*/) {
    std::uint32_t* const next = cursors(scratch, part);
    auto* const order = scratch.at<std::uint32_t>(order_at_);
    KeyReader reader(keys_);
    const Range rows = Range{0, keys_.rows()}.part(part, parts_);
    for (const Range block : core::Chunks(rows, kBlockKeys)) {
      const Entries entries = reader.select_any(block);
      if (const auto common = entries.has_long_runs() ? entries.common_slot(0.75) : std::nullopt) {
        place_beside_common(entries, *common, block.first, next, order);
      } else {
        place_entries(entries, block.first, next, order);
      }
    }
  });
}

std::optional<Groups> Grouping::run(const core::Scratch& scratch) const {
  if (keys_.groups) return keys_.groups;
  if (!count(scratch)) return std::nullopt;
  turn_counts_into_cursors(scratch);
  place(scratch);
  return Groups{scratch.at<std::uint32_t>(order_at_), cursors(scratch, parts_ - 1) - 1,
                keys_.slots()};
}

}  // namespace segbin::cpu::grouped
