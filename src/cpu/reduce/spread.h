// The reverse of a reduction: each row is made from its slot. It needs no engine, as the rows are
// written in order and the slots are only read.
#pragma once

#include <cstdint>
#include <cstring>

#include "cpu/keys/key_reader.h"
#include "cpu/rows/rows.h"

namespace segbin::cpu {

/// Some columns of consecutive rows. They fit a `Buffer` in any dtype.
struct SpreadBlock {
  core::Range rows;
  core::Range columns;
  /// The slot of each row. A dropped row has slot 0.
  RowList slots;
};

/// Calls `make(block, values)` for blocks that cover `result`, and then writes `values`, a
/// contiguous array of `dtype`. Dropped rows get zeros. The ids have been checked. Pass
/// `may_make_in_place` only if `make` never reads the result and writes nothing past the block:
/// `values` may then point into the result.
template <typename Make>
void spread(const Keys& keys, const MutableRows& result, DType dtype, core::Threads threads,
            const Make& make, bool may_make_in_place = false) {
  constexpr std::int64_t kCapacity = kBufferBytes / sizeof(double);
  const Panels panels = result.panels();
  const std::int64_t step = std::clamp<std::int64_t>(kCapacity / panels.width, 1, kBlockKeys);
  const std::int64_t blocks = core::ceil_div(keys.rows(), step);
  const bool is_in_place = may_make_in_place && result.is_made_in_place(dtype);
  threads = threads.for_work(static_cast<double>(keys.rows()) * (1 + 0.5 * result.width()));
  core::parallel_runs(threads, panels.count() * blocks, [&](core::Range run, int /*worker*/) {
    KeyReader reader(keys);
    std::uint32_t all_slots[kBlockKeys];
    Buffer buffer;
    for (std::int64_t task = run.first; task < run.end(); ++task) {
      const std::int64_t first = task % blocks * step;
      const core::Range rows{first, std::min(step, keys.rows() - first)};
      const Entries entries = reader.select_any(rows);
      const bool drops = entries.count < rows.size;
      if (drops) entries.list_all(rows.size, 0, all_slots);
      const RowList slots{drops ? all_slots : entries.slots, rows.size, rows.size};
      for (const core::Range columns : core::Chunks(panels.columns(task / blocks), kCapacity)) {
        const std::int64_t cell = rows.first * result.width() + columns.first;
        std::byte* const values =
            is_in_place ? result.data() + cell * size_of(dtype) : buffer.bytes;
        if (entries.count > 0) make(SpreadBlock{rows, columns, slots}, values);
        const std::int64_t row_bytes = columns.size * size_of(dtype);
        for (std::int64_t row = 0, entry = 0; drops && row < rows.size; ++row) {
          if (entry < entries.count && entries.position(entry) == row) {
            ++entry;
          } else {
            std::memset(values + row * row_bytes, 0, row_bytes);
          }
        }
        if (!is_in_place) result.write(RowList::of(rows), columns, dtype, values);
      }
    }
  });
}

}  // namespace segbin::cpu
