#include "cpu/segment_sum/grouped.h"

#include <algorithm>
#include <cstring>

namespace segbin::cpu {
namespace {

using core::ceil_div;
using core::Range;

constexpr std::int64_t kTableBytes = 16 << 10;
constexpr std::int64_t kMinStripBytes = 2 * core::kCacheLineBytes;

class GroupSums {
 public:
  GroupSums(const Groups& groups, const RowAdder& adder, const core::MutableElements& result,
            bool accumulate, core::Threads threads)
      : groups_(groups),
        adder_(adder),
        result_(result),
        accumulate_(accumulate),
        threads_(threads.count()),
        total_cost_(cost_before(groups.count)),
        task_cost_(ceil_div(total_cost_, threads.balanced_tasks())) {}

  std::int64_t tasks() const { return ceil_div(total_cost_, task_cost_); }

  /// A task takes the groups that start in its share of the cost. A group so large that it would
  /// keep threads waiting spans several shares, whose tasks each take a strip of its columns.
  void run(std::int64_t task) const {
    const std::int64_t first = first_group_from(task * task_cost_);
    const std::int64_t last = first_group_from((task + 1) * task_cost_) - 1;
    const std::int64_t strips = strips_of(last);
    sum({first, last - first + (strips == 1 ? 1 : 0)}, {0, adder_.width()});

    const std::int64_t strip = task - cost_before(last) / task_cost_;
    if (strips == 1 || strip >= strips) return;
    const std::int64_t unit = kMinStripBytes / size_of(adder_.sum_dtype());
    const Range units = Range{0, ceil_div(adder_.width(), unit)}.part(strip, strips);
    const std::int64_t end = std::min(units.end() * unit, adder_.width());
    sum({last, 1}, {units.first * unit, end - units.first * unit});
  }

 private:
  /// In rows read or written.
  std::int64_t cost_before(std::int64_t group) const { return groups_.starts[group] + group; }

  std::int64_t first_group_from(std::int64_t cost) const {
    const std::uint32_t* const starts = groups_.starts;
    const auto is_before = [&](const std::uint32_t& start) {
      return cost_before(&start - starts) < cost;
    };
    return std::partition_point(starts, starts + groups_.count, is_before) - starts;
  }

  std::int64_t strips_of(std::int64_t group) const {
    const std::int64_t cost = cost_before(group + 1) - cost_before(group);
    const std::int64_t threads_worth = (cost * threads_ + total_cost_ / 2) / total_cost_;
    const std::int64_t most = adder_.width() * size_of(adder_.sum_dtype()) / kMinStripBytes;
    return std::max<std::int64_t>(1, std::min({threads_worth, most, cost / task_cost_}));
  }

  void sum(Range range, Range columns) const {
    const std::int64_t capacity = kTableBytes / size_of(adder_.sum_dtype());
    // Several groups share a table only if their rows of the result follow each other.
    const bool is_whole = columns.size == adder_.width();
    const std::int64_t per_table =
        is_whole ? std::max<std::int64_t>(capacity / columns.size, 1) : 1;
    const std::int64_t piece_size =
        core::round_up(ceil_div(columns.size, ceil_div(columns.size, capacity)), 16);
    for (const Range some : core::Chunks(range, per_table)) {
      for (const Range piece : core::Chunks(columns, piece_size)) sum_in_table(some, piece);
    }
  }

  void sum_in_table(Range range, Range columns) const {
    alignas(core::kCacheLineBytes) std::byte table[kTableBytes];
    const DType dtype = adder_.sum_dtype();
    const Range elements{range.first * adder_.width() + columns.first, range.size * columns.size};
    if (accumulate_) {
      if (groups_.starts[range.first] == groups_.starts[range.end()]) return;
      result_.read(elements, dtype, table);
    } else {
      std::memset(table, 0, elements.size * size_of(dtype));
    }
    adder_.gather(groups_, range, columns, table);
    result_.write(elements, dtype, table);
  }

  const Groups& groups_;
  const RowAdder& adder_;
  const core::MutableElements& result_;
  bool accumulate_;
  std::int64_t threads_;
  std::int64_t total_cost_;
  std::int64_t task_cost_;
};

}  // namespace

void sum_groups(const Groups& groups, const RowAdder& adder, const core::MutableElements& result,
                bool accumulate, core::Threads threads) {
  const double row_bytes = static_cast<double>(adder.width() * size_of(adder.sum_dtype()));
  const auto rows = static_cast<double>(groups.starts[groups.count] + groups.count);
  threads = threads.for_work(rows * (2 + 0.04 * row_bytes));
  const GroupSums sums(groups, adder, result, accumulate, threads);
  core::parallel_for(threads, sums.tasks(), [&](std::int64_t task, int) { sums.run(task); });
}

}  // namespace segbin::cpu
