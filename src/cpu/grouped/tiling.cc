#include "cpu/grouped/tiling.h"

#include <algorithm>

#include "core/tuning.h"

namespace segbin::cpu::grouped::detail {
namespace {

using core::ceil_div;
using core::Groups;
using core::Range;

constexpr std::int64_t kMinStripBytes = 2 * core::kCacheLineBytes;

class TileTasks {
 public:
  TileTasks(const Groups& groups, TileShape shape, core::Threads threads, TileFunction function,
            const void* body)
      : groups_(groups),
        shape_(shape),
        function_(function),
        body_(body),
        threads_(ceil_div(threads.count(), shape.panels.count())),
        total_cost_(cost_before(groups, groups.count)),
        task_cost_(
            ceil_div(total_cost_, ceil_div(threads.balanced_tasks(), shape.panels.count()))) {}

  /// The number of tasks for each panel.
  std::int64_t count() const { return ceil_div(total_cost_, task_cost_); }

  /// A task takes the groups that start in its share of the cost. A group so large that it would
  /// keep threads waiting spans several shares, whose tasks each take a strip of its columns.
  void run(Range panel, std::int64_t task) const {
    const std::int64_t first = first_group_from(groups_, task * task_cost_);
    const std::int64_t last = first_group_from(groups_, (task + 1) * task_cost_) - 1;
    const std::int64_t strips = strips_of(last, panel.size);
    cover({first, last - first + (strips == 1 ? 1 : 0)}, panel, true);

    const std::int64_t strip = task - cost_before(groups_, last) / task_cost_;
    if (strips == 1 || strip >= strips) return;
    const std::int64_t unit = std::max<std::int64_t>(kMinStripBytes / shape_.cell_bytes, 1);
    const Range units = Range{0, ceil_div(panel.size, unit)}.part(strip, strips);
    const std::int64_t end = std::min(units.end() * unit, panel.size);
    cover({last, 1}, {panel.first + units.first * unit, end - units.first * unit}, false);
  }

 private:
  std::int64_t strips_of(std::int64_t group, std::int64_t columns) const {
    const std::int64_t cost = cost_before(groups_, group + 1) - cost_before(groups_, group);
    const std::int64_t threads_worth = (cost * threads_ + total_cost_ / 2) / total_cost_;
    // A processor that prefetches rows by itself also fetches the lines between narrow strips, so
    // it needs wider ones.
    const std::int64_t least_bytes = kMinStripBytes * (core::tuning().needs_prefetch_hints ? 1 : 4);
    const std::int64_t most = std::min(columns, columns * shape_.cell_bytes / least_bytes);
    return std::max<std::int64_t>(1, std::min({threads_worth, most, cost / task_cost_}));
  }

  void cover(Range groups, Range columns, bool is_whole) const {
    const std::int64_t capacity = kBufferBytes / shape_.cell_bytes / 16 * 16;
    const std::int64_t per_tile = is_whole ? std::max<std::int64_t>(capacity / columns.size, 1) : 1;
    const std::int64_t piece_size =
        core::round_up(ceil_div(columns.size, ceil_div(columns.size, capacity)), 16);
    for (const Range some : core::Chunks(groups, per_tile)) {
      for (const Range piece : core::Chunks(columns, piece_size)) function_(body_, {some, piece});
    }
  }

  const Groups& groups_;
  TileShape shape_;
  TileFunction function_;
  const void* body_;
  std::int64_t threads_;
  std::int64_t total_cost_;
  std::int64_t task_cost_;
};

}  // namespace

void run_tiles(const Groups& groups, TileShape shape, core::Threads threads, TileFunction function,
               const void* body) {
  if (groups.count == 0) return;
  const auto row_bytes = static_cast<double>(shape.panels.all_columns * shape.cell_bytes);
  const auto rows = static_cast<double>(groups.entries().size + groups.count);
  threads = threads.for_work(rows * (2 + 0.04 * row_bytes));
  const TileTasks tasks(groups, shape, threads, function, body);
  core::parallel_for(threads, shape.panels.count() * tasks.count(), [&](std::int64_t task, int) {
    tasks.run(shape.panels.columns(task / tasks.count()), task % tasks.count());
  });
}

}  // namespace segbin::cpu::grouped::detail
