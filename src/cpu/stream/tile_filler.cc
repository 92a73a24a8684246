#include "cpu/stream/tile_filler.h"

#include <algorithm>
#include <functional>

#include "cpu/keys/fold.h"
#include "cpu/keys/sorted_ids.h"

namespace segbin::cpu::stream {

using core::Range;

TileFiller::TileFiller(const Work& work, const Layout& layout, std::byte* tables, int worker)
    : work_(work),
      hot_table_(tables + layout.hot_tables_at + worker * layout.hot_stride),
      parts_(layout.parts),
      is_in_place_(layout.is_in_place),
      batch_bytes_(work.bins() * work.accumulator.traits().slot_bytes),
      reader_(work.keys) {
  constexpr std::int64_t kLongBatch = 256;  // From here on, the offsets cost more than they save.
  if (layout.batches_per_tile == 1 || parts_ > 1) return;
  if (work.repeats > 1 || !work.accumulator.traits().mixes_batches) return;
  if (work.keys.length == 0 || work.keys.length >= kLongBatch) return;
  batches_per_block_ =
      std::min(work.accumulator.traits().block_keys / work.keys.length, layout.batches_per_tile);
  for (std::int64_t batch = 0; batch < batches_per_block_; ++batch) {
    std::fill_n(batch_offsets_ + batch * work.keys.length, work.keys.length, batch * work.bins());
  }
}

bool TileFiller::fill(const Tile& tile, std::int64_t part, std::byte* table) {
  work_.accumulator.start(tile.slots, part == 0, table);
  if (work_.expects_sorted) {
    add_batches(tile.batches, rows_of_window(work_.keys, tile.window), tile.window, table);
    return !reader_.saw_outsider();
  }
  const Range rows = Range{0, work_.keys.length}.part(part, parts_);
  for_each_source(work_.keys, !work_.stops_at_negative, tile.batches, tile.window,
                  [&](Range batches, Range window, std::int64_t skipped) {
                    add_batches(batches, rows, window, table + skipped * batch_bytes_);
                  });
  return !reader_.saw_bad_id() && !(work_.stops_at_negative && reader_.saw_negative());
}

void TileFiller::add_batches(Range batches, Range rows, Range window, std::byte* table) {
  if (batches_per_block_ > 1) return add_short_batches(batches, window, table);
  for (std::int64_t i = 0; i < batches.size; ++i) {
    work_.accumulator.read_and_add(rows.shifted((batches.first + i) * work_.keys.length), reader_,
                                   window, table + i * batch_bytes_, hot_table_);
  }
}

void TileFiller::add_short_batches(Range batches, Range window, std::byte* table) {
  std::uint32_t slots[kBlockKeys];
  for (const Range some : core::Chunks(batches, batches_per_block_)) {
    const Range block{some.first * work_.keys.length, some.size * work_.keys.length};
    Entries entries = reader_.select(block, window);
    if (entries.positions == nullptr) {
      std::transform(entries.slots, entries.slots + entries.count, batch_offsets_, slots,
                     std::plus<>());
    } else {
      for (std::int64_t i = 0; i < entries.count; ++i) {
        slots[i] = entries.slots[i] + batch_offsets_[entries.positions[i]];
      }
    }
    entries.slots = slots;
    entries.slot_count *= some.size;
    std::byte* const first = table + (some.first - batches.first) * batch_bytes_;
    // With short batches the result is often larger than the ids, so prefetch the next tile's
    // result in place of the next ids.
    if (is_in_place_) {
      entries.next_keys = Lookahead(core::address_ahead(first, batches.size * batch_bytes_),
                                    some.size * batch_bytes_, entries.count);
    }
    work_.accumulator.add(block, entries, first);
  }
}

}  // namespace segbin::cpu::stream
