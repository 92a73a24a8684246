#include "cpu/quantiles/quantiles.h"

#include <algorithm>

#include "core/tuning.h"
#include "cpu/grouped/tiling.h"
#include "cpu/keys/count_slots.h"
#include "cpu/quantiles/strips.h"

namespace segbin::cpu::quantiles {
namespace {

using core::Groups;
using core::Range;

constexpr double kNanosecondsPerElement = 3;
constexpr double kNanosecondsPerResult = 10;

/// Cuts the groups into `count` runs of about equal cost, and returns run `index`.
Range run_of(const Groups& groups, std::int64_t index, std::int64_t count) {
  const Range costs = Range{0, grouped::cost_before(groups, groups.count)}.part(index, count);
  const std::int64_t first = grouped::first_group_from(groups, costs.first);
  return {first, grouped::first_group_from(groups, costs.end()) - first};
}

/// One column of a block of rows.
template <typename Ordinal>
class ColumnBlock {
 public:
  ColumnBlock(const Strips<Ordinal>& strips, Range block, std::int64_t column, const Entries& all)
      : entries_(all) {
    std::uint8_t kept[kBlockKeys];
    strips.read(RowList::of(block), {column, 1}, ordinals_, kept);
    if (!strips.has_gaps()) return;
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < all.count; ++i) {
      slots_[count] = all.slots[i];
      positions_[count] = static_cast<std::uint32_t>(all.position(i));
      count += kept[all.position(i)];
    }
    entries_ = {slots_, positions_, count, all.slot_count, {}};
  }

  /// The entries whose element is not a gap.
  const Entries& entries() const { return entries_; }
  Ordinal ordinal(std::int64_t entry) const { return ordinals_[entries_.position(entry)]; }

 private:
  Entries entries_;
  Ordinal ordinals_[kBlockKeys];
  std::uint32_t slots_[kBlockKeys];
  std::uint32_t positions_[kBlockKeys];
};

core::Threads threads_for(const reducers::ReduceProblem& problem, core::Threads threads) {
  const auto results = static_cast<double>(problem.keys.slots() * problem.fractions.size());
  return threads.for_work(
      static_cast<double>(problem.width) *
      (kNanosecondsPerElement * problem.keys.rows() + kNanosecondsPerResult * results));
}

}  // namespace

Selection::Selection(const reducers::ReduceProblem& problem, core::Threads threads,
                     core::ScratchLayout& layout)
    : problem_(problem), threads_(threads_for(problem, threads)) {
  const Keys& keys = problem.keys;
  const std::int64_t bytes = size_of(problem.data.dtype());
  // For a few columns, sorted row numbers would take as much memory as another copy of the data, so
  // the elements are sorted directly.
  const bool is_narrow = problem.width <= 4;
  if (!keys.groups && is_narrow && core::tuning().engine != core::Engine::kGrouped) {
    sort_.emplace(keys, threads_, layout);
  } else {
    grouping_.emplace(keys, threads_, layout);
    const std::int64_t strips_wanted = core::ceil_div(threads_.count(), keys.slots());
    strip_columns_ = std::min(kStripBytes / bytes, core::ceil_div(problem.width, strips_wanted));
    rooms_ = threads_.at_most(problem.width / strip_columns_).count();
  }
  rooms_at_ = layout.reserve(core::Int128{rooms_} * keys.rows() * strip_columns_ * bytes);
}

template <typename Ordinal>
bool Selection::by_columns(const grouped::CountingSort& sort, const core::Scratch& scratch) const {
  const Strips<Ordinal> strips(problem_);
  auto* const sorted = scratch.at<Ordinal>(rooms_at_);
  for (std::int64_t column = 0; column < problem_.width; ++column) {
    const auto count = [&](Range block, const Entries& entries, std::uint32_t* counts) {
      if (!strips.has_gaps()) return count_slots(entries, counts);
      count_slots(ColumnBlock(strips, block, column, entries).entries(), counts);
    };
    const auto place = [&](Range block, const Entries& entries, std::uint32_t* next) {
      const ColumnBlock read(strips, block, column, entries);
      grouped::place_entries(read.entries(), next, sorted,
                             [&](std::int64_t entry) { return read.ordinal(entry); });
    };
    const Groups groups{nullptr, sort.run(scratch, count, place), problem_.keys.slots()};
    if (groups.starts == nullptr) return false;
    const std::int64_t runs = threads_.balanced_tasks();
    core::parallel_for(threads_, runs, [&](std::int64_t task, int /*worker*/) {
      const Range run = run_of(groups, task, runs);
      for (std::int64_t slot = run.first; slot < run.end(); ++slot) {
        strips.reduce_column(slot, column, sorted + groups.starts[slot], groups.size_of(slot));
      }
    });
  }
  return true;
}

template <typename Ordinal>
bool Selection::by_strips(const grouped::Grouping& grouping, const core::Scratch& scratch) const {
  const std::optional<Groups> found = grouping.run(scratch);
  if (!found) return false;
  const Groups& groups = *found;
  const Strips<Ordinal> strips(problem_);
  const Panels panels{problem_.width, strip_columns_};
  const std::int64_t runs = core::ceil_div(threads_.balanced_tasks(), rooms_);
  core::parallel_for(threads_, rooms_ * runs, [&](std::int64_t task, int /*worker*/) {
    const Range run = run_of(groups, task % runs, runs);
    const Range entries = groups.entries_of(run);
    const RowList rows{groups.order, 0, groups.entries().end()};
    // Each group of the run reuses the start of the run's share of the room, so most of the room's
    // pages are never touched.
    Ordinal* const room = scratch.at<Ordinal>(rooms_at_) +
                          (task / runs * problem_.keys.rows() + entries.first) * strip_columns_;
    const Range own = Range{0, panels.count()}.part(task / runs, rooms_);
    for (std::int64_t panel = own.first; panel < own.end(); ++panel) {
      for (std::int64_t slot = run.first; slot < run.end(); ++slot) {
        strips.reduce_rows(slot, rows.slice(groups.entries_of({slot, 1})), panels.columns(panel),
                           room);
      }
    }
  });
  return true;
}

core::Outcome Selection::run(const core::Scratch& scratch) const {
  bool is_valid = false;
  core::visit_size(problem_.data.dtype(), [&]<typename Ordinal>(std::type_identity<Ordinal>) {
    if (sort_) is_valid = by_columns<Ordinal>(*sort_, scratch);
    if (grouping_) is_valid = by_strips<Ordinal>(*grouping_, scratch);
  });
  return is_valid ? core::Outcome::kDone : core::Outcome::kBadId;
}

}  // namespace segbin::cpu::quantiles
