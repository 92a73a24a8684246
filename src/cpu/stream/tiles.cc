// Each task finishes a piece of the result, in place or in a table that stays in its cache. A task
// writes before the others have read their ids, so bad ids and overflow are looked for in passes
// beforehand.
#include "cpu/stream/stream.h"
#include "cpu/stream/tile_filler.h"

namespace segbin::cpu::stream {
namespace {

/// Fills each tile's table and calls `finish(slots, table)`. Returns whether all went well.
template <typename Finish>
bool for_each_tile(const Work& work, const Layout& layout, std::byte* tables,
                   const Finish& finish) {
  const Accumulator& accumulator = work.accumulator;
  return core::parallel_runs(layout.threads, layout.tiles, [&](core::Range run, int worker) {
    TileFiller filler(work, layout, tables, worker);
    for (std::int64_t index = run.first; index < run.end(); ++index) {
      const Tile tile = layout.tile(work, index);
      std::byte* const table =
          layout.is_in_place
              ? accumulator.result_table() + tile.slots.first * accumulator.traits().slot_bytes
              : tables + worker * layout.table_stride;
      if (!filler.fill(tile, 0, table) || !finish(tile.slots, table)) return false;
    }
    return true;
  });
}

}  // namespace

core::Outcome run_tiles(const Work& work, const Layout& layout, std::byte* tables) {
  const Accumulator& accumulator = work.accumulator;
  if (check_ids(work.keys, layout.threads) != core::Outcome::kDone) return core::Outcome::kBadId;
  const auto fits = [&](core::Range slots, const std::byte* table) {
    return accumulator.fits(slots, table);
  };
  if (accumulator.traits().may_overflow && !for_each_tile(work, layout, tables, fits)) {
    return core::Outcome::kOverflow;
  }
  const auto store = [&](core::Range slots, const std::byte* table) {
    if (!layout.is_in_place) accumulator.store(slots, table);
    return true;
  };
  return for_each_tile(work, layout, tables, store) ? core::Outcome::kDone : core::Outcome::kBadId;
}

}  // namespace segbin::cpu::stream
