#include "cpu/exact/streamed.h"

#include <cassert>
#include <cstring>

#include "cpu/grouped/grouping.h"

namespace segbin::cpu::exact {

using core::Range;

Streamed::Streamed(const reducers::ReduceProblem& problem)
    : adder_(problem), destination_(problem) {
  const Cells slot = adder_.blank(1, problem.width);
  const std::int64_t sums = halves_of(slot.format) * slot.columns;
  const std::int64_t counts = !adder_.needs_counts() ? 0 : slot.has_gaps ? slot.columns : 1;
  traits_ = {.slot_bytes = 8 * slot.format.fields() * slot.columns,
             .hot_bytes = 8 * (sums + counts),
             .row_bytes = size_of(problem.data.dtype()) * slot.columns,
             .nanoseconds_per_key = 0.8 + 0.25 * static_cast<double>(sums),
             .resumes = problem.accumulate,
             .mixes_batches = false};
}

bool Streamed::suits(const Keys& keys, core::Threads threads) const {
  if (!grouped::Grouping::supports(keys)) return true;
  if (keys.groups || adder_.data().panels().is_transposed) return false;
  const auto rows = static_cast<double>(keys.rows());
  const double table_bytes = static_cast<double>(keys.slots()) *
                             static_cast<double>(traits_.slot_bytes + traits_.hot_bytes);
  const double input_bytes = rows * static_cast<double>(traits_.row_bytes);
  // Each thread needs a table. Clearing and merging a byte of it takes about as long as grouping a
  // byte of input.
  threads = threads.for_work(rows * traits_.nanoseconds_per_key);
  if (table_bytes * threads.count() > std::max(input_bytes, 0x1p18 * threads.count())) return false;
  if (core::tuning().engine) return core::tuning().engine == core::Engine::kStream;
  const bool fits_cache = keys.bins * traits_.hot_bytes <= core::tuning().core_cache_bytes;
  return table_bytes < 8 * input_bytes && (traits_.row_bytes < 64 || fits_cache);
}

Cells Streamed::cells_at(const std::byte* table, std::int64_t slots) const {
  Cells cells = adder_.blank(slots, adder_.data().width());
  cells.states = reinterpret_cast<std::uint64_t*>(const_cast<std::byte*>(table));
  return cells;
}

void Streamed::start(Range slots, bool /*is_first_part*/, std::byte* table) const {
  std::memset(table, 0, slots.size * traits_.slot_bytes);
}

void Streamed::add(Range /*block*/, const Entries& /*entries*/, std::byte* /*table*/) const {
  assert(false && "only rows of mixed batches come without a hot table");
}

void Streamed::read_and_add(Range rows, KeyReader& reader, Range window, std::byte* table,
                            std::byte* hot_table) const {
  Cells cells = cells_at(table, window.size);
  cells.sums = reinterpret_cast<double*>(hot_table);
  if (adder_.needs_counts())
    cells.counts = reinterpret_cast<std::int64_t*>(cells.sum(cells.slots, 0));
  cells.restart();
  for (const Range block : core::Chunks(rows, kBlockKeys)) {
    const Entries entries = reader.select(block, window);
    adder_.add({entries.positions, entries.count, entries.count, block.first}, {0, cells.columns},
               {.rows = {},
                .columns = {},
                .slots = entries.slots,
                .has_long_runs = entries.has_long_runs(),
                .next_keys = entries.next_keys},
               cells);
  }
  for (std::int64_t slot = 0; slot < cells.slots; ++slot) {
    for (std::int64_t column = 0; column < cells.columns; ++column) {
      cells.add_running(slot, column, cells.state(slot, column));
    }
  }
}

void Streamed::merge(const std::byte* later, std::int64_t count, std::byte* table) const {
  const Cells cells = cells_at(table, count);
  const Cells others = cells_at(later, count);
  for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
    reducers::merge_exactly(cells.format, cells.state(0, cell), others.state(0, cell));
  }
}

void Streamed::store(Range slots, const std::byte* table) const {
  destination_.store(slots.first, 0, cells_at(table, slots.size));
}

}  // namespace segbin::cpu::exact
