#include "cpu/ids/grouping.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "cpu/ids/count_slots.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr double kNanosecondsPerId = 1.5;  // In each of the two passes.

}  // namespace

bool Grouping::supports(const Ids& ids) {
  return ids.values.size() < (std::int64_t{1} << 32) && ids.end <= kMaxWindow;
}

Grouping::Grouping(const Ids& ids, core::Threads threads, core::ScratchLayout& layout)
    : ids_(ids),
      threads_(threads.for_work((ids.values.size() + ids.end) * kNanosecondsPerId)),
      // More counters than this would take longer to add up than the ids take to sort.
      parts_(threads_.at_most(1 + 2 * ids.values.size() / (ids.end + 1)).count()),
      cursor_stride_(core::round_up(ids.end + 1, core::kCacheLineBytes / sizeof(std::uint32_t))),
      cursors_at_(layout.reserve(parts_ * cursor_stride_ * sizeof(std::uint32_t))),
      order_at_(layout.reserve(ids.values.size() * sizeof(std::uint32_t))),
      totals_at_(layout.reserve(threads_.count() * sizeof(std::uint32_t))) {}

std::uint32_t* Grouping::cursors(const core::Scratch& scratch, std::int64_t part) const {
  // The last part's cursors finish at the groups' ends. With a 0 before them, those are the starts.
  return scratch.at<std::uint32_t>(cursors_at_) + part * cursor_stride_ + 1;
}

bool Grouping::count(const core::Scratch& scratch) const {
  std::atomic<bool> valid = true;
  core::parallel_for(threads_, parts_, [&](std::int64_t part, int /*worker*/) {
    std::uint32_t* counts = cursors(scratch, part);
    std::fill(counts - 1, counts + ids_.end, 0);
    IdReader reader(ids_);
    const Range positions = Range{0, ids_.values.size()}.part(part, parts_);
    for (const Range block : core::Chunks(positions, kBlockIds)) {
      count_slots(reader.select(block, {0, ids_.end}), counts);
    }
    if (reader.saw_invalid()) valid = false;
  });
  return valid;
}

void Grouping::turn_counts_into_cursors(const core::Scratch& scratch) const {
  const core::Threads threads = threads_.for_work(static_cast<double>(ids_.end * parts_));
  const std::int64_t spans = threads.count();
  const Range groups{0, ids_.end};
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
    IdReader reader(ids_);
    const Range positions = Range{0, ids_.values.size()}.part(part, parts_);
    for (const Range block : core::Chunks(positions, kBlockIds)) {
      const Entries entries = reader.select(block, {0, ids_.end});
      // Two loops, so that no store with an address still unknown holds up the cursors' loads.
      std::uint32_t places[kBlockIds];
      for (std::int64_t i = 0; i < entries.count; ++i) {
        places[i] = next[entries.slots[i]]++;
        __builtin_prefetch(order + places[i], 1);
      }
      for (std::int64_t i = 0; i < entries.count; ++i) {
        order[places[i]] = static_cast<std::uint32_t>(block.first + entries.position(i));
      }
    }
  });
}

std::optional<Groups> Grouping::run(const core::Scratch& scratch, OutOfRange out_of_range) const {
  if (!count(scratch) && out_of_range == OutOfRange::kRaise) return std::nullopt;
  turn_counts_into_cursors(scratch);
  place(scratch);
  return Groups{scratch.at<std::uint32_t>(order_at_), cursors(scratch, parts_ - 1) - 1, ids_.end};
}

}  // namespace segbin::cpu
