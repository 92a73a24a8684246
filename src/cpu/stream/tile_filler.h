#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/stream/stream.h"

namespace segbin::cpu::stream {

/// Adds ids to the tables of tiles. Each thread has its own.
class TileFiller {
 public:
  TileFiller(const Work& work, const Layout& layout, std::byte* tables, int worker);

  /// Starts `table` and adds one part of the ids of each of the tile's batches. Returns false if it
  /// has met an id that ends the run.
  bool fill(const Tile& tile, std::int64_t part, std::byte* table);

 private:
  void add_batches(core::Range batches, core::Range rows, core::Range window, std::byte* table);
  void add_short_batches(core::Range batches, core::Range window, std::byte* table);

  const Work& work_;
  std::byte* hot_table_;
  std::int64_t parts_;
  bool is_in_place_;
  std::int64_t batch_bytes_;  // The bytes of one batch's slots in a table.
  KeyReader reader_;

  // Short batches share a block, in which each position has the offset of its batch's slots.
  std::int64_t batches_per_block_ = 1;
  std::uint32_t batch_offsets_[kBlockKeys];
};

}  // namespace segbin::cpu::stream
