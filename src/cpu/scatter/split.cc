// Each part of the ids fills a table as large as the result; then the tables are added up in order.
// Nothing is written until all ids have been read, so they are checked on the way.
#include "cpu/scatter/scatter.h"
#include "cpu/scatter/tile_filler.h"

namespace segbin::cpu {
namespace {

using core::Range;

/// In bytes, within a part's table.
std::int64_t offset_of(std::int64_t slot, const Scatter& scatter, const ScatterPlan& plan) {
  return slot * scatter.accumulator.traits().slot_bytes + slot / plan.window_size * plan.window_gap;
}

bool fill_tables(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables) {
  return core::parallel_runs(plan.threads, plan.tiles * plan.parts, [&](Range run, int worker) {
    TileFiller filler(scatter, plan, tables, worker);
    for (std::int64_t task = run.first; task < run.end(); ++task) {
      const Tile tile = plan.tile(scatter, task % plan.tiles);
      const std::int64_t part = task / plan.tiles;
      std::byte* const table =
          tables + part * plan.table_stride + offset_of(tile.slots.first, scatter, plan);
      if (!filler.fill(tile, part, table)) return false;
    }
    return true;
  });
}

/// Calls `body(slots, table)` on the first part's table, in pieces that stay in the cache.
template <typename Body>
bool for_each_piece(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables,
                    const Body& body) {
  const std::int64_t piece_size = core::ceil_div(8 << 10, scatter.accumulator.traits().slot_bytes);
  const auto threads = plan.threads.for_work(0.05 * plan.parts * plan.table_stride);
  return core::parallel_runs(threads, scatter.batches * scatter.bins(), [&](Range run, int) {
    for (Range slots{run.first, 0}; slots.end() < run.end();) {
      slots = {slots.end(), std::min(piece_size, run.end() - slots.end())};
      if (plan.window_gap > 0) {
        slots.size = std::min(slots.size, plan.window_size - slots.first % plan.window_size);
      }
      if (!body(slots, tables + offset_of(slots.first, scatter, plan))) return false;
    }
    return true;
  });
}

}  // namespace

core::Outcome run_split(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables) {
  if (!fill_tables(scatter, plan, tables)) return core::Outcome::kBadId;

  const Accumulator& accumulator = scatter.accumulator;
  const bool may_overflow = accumulator.traits().may_overflow;
  const auto store = [&](Range slots, const std::byte* table) {
    accumulator.store(slots, table);
    return true;
  };
  const auto merge = [&](Range slots, std::byte* table) {
    for (std::int64_t part = 1; part < plan.parts; ++part) {
      accumulator.merge(table + part * plan.table_stride, slots.size, table);
    }
    return may_overflow ? accumulator.fits(slots, table) : store(slots, table);
  };
  if (!for_each_piece(scatter, plan, tables, merge)) return core::Outcome::kOverflow;
  if (may_overflow) for_each_piece(scatter, plan, tables, store);
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu
