#include "cpu/grouped/counting_sort.h"

#include <numeric>
#include <utility>

namespace segbin::cpu::grouped {

using core::Range;

constexpr double kNanosecondsPerId = 1.5;  // In each of the two passes.

CountingSort::CountingSort(const Keys& keys, core::Threads threads, core::ScratchLayout& layout)
    : keys_(keys),
      threads_(threads.for_work((keys.rows() + keys.slots()) * kNanosecondsPerId)),
      // More counters than this would take longer to add up than the rows take to sort.
      parts_(threads_.at_most(1 + 2 * keys.rows() / (keys.slots() + 1)).count()),
      cursor_stride_(
          core::round_up(keys.slots() + 1, core::kCacheLineBytes / sizeof(std::uint32_t))),
      cursors_at_(layout.reserve(parts_ * cursor_stride_ * sizeof(std::uint32_t))),
      totals_at_(layout.reserve(threads_.count() * sizeof(std::uint32_t))) {}

std::uint32_t* CountingSort::cursors(const core::Scratch& scratch, std::int64_t part) const {
  // After placing, the last part's cursors hold the ends of the groups. With a 0 before them, they
  // are the starts.
  return scratch.at<std::uint32_t>(cursors_at_) + part * cursor_stride_ + 1;
}

void CountingSort::turn_counts_into_cursors(const core::Scratch& scratch) const {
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

}  // namespace segbin::cpu::grouped
