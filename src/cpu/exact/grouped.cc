#include "cpu/exact/grouped.h"

#include <mutex>

#include "core/float_mode.h"
#include "cpu/exact/adder.h"
#include "cpu/exact/destination.h"
#include "cpu/grouped/entry_block.h"
#include "cpu/grouped/tiling.h"

namespace segbin::cpu::exact {
namespace {

using core::Range;
using grouped::Tile;

constexpr std::int64_t kTileWords = kBufferBytes / 8;

/// Empty cells for one tile.
class TileCells {
 public:
  TileCells(const Adder& adder, const Tile& tile)
      : cells(adder.blank(tile.groups.size, tile.columns.size)) {
    cells.states = states_;
    cells.has_states = false;
    cells.sums = sums_;
    if (adder.needs_counts()) cells.counts = counts_;
    cells.restart();
  }
  TileCells(const TileCells&) = delete;

  Cells cells;

 private:
  static constexpr std::int64_t kMostCells = kTileWords / ExactFormat::of(DType::kFloat32).fields();

  alignas(core::kCacheLineBytes) double sums_[kMostCells];
  std::int64_t counts_[kMostCells];
  std::uint64_t states_[kTileWords];
};

class GroupSums {
 public:
  GroupSums(const reducers::ReduceProblem& problem, const core::Groups& groups,
            core::Threads threads)
      : adder_(problem), destination_(problem), groups_(groups), threads_(threads) {
    // The grouped engine splits a large group by columns. With few columns for each thread,
    // splitting its rows is better, and an exact sum allows that.
    constexpr std::int64_t kLeastShared = 2048;
    if (threads.count() > 1 && problem.width < 256 * threads.count()) {
      least_huge_ = std::max(kLeastShared, groups.entries().size / threads.balanced_tasks());
    }
  }

  void run() const {
    const ExactFormat format = adder_.blank(0, 0).format;
    const grouped::TileShape shape{adder_.data().panels(), std::int64_t{8} * format.fields()};
    grouped::for_each_tile(groups_, shape, threads_, [&](Tile tile) {
      const std::int64_t end = tile.groups.end();
      while (tile.groups.first < end) {
        tile.groups.size =
            first_huge({tile.groups.first, end - tile.groups.first}) - tile.groups.first;
        if (tile.groups.size > 0) sum_tile(tile);
        tile.groups.first = tile.groups.end() + 1;
      }
    });
    for (std::int64_t group = -1;
         (group = first_huge({group + 1, groups_.count - group - 1})) < groups_.count;) {
      for (const Range columns :
           core::Chunks({0, adder_.data().width()}, kTileWords / format.fields() / 16 * 16)) {
        sum_huge({{group, 1}, columns});
      }
    }
  }

 private:
  /// The first of `groups` that is large enough to split by rows, or their end if none is.
  std::int64_t first_huge(Range groups) const {
    if (groups_.entries_of(groups).size < least_huge_) return groups.end();
    while (groups.size > 0 && groups_.size_of(groups.first) < least_huge_) {
      groups = {groups.first + 1, groups.size - 1};
    }
    return groups.first;
  }

  void add_entries(const Tile& tile, Range entries, Cells& cells) const {
    for (const Range some : core::Chunks(entries, grouped::EntryBlock::kMaxSize)) {
      const grouped::EntryBlock block(groups_, tile.groups, some);
      adder_.add(block.rows(), tile.columns,
                 {.rows = {},
                  .columns = {},
                  .slots = block.slots(),
                  .has_long_runs = block.has_long_runs()},
                 cells);
    }
  }

  void sum_tile(const Tile& tile) const {
    TileCells own(adder_, tile);
    add_entries(tile, groups_.entries_of(tile.groups), own.cells);
    destination_.store(tile.groups.first, tile.columns.first, own.cells);
  }

  /// Sums a tile of one huge group, whose rows are shared among all the threads.
  [[gnu::noinline]] void sum_huge(const Tile& tile) const {
    std::uint64_t states[kTileWords] = {};
    Cells total = adder_.blank(1, tile.columns.size);
    total.states = states;
    std::mutex mutex;
    const Range entries = groups_.entries_of(tile.groups);
    const auto threads = threads_.for_work(static_cast<double>(entries.size * tile.columns.size));
    core::parallel_runs(threads, entries.size, [&](Range run, int /*worker*/) {
      TileCells own(adder_, tile);
      add_entries(tile, run.shifted(entries.first), own.cells);
      const std::lock_guard lock(mutex);
      for (std::int64_t column = 0; column < total.columns; ++column) {
        own.cells.add_whole(0, column, total.state(0, column));
      }
    });
    const core::StandardFloatMode mode;
    destination_.store(tile.groups.first, tile.columns.first, total);
  }

  Adder adder_;
  Destination destination_;
  const core::Groups& groups_;
  core::Threads threads_;
  std::int64_t least_huge_ = INT64_MAX;
};

}  // namespace

void sum_groups(const reducers::ReduceProblem& problem, const core::Groups& groups,
                core::Threads threads) {
  GroupSums(problem, groups, threads).run();
}

}  // namespace segbin::cpu::exact
