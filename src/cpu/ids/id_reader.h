// Ids of any dtype and layout, checked and turned into 32-bit slots of a table, a block at a time.
// Every kernel that takes ids starts here, so none of them is compiled for each id type.
#pragma once

#include <cstdint>
#include <optional>

#include "core/elements.h"
#include "core/parallel.h"
#include "core/problems.h"
#include "cpu/ids/slots.h"
#include "cpu/lookahead.h"

namespace segbin::cpu {

/// The most ids in a block. A block and its slots take a quarter of a first-level cache.
inline constexpr std::int64_t kBlockIds = 1024;

/// The most slots in a window.
inline constexpr std::int64_t kMaxWindow = std::int64_t{1} << 31;

struct Ids {
  core::Elements values;
  std::int64_t end;  // The valid ids are those from 0 up to this.
  const TensorView* mask = nullptr;
  const core::IdPairs* pairs = nullptr;
};

/// Those ids of a block that fall in a window, in their order.
struct Entries {
  /// Whether most neighbours seem to share their slot, so that each update of a table in memory
  /// would wait for the one before.
  bool has_long_runs() const;

  std::int64_t position(std::int64_t entry) const {
    return positions != nullptr ? positions[entry] : entry;
  }

  const std::uint32_t* slots;      // Each id less the window's first.
  const std::uint32_t* positions;  // Within the block; null if all of it is here.
  std::int64_t count;
  std::int64_t slot_count;  // Every slot is below this.
  Lookahead next_ids;       // One step for each entry.
};

/// One thread's buffers for reading ids.
class IdReader {
 public:
  explicit IdReader(const Ids& ids);

  /// `window` is a range of id values. The result is valid until the next call.
  Entries select(core::Range block, core::Range window);

  /// As `select`, for ids that each have a value of four bytes. Points `values` at those of the
  /// entries, side by side, which saves a kernel the look-up by position. Gives no positions.
  Entries select_with_values(core::Range block, core::Range window, const void*& values);

  /// The largest id of `block` that is kept, or -1 if that is larger.
  core::Int128 largest(core::Range block);

  /// Whether `select` has met an id outside `[0, end)`, and whether a negative one.
  bool saw_invalid() const { return saw_invalid_; }
  bool saw_negative() const { return saw_negative_; }

 private:
  IdBlock load(core::Range block, bool needs_64_bits);
  IdBlock load_pairs(core::Range block);
  Entries select_labelled(core::Range block, core::Range window, const void* labels);

  const Ids& ids_;
  std::optional<core::Elements> companion_;  // The mask, or the second ids of pairs.
  bool expects_all_inside_ = true;
  bool saw_invalid_ = false;
  bool saw_negative_ = false;

  alignas(core::kCacheLineBytes) std::uint32_t slots_[kBlockIds];
  alignas(core::kCacheLineBytes) std::uint32_t positions_[kBlockIds];
  alignas(core::kCacheLineBytes) std::int32_t narrow_ids_[kBlockIds];
  alignas(core::kCacheLineBytes) std::int64_t wide_ids_[kBlockIds];
  alignas(core::kCacheLineBytes) std::uint8_t kept_[kBlockIds];
};

/// Whether every id that is kept is valid.
bool all_valid(const Ids& ids, core::Threads threads);

/// All that is left to do when the result is empty.
inline core::Outcome check_ids(const Ids& ids, OutOfRange out_of_range, core::Threads threads) {
  const bool is_fine = out_of_range == OutOfRange::kDrop || all_valid(ids, threads);
  return is_fine ? core::Outcome::kDone : core::Outcome::kBadId;
}

}  // namespace segbin::cpu
