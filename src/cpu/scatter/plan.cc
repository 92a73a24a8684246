#include <algorithm>

#include "cpu/scatter/cost_model.h"
#include "cpu/scatter/scatter.h"

namespace segbin::cpu {

using core::ceil_div;
using core::CountStrategy;

ScatterPlan::ScatterPlan(const Scatter& scatter, core::Threads available) : threads(available) {
  const Accumulator::Traits& traits = scatter.accumulator.traits();
  const std::int64_t bins = scatter.bins();
  const Cuts cuts = choose_cuts(scatter, available);
  strategy = cuts.strategy;
  parts = cuts.parts;
  window_size = bins;
  if (cuts.windows > 1) {
    const std::int64_t per_line = ceil_div(core::kCacheLineBytes, traits.slot_bytes);
    window_size = core::round_up(ceil_div(bins, cuts.windows), per_line);
  }
  window_size = std::min({window_size, bins, kMaxWindow});
  windows = window_size == bins ? 1 : ceil_div(bins, window_size);
  tiles = windows;
  if (scatter.batches > 1) {
    constexpr std::int64_t kTileBytes = 16 << 10;  // Stays in the first-level cache.
    const std::int64_t most =
        windows > 1 ? 1 : ceil_div(scatter.batches, cuts.threads.balanced_tasks());
    batches_per_tile = std::clamp<std::int64_t>(kTileBytes / traits.slot_bytes / bins, 1, most);
    tiles *= ceil_div(scatter.batches, batches_per_tile);
  }
  threads = cuts.threads.at_most(tiles * parts);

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
  front_stride = core::round_up(window_size * traits.front_bytes, core::kCacheLineBytes);
  fronts_at = layout.reserve(core::Int128{front_stride} * threads.count());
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
