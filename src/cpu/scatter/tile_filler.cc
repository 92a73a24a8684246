#include "cpu/scatter/tile_filler.h"

#include <algorithm>
#include <cstring>

namespace segbin::cpu {

using core::Range;

TileFiller::TileFiller(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables,
                       int worker)
    : scatter_(scatter),
      front_(tables + plan.fronts_at + worker * plan.front_stride),
      parts_(plan.parts),
      batch_bytes_(scatter.bins() * scatter.accumulator.traits().slot_bytes),
      reader_(scatter.ids) {
  constexpr std::int64_t kLongBatch = 256;  // From here on, the offsets cost more than they save.
  if (plan.batches_per_tile == 1 || parts_ > 1) return;
  if (scatter.length == 0 || scatter.length >= kLongBatch) return;
  batches_per_block_ =
      std::min(scatter.accumulator.traits().block_ids / scatter.length, plan.batches_per_tile);
  for (std::int64_t batch = 0; batch < batches_per_block_; ++batch) {
    std::fill_n(batch_offsets_ + batch * scatter.length, scatter.length, batch * scatter.bins());
  }
}

bool TileFiller::fill(const Tile& tile, std::int64_t part, std::byte* table) {
  if (part == 0) {
    scatter_.accumulator.start(tile.slots, table);
  } else {
    std::memset(table, 0, tile.slots.size * scatter_.accumulator.traits().slot_bytes);
  }
  const Range ids = Range{0, scatter_.length}.part(part, parts_);
  add_batches(tile.batches, ids, tile.window, table);
  if (scatter_.strays == Strays::kFoldNegative) {
    const std::int64_t next = tile.batches.first + 1;
    add_batches({next, std::min(tile.batches.size, scatter_.batches - next)}, ids,
                tile.window.shifted(-scatter_.bins()), table);
  }
  if (scatter_.strays == Strays::kRefuse) return !reader_.saw_invalid();
  return scatter_.strays != Strays::kStopAtNegative || !reader_.saw_negative();
}

void TileFiller::add_batches(Range batches, Range ids, Range window, std::byte* table) {
  if (batches_per_block_ > 1) return add_short_batches(batches, window, table);
  for (std::int64_t i = 0; i < batches.size; ++i) {
    scatter_.accumulator.read_and_add(ids.shifted((batches.first + i) * scatter_.length), reader_,
                                      window, table + i * batch_bytes_, front_);
  }
}

void TileFiller::add_short_batches(Range batches, Range window, std::byte* table) {
  std::uint32_t slots[kBlockIds];
  for (const Range some : core::Chunks(batches, batches_per_block_)) {
    const Range block{some.first * scatter_.length, some.size * scatter_.length};
    Entries entries = reader_.select(block, window);
    for (std::int64_t i = 0; i < entries.count; ++i) {
      slots[i] = entries.slots[i] + batch_offsets_[entries.position(i)];
    }
    entries.slots = slots;
    entries.slot_count *= some.size;
    scatter_.accumulator.add(block, entries, table + (some.first - batches.first) * batch_bytes_);
  }
}

}  // namespace segbin::cpu
