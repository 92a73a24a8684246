#include "cpu/grouped/reduce.h"

#include <algorithm>

namespace segbin::cpu::grouped {
namespace {

using core::Range;

void add_entries(const core::Groups& groups, const std::uint32_t* numbers,
                 std::int64_t first_position, const RowAdder& adder, const Tile& tile,
                 Range entries, const Table& table) {
  for (const Range some : core::Chunks(entries, adder.block_rows(tile.columns))) {
    const EntryBlock block(groups, tile.groups, some);
    RowList positions = block.rows();
    positions.first += first_position;
    adder.add({block.rows_in(numbers), nullptr, block.size(), block.slots(), positions,
               block.has_long_runs()},
              tile.columns, table);
  }
}

/// The first of `entries` whose row is `row` or later.
std::int64_t first_entry_from(const core::Groups& groups, Range entries, std::int64_t row) {
  if (groups.order == nullptr) return std::clamp(row, entries.first, entries.end());
  return std::lower_bound(groups.order + entries.first, groups.order + entries.end(), row) -
         groups.order;
}

void add_in_parts(const reducers::ReduceProblem& problem, const core::Groups& groups,
                  const RowAdder& adder, const SlotOutputs& outputs, std::int64_t parts,
                  const Tile& tile, const Table& table) {
  Buffer buffer;
  Table later = table;
  later.data = buffer.bytes;
  for (std::int64_t slot = 0; slot < tile.groups.size; ++slot) {
    const Tile one{{tile.groups.first + slot, 1}, tile.columns};
    Range left = groups.entries_of(one.groups);
    for (std::int64_t part = 0; part < parts; ++part) {
      const std::int64_t end_row = Range{0, problem.keys.length}.part(part, parts).end();
      const Range entries{left.first, first_entry_from(groups, left, end_row) - left.first};
      left = {entries.end(), left.end() - entries.end()};
      // Merging an empty part can only change the sign of a zero, and doing so once is enough, so
      // only the last part is merged when empty.
      if (entries.size == 0 && part + 1 < parts) continue;
      if (part > 0) outputs.clear(1, later);
      add_entries(groups, groups.order, problem.first_position, adder, one, entries,
                  part > 0 ? later : table.from_slot(slot));
      if (part > 0) outputs.merge(table.from_slot(slot), later, 1);
    }
  }
}

/// A sum that starts from zero can overwrite its table instead of clearing it, and can often use
/// the result as that table.
void sum_tile(const core::Groups& groups, const RowAdder& adder, const SlotOutputs& outputs,
              const Tile& tile) {
  Buffer buffer;
  const std::int64_t row_bytes = tile.columns.size * outputs.field_bytes();
  const std::optional<Table> own = outputs.cached_table(tile.groups, tile.columns);
  const Table table = own.value_or(Table{buffer.bytes, row_bytes, row_bytes, tile.columns.size});
  if (!adder.add_groups({.groups = groups, .range = tile.groups, .overwrites = true}, tile.columns,
                        table)) {
    outputs.clear(tile.groups.size, table);
    add_entries(groups, groups.order, 0, adder, tile, groups.entries_of(tile.groups), table);
  }
  if (!own) outputs.store(tile.groups, tile.columns, table);
}

void reduce_tile(const PreparedProblem& reduction, const core::Groups& groups, std::int64_t parts,
                 const Tile& tile) {
  const RowAdder& adder = reduction.adder;
  const SlotOutputs& outputs = reduction.outputs;
  if (adder.is_sum() && parts == 1 && !outputs.resumes() && !outputs.needs_counts()) {
    return sum_tile(groups, adder, outputs, tile);
  }
  fill_tile(groups, outputs, tile, [&](const Tile& /*tile*/, const Table& table) {
    const reducers::ReduceProblem& problem = reduction.problem;
    if (parts > 1) return add_in_parts(problem, groups, adder, outputs, parts, tile, table);
    add_rows(groups, groups.order, problem.first_position, adder, tile, table);
  });
}

}  // namespace

void add_rows(const core::Groups& groups, const std::uint32_t* numbers, std::int64_t first_position,
              const RowAdder& adder, const Tile& tile, const Table& table) {
  const Range entries = groups.entries_of(tile.groups);
  if (entries.size == 0) return;
  if (adder.add_groups({{numbers, groups.starts, groups.count}, tile.groups}, tile.columns,
                       table)) {
    return;
  }
  add_entries(groups, numbers, first_position, adder, tile, entries, table);
}

void reduce(std::span<const PreparedProblem> reductions, const core::Groups& groups,
            std::int64_t parts, core::Threads threads) {
  TileShape shape{reductions[0].adder.data().panels(), 0};
  for (const PreparedProblem& reduction : reductions) {
    shape.cell_bytes = std::max(shape.cell_bytes, cell_bytes_of(reduction.outputs));
  }
  for_each_tile(groups, shape, threads, [&](const Tile& tile) {
    for (const PreparedProblem& reduction : reductions) reduce_tile(reduction, groups, parts, tile);
  });
}

}  // namespace segbin::cpu::grouped
