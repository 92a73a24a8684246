// The grouped engine: reduces the rows of a few groups at a time in the first-level cache, and
// writes each slot once. It serves reductions of wide rows, and of rows that are grouped already.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/grouped/entry_block.h"
#include "cpu/grouped/tiling.h"
#include "cpu/tables/prepared_problem.h"

namespace segbin::cpu::grouped {

/// The room that a tile needs for one column of a slot.
inline std::int64_t cell_bytes_of(const SlotOutputs& outputs) {
  return std::max<std::int64_t>(outputs.field_count() * outputs.field_bytes(),
                                outputs.needs_counts() ? sizeof(std::int64_t) : 0);
}

/// Starts the tile's slots, calls `add(tile, table)`, and stores the slots. `add` adds the tile's
/// rows and does not count them.
template <typename Add>
void fill_tile(const core::Groups& groups, const SlotOutputs& outputs, const Tile& tile,
               const Add& add) {
  Buffer cells;
  Buffer counts;
  const std::int64_t field_stride = tile.columns.size * outputs.field_bytes();
  const Table table{cells.bytes,
                    field_stride * outputs.field_count(),
                    field_stride,
                    tile.columns.size,
                    outputs.needs_counts() ? counts.bytes : nullptr,
                    sizeof(std::int64_t)};
  outputs.start(tile.groups, tile.columns, table);
  add(tile, table.without_counts());
  for (std::int64_t slot = 0; outputs.needs_counts() && slot < tile.groups.size; ++slot) {
    table.count(slot) += groups.size_of(tile.groups.first + slot);
  }
  outputs.store(tile.groups, tile.columns, table);
}

/// Adds, for each entry of a tile, the row of the data that `numbers` names. The position that the
/// reducer sees is `first_position` plus the entry's row in `groups.order`.
void add_rows(const core::Groups& groups, const std::uint32_t* numbers, std::int64_t first_position,
              const RowAdder& adder, const Tile& tile, const Table& table);

/// `groups` are those of the reductions' keys, which are one batch. The rows are cut into `parts`,
/// and each part of a group is reduced apart. The reductions take a tile in turn, so its rows come
/// from memory once.
void reduce(std::span<const PreparedProblem> reductions, const core::Groups& groups,
            std::int64_t parts, core::Threads threads);

}  // namespace segbin::cpu::grouped
