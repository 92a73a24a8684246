// Reads ids in order and updates a table of slots: the method of every bincount, and of segment
// sums with narrow rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/parallel.h"
#include "core/problems.h"
#include "core/scratch.h"
#include "core/tuning.h"
#include "cpu/ids/id_reader.h"
#include "cpu/scatter/accumulator.h"

namespace segbin::cpu {

/// What becomes of invalid ids.
enum class Strays {
  kRefuse,          ///< Give `kBadId`, and write nothing.
  kSkip,            ///< Leave them out.
  kStopAtNegative,  ///< As `kSkip`, but at a negative one give `kBadId` and a partial result.
  kFoldNegative,    ///< As `kSkip`, but add a negative one from the end of the previous batch.
};

inline Strays strays_for(OutOfRange out_of_range) {
  return out_of_range == OutOfRange::kRaise ? Strays::kRefuse : Strays::kSkip;
}

/// `batches` runs of `length` ids, each with `bins()` slots of its own. There is at least one slot.
struct Scatter {
  std::int64_t bins() const { return ids.end; }

  const Ids& ids;
  std::int64_t batches;
  std::int64_t length;
  Strays strays;
  const Accumulator& accumulator;
};

/// A piece of the result: several whole batches, or a window on the bins of one.
struct Tile {
  core::Range batches;
  core::Range window;
  core::Range slots;
};

/// How the work is cut up. Of these, only `parts` can change a result.
struct ScatterPlan {
  /// Picks the strategy and the cuts from the shapes, and reserves the tables.
  ScatterPlan(const Scatter& scatter, core::Threads available);

  Tile tile(const Scatter& scatter, std::int64_t index) const;

  core::Threads threads;
  core::CountStrategy strategy;
  bool is_in_place = false;
  std::int64_t parts;  // Of each batch's ids.
  std::int64_t batches_per_tile = 1;
  std::int64_t window_size;
  std::int64_t windows;  // For each batch.
  std::int64_t tiles;
  std::int64_t table_stride = 0;  // In bytes: between workers for kTiles, and parts for kSplit.
  std::int64_t window_gap = 0;    // In bytes, within a table of kSplit.
  std::int64_t fronts_at = 0;     // See Accumulator::Traits::front_bytes.
  std::int64_t front_stride = 0;
  core::ScratchLayout layout;
};

core::Outcome run_tiles(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables);
core::Outcome run_split(const Scatter& scatter, const ScatterPlan& plan, std::byte* tables);

inline core::Outcome run_scatter(const Scatter& scatter, const ScatterPlan& plan,
                                 const core::Scratch& scratch) {
  const auto run = plan.strategy == core::CountStrategy::kTiles ? run_tiles : run_split;
  return run(scatter, plan, scratch.at<std::byte>(0));
}

}  // namespace segbin::cpu
