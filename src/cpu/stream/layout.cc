#include <algorithm>

#include "cpu/stream/cost_model.h"
#include "cpu/stream/stream.h"

namespace segbin::cpu::stream {

using core::ceil_div;
using core::StreamStrategy;

Layout::Layout(const Work& work, core::Threads available)
    : threads(available), worthwhile_threads(available) {
  const Accumulator::Traits& traits = work.accumulator.traits();
  const std::int64_t bins = work.bins();
  const Cuts cuts = choose_cuts(work, available);
  worthwhile_threads = cuts.threads;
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
  if (work.batches() > 1) {
    constexpr std::int64_t kTileBytes = 16 << 10;  // Stays in the first-level cache.
    const std::int64_t most =
        windows > 1 ? 1 : ceil_div(work.batches(), cuts.threads.balanced_tasks());
    batches_per_tile = std::clamp<std::int64_t>(kTileBytes / traits.slot_bytes / bins, 1, most);
    tiles *= ceil_div(work.batches(), batches_per_tile);
  }
  threads = cuts.threads.at_most(tiles * parts);

  is_in_place = strategy == StreamStrategy::kTiles && traits.works_in_place;
  if (is_in_place) return;
  const bool is_split = strategy == StreamStrategy::kSplit;
  const core::Int128 slots = is_split ? work.batches() * bins : batches_per_tile * window_size;
  if (!is_split) {
    // Windows are rounded up, so with huge slots a table for each thread could take far more memory
    // than the result. Fewer threads are used then.
    const core::Int128 spare_slots = (std::int64_t{threads.count()} << 19) / traits.slot_bytes;
    const core::Int128 most = (core::Int128{work.batches()} * bins + spare_slots) / slots;
    if (most < threads.count()) threads = threads.at_most(static_cast<std::int64_t>(most));
  }
  const std::int64_t gap = threads.count() > 1 ? core::kThreadGapBytes : 0;
  if (is_split && work.batches() == 1 && windows <= threads.count()) window_gap = gap;
  const core::Int128 bytes = slots * traits.slot_bytes + (windows - 1) * window_gap + gap;
  const core::Int128 stride = (bytes / core::kCacheLineBytes + 1) * core::kCacheLineBytes;
  table_stride = static_cast<std::int64_t>(stride);  // If that wraps, the allocation fails.
  scratch.reserve(stride * (is_split ? parts : threads.count()));
  hot_stride = core::round_up(window_size * traits.hot_bytes, core::kCacheLineBytes);
  if (hot_stride > 0) hot_stride += gap;
  hot_tables_at = scratch.reserve(core::Int128{hot_stride} * threads.count());
}

Layout Layout::for_sorted_ids(const Work& work) const {
  if (windows >= worthwhile_threads.balanced_tasks()) return *this;
  Layout sorted = *this;
  sorted.threads = worthwhile_threads;
  sorted.window_size =
      std::min(window_size, ceil_div(work.bins(), worthwhile_threads.balanced_tasks()));
  sorted.tiles = sorted.windows = ceil_div(work.bins(), sorted.window_size);
  sorted.window_gap = 0;
  if (strategy == StreamStrategy::kTiles && !is_in_place) {
    sorted.table_stride = core::round_up(sorted.window_size * work.accumulator.traits().slot_bytes,
                                         core::kCacheLineBytes);
    sorted.threads = sorted.threads.at_most(threads.count() * table_stride / sorted.table_stride);
  }
  return sorted;
}

Tile Layout::tile(const Work& work, std::int64_t index) const {
  const std::int64_t bins = work.bins();
  const std::int64_t first_batch = index / windows * batches_per_tile;
  const std::int64_t first_bin = index % windows * window_size;
  const core::Range batches{first_batch, std::min(batches_per_tile, work.batches() - first_batch)};
  const core::Range window{first_bin, std::min(window_size, bins - first_bin)};
  return {batches, window, {first_batch * bins + first_bin, batches.size * window.size}};
}

}  // namespace segbin::cpu::stream
