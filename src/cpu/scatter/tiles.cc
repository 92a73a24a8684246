// Each task finishes a piece of the result, in place or in a table that stays in its cache. As it
// writes before others have read their ids, whatever can fail is tried beforehand.
#include "cpu/scatter/scatter.h"
#include "cpu/scatter/tile_filler.h"

namespace segbin::cpu {
namespace {

/// Fills each tile's table and calls `finish(slots, table)`. Returns whether all went well.
template <typename Finish>
bool for_each_tile(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables,
                   const Finish& finish) {
  const Accumulator& accumulator = scatter.accumulator;
  return core::parallel_runs(plan.threads, plan.tiles, [&](core::Range run, int worker) {
    TileFiller filler(scatter, plan, tables, worker);
    for (std::int64_t index = run.first; index < run.end(); ++index) {
      const Tile tile = plan.tile(scatter, index);
      std::byte* const table =
          plan.is_in_place
              ? accumulator.result_table() + tile.slots.first * accumulator.traits().slot_bytes
              : tables + worker * plan.table_stride;
      if (!filler.fill(tile, 0, table) || !finish(tile.slots, table)) return false;
    }
    return true;
  });
}

}  // namespace

core::Outcome run_tiles(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables) {
  const Accumulator& accumulator = scatter.accumulator;
  if (scatter.strays == Strays::kRefuse && !all_valid(scatter.ids, plan.threads)) {
    return core::Outcome::kBadId;
  }
  const auto fits = [&](core::Range slots, const std::byte* table) {
    return accumulator.fits(slots, table);
  };
  if (accumulator.traits().may_overflow && !for_each_tile(scatter, plan, tables, fits)) {
    return core::Outcome::kOverflow;
  }
  const auto store = [&](core::Range slots, const std::byte* table) {
    if (!plan.is_in_place) accumulator.store(slots, table);
    return true;
  };
  return for_each_tile(scatter, plan, tables, store) ? core::Outcome::kDone : core::Outcome::kBadId;
}

}  // namespace segbin::cpu
