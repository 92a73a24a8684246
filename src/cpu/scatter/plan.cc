#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/scatter/scatter.h"

namespace segbin::cpu {
namespace {

using core::ceil_div;
using core::CountStrategy;

// Clearing a table and storing it.
constexpr double kNanosecondsPerTableByte = 0.08;
// Finding the ids of one window, which is done again for each.
constexpr double kNanosecondsPerIdScanned = 0.35;

/// The sizes and costs of one batch. Doubles, as their products may not fit 64 bits.
struct Costs {
  explicit Costs(const Scatter& scatter)
      : length(static_cast<double>(scatter.length)),
        input_bytes(length * static_cast<double>(size_of(scatter.ids.values.dtype()) +
                                                 scatter.accumulator.traits().summand_bytes)),
        table_bytes(static_cast<double>(scatter.bins()) *
                    static_cast<double>(scatter.accumulator.traits().slot_bytes)),
        adding(length * scatter.accumulator.traits().nanoseconds_per_id),
        table(table_bytes * kNanosecondsPerTableByte),
        scan(length * kNanosecondsPerIdScanned + 100) {}

  double length;
  double input_bytes;
  double table_bytes;
  double adding;  // This and the rest are nanoseconds.
  double table;
  double scan;
};

std::int64_t clamp_count(double count, std::int64_t most) {
  return static_cast<std::int64_t>(std::clamp(count, 1.0, static_cast<double>(most)));
}

/// Enough parts to keep the threads even, as long as their tables are cheap beside their ids.
std::int64_t choose_parts(const Scatter& scatter, const Costs& costs, core::Threads threads) {
  if (scatter.accumulator.traits().parts) return *scatter.accumulator.traits().parts;
  const auto forced = core::tuning().count_strategy;
  if (forced == CountStrategy::kTiles || scatter.batches >= threads.balanced_tasks()) return 1;
  const std::int64_t even =
      threads.count() / std::gcd<std::int64_t>(threads.count(), scatter.batches);
  // All the batches have their tables at once, so they share what the threads are allowed.
  const double allowed_bytes =
      std::max(costs.input_bytes, 0x1p19 * threads.count() / static_cast<double>(scatter.batches));
  const double allowed = allowed_bytes / (costs.table_bytes + core::kThreadGapBytes);
  return clamp_count(forced ? allowed : std::min(allowed, costs.adding / costs.table), even);
}

/// Splitting checks ids and sums as it goes, where tiles need a pass of their own for each.
bool prefers_split(const Scatter& scatter, const Costs& costs) {
  if (const auto forced = core::tuning().count_strategy) return forced == CountStrategy::kSplit;
  const bool has_checks =
      scatter.strays == Strays::kRefuse || scatter.accumulator.traits().may_overflow;
  return has_checks && costs.table < costs.scan;
}

/// Windows give threads work that parts cannot, and keep a sparse table in the cache.
std::int64_t choose_windows(const Scatter& scatter, const Costs& costs, core::Threads threads,
                            std::int64_t parts) {
  const std::int64_t idle =
      threads.count() / std::min<std::int64_t>(threads.count(), scatter.batches * parts);
  const bool threads_gain =
      costs.adding + costs.table > 2 * costs.scan || core::tuning().count_strategy.has_value();
  const std::int64_t for_threads = threads_gain ? idle : 1;
  const double for_cache = std::min(
      std::ceil(2 * costs.table_bytes / static_cast<double>(core::tuning().core_cache_bytes)),
      costs.table / costs.scan / 4);
  return core::round_up(clamp_count(for_cache, scatter.bins()), for_threads);
}

}  // namespace

ScatterPlan::ScatterPlan(const Scatter& scatter, core::Threads available) : threads(available) {
  const Accumulator::Traits& traits = scatter.accumulator.traits();
  const std::int64_t bins = scatter.bins();
  const Costs costs(scatter);
  threads = available.for_work(static_cast<double>(scatter.batches) * (costs.adding + costs.table));
  parts = choose_parts(scatter, costs, threads);
  strategy =
      parts > 1 || prefers_split(scatter, costs) ? CountStrategy::kSplit : CountStrategy::kTiles;

  window_size = core::round_up(ceil_div(bins, choose_windows(scatter, costs, threads, parts)),
                               ceil_div(core::kCacheLineBytes, traits.slot_bytes));
  window_size = std::min({window_size, bins, kMaxWindow});
  windows = ceil_div(bins, window_size);
  if (windows == 1) {
    const double in_first_level_cache = (16 << 10) / costs.table_bytes;
    batches_per_tile =
        clamp_count(in_first_level_cache, ceil_div(scatter.batches, threads.balanced_tasks()));
  }
  tiles = ceil_div(scatter.batches, batches_per_tile) * windows;
  threads = threads.at_most(tiles * parts);

  is_in_place = strategy == CountStrategy::kTiles && traits.works_in_place;
  if (is_in_place) return;
  const bool is_split = strategy == CountStrategy::kSplit;
  const core::Int128 slots = is_split ? scatter.batches * bins : batches_per_tile * window_size;
  const std::int64_t gap = threads.count() > 1 ? core::kThreadGapBytes : 0;
  if (is_split && scatter.batches == 1 && windows <= threads.count()) window_gap = gap;
  const core::Int128 bytes = slots * traits.slot_bytes + (windows - 1) * window_gap + gap;
  const core::Int128 stride = (bytes / core::kCacheLineBytes + 1) * core::kCacheLineBytes;
  table_stride = static_cast<std::int64_t>(stride);  // If that wraps, the allocation fails.
  layout.reserve(stride * (is_split ? parts : threads.count()));
}

Tile ScatterPlan::tile(const Scatter& scatter, std::int64_t index) const {
  const std::int64_t bins = scatter.bins();
  const std::int64_t first_batch = index / windows * batches_per_tile;
  const std::int64_t first_bin = index % windows * window_size;
  const core::Range batches{first_batch, std::min(batches_per_tile, scatter.batches - first_batch)};
  const core::Range window{first_bin, std::min(window_size, bins - first_bin)};
  return {batches, window, {first_batch * bins + first_bin, batches.size * window.size}};
}

}  // namespace segbin::cpu
