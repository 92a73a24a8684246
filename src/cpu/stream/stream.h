// The stream engine: reads the keys in order and updates a table of slots. It serves every count,
// and reductions of narrow rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/parallel.h"
#include "core/problems.h"
#include "core/scratch.h"
#include "core/tuning.h"
#include "cpu/keys/key_reader.h"
#include "cpu/stream/accumulator.h"

namespace segbin::cpu::stream {

/// What the engine is to run. It has at least one slot.
struct Work {
  std::int64_t batches() const { return repeats * keys.slot_batches(); }
  std::int64_t bins() const { return keys.bins; }

  const Keys& keys;
  const Accumulator& accumulator;
  /// How many times the keys are read. Each repeat has its own rows and slots, numbered after those
  /// of the repeat before.
  std::int64_t repeats = 1;
  /// At a negative id, give `kBadId` and leave the result unfinished.
  bool stops_at_negative = false;
  /// Assume sorted ids, and read only the rows that a binary search finds for each window. If one
  /// of them has an id outside the window, give `kBadId` and leave the result unfinished.
  bool expects_sorted = false;
};

/// A piece of the result: several whole batches, or a window on the bins of one.
struct Tile {
  core::Range batches;
  core::Range window;
  core::Range slots;
};

/// How the work is cut up. Of these, only `parts` can change a result.
struct Layout {
  /// Picks the strategy and the cuts from the shapes, and reserves the tables.
  Layout(const Work& work, core::Threads available);

  /// A layout for sorted ids of one batch and one part. It has more windows, as each reads only its
  /// own rows, and needs no more scratch memory than this one.
  Layout for_sorted_ids(const Work& work) const;

  Tile tile(const Work& work, std::int64_t index) const;

  core::Threads threads;
  core::Threads worthwhile_threads;  // The threads worth using if cutting up the work cost nothing.
  core::StreamStrategy strategy;
  bool is_in_place = false;
  std::int64_t parts;  // How many parts each batch's ids are cut into.
  std::int64_t batches_per_tile = 1;
  std::int64_t window_size;
  std::int64_t windows;  // For each batch.
  std::int64_t tiles;
  std::int64_t table_stride = 0;   // In bytes: between workers for kTiles, and parts for kSplit.
  std::int64_t window_gap = 0;     // In bytes, within a table of kSplit.
  std::int64_t hot_tables_at = 0;  // See Accumulator::Traits::hot_bytes.
  std::int64_t hot_stride = 0;
  core::ScratchLayout scratch;
};

core::Outcome run_tiles(const Work& work, const Layout& layout, std::byte* tables);
core::Outcome run_split(const Work& work, const Layout& layout, std::byte* tables);

core::Outcome run(const Work& work, const Layout& layout, const core::Scratch& scratch);

}  // namespace segbin::cpu::stream
