// Each part of the ids fills a table as large as the result; then the tables are added up in order.
// Nothing is written until all ids have been read, so they are checked on the way.
#include "cpu/stream/stream.h"
#include "cpu/stream/tile_filler.h"

namespace segbin::cpu::stream {
namespace {

using core::Range;

/// In bytes, within a part's table.
std::int64_t offset_of(std::int64_t slot, const Work& work, const Layout& layout) {
  return slot * work.accumulator.traits().slot_bytes +
         slot / layout.window_size * layout.window_gap;
}

bool fill_tables(const Work& work, const Layout& layout, std::byte* tables) {
  return core::parallel_runs(
      layout.threads, layout.tiles * layout.parts, [&](Range run, int worker) {
        TileFiller filler(work, layout, tables, worker);
        for (std::int64_t task = run.first; task < run.end(); ++task) {
          const Tile tile = layout.tile(work, task % layout.tiles);
          const std::int64_t part = task / layout.tiles;
          std::byte* const table =
              tables + part * layout.table_stride + offset_of(tile.slots.first, work, layout);
          if (!filler.fill(tile, part, table)) return false;
        }
        return true;
      });
}

/// Calls `body(slots, table)` on the first part's table, in pieces that stay in the cache.
template <typename Body>
bool for_each_piece(const Work& work, const Layout& layout, std::byte* tables, const Body& body) {
  const std::int64_t piece_size = core::ceil_div(8 << 10, work.accumulator.traits().slot_bytes);
  const auto threads = layout.threads.for_work(0.05 * layout.parts * layout.table_stride);
  return core::parallel_runs(threads, work.batches() * work.bins(), [&](Range run, int) {
    for (Range slots{run.first, 0}; slots.end() < run.end();) {
      slots = {slots.end(), std::min(piece_size, run.end() - slots.end())};
      if (layout.window_gap > 0) {
        slots.size = std::min(slots.size, layout.window_size - slots.first % layout.window_size);
      }
      if (!body(slots, tables + offset_of(slots.first, work, layout))) return false;
    }
    return true;
  });
}

}  // namespace

core::Outcome run_split(const Work& work, const Layout& layout, std::byte* tables) {
  if (!fill_tables(work, layout, tables)) return core::Outcome::kBadId;

  const Accumulator& accumulator = work.accumulator;
  const bool may_overflow = accumulator.traits().may_overflow;
  const auto store = [&](Range slots, const std::byte* table) {
    accumulator.store(slots, table);
    return true;
  };
  const auto merge = [&](Range slots, std::byte* table) {
    for (std::int64_t part = 1; part < layout.parts; ++part) {
      accumulator.merge(table + part * layout.table_stride, slots.size, table);
    }
    return may_overflow ? accumulator.fits(slots, table) : store(slots, table);
  };
  if (!for_each_piece(work, layout, tables, merge)) return core::Outcome::kOverflow;
  if (may_overflow) for_each_piece(work, layout, tables, store);
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu::stream
