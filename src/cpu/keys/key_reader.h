// Keys of any kind, dtype and layout, checked and turned into 32-bit slots of a table, a block at a
// time. Every kernel that takes keys starts here, so none of them is compiled for each kind.
#pragma once

#include <cstdint>
#include <optional>

#include "core/elements.h"
#include "core/keys.h"
#include "core/lookahead.h"
#include "core/parallel.h"
#include "core/problems.h"
#include "cpu/keys/plain_ids.h"
#include "cpu/keys/slots.h"

namespace segbin::cpu {

using core::Keys;
using core::Lookahead;

/// The most keys in a block. A block and its slots take a quarter of a first-level cache.
inline constexpr std::int64_t kBlockKeys = 1024;

/// The most slots in a window.
inline constexpr std::int64_t kMaxWindow = std::int64_t{1} << 31;

/// The keys of a block that fall in a window, in their order.
struct Entries {
  /// Whether most neighbours seem to share their slot, so that each update of a table in memory
  /// would wait for the one before.
  bool has_long_runs() const;

  /// A slot that has at least `share` of a sample of the entries. Only a full block is sampled.
  std::optional<std::uint32_t> common_slot(double share) const;

  /// Prefetches the entries' slots, if slots are small and `table` is larger than the core's cache.
  void fetch_slots(const void* table, std::int64_t slot_bytes) const;

  std::int64_t position(std::int64_t entry) const {
    return positions != nullptr ? positions[entry] : entry;
  }

  /// Writes the slot of each of a block's `size` rows to `all`, or `missing` for a row without an
  /// entry.
  void list_all(std::int64_t size, std::uint32_t missing, std::uint32_t* all) const;

  const std::uint32_t* slots;      // Each id less the window's first.
  const std::uint32_t* positions;  // Within the block. Null if every row has an entry.
  std::int64_t count;
  std::int64_t slot_count;  // Every slot is below this.
  Lookahead next_keys;      // Prefetches the next block, one step for each entry.
};

/// One thread's buffers for reading keys. A block is a range of rows.
class KeyReader {
 public:
  explicit KeyReader(const Keys& keys);

  /// Returns the keys of `block` that fall in `window`, a range of bins. Row numbers past the last
  /// row wrap around, but a block must not straddle the wrap. The result is valid until the next
  /// call.
  Entries select(core::Range block, core::Range window);

  /// As `select`, for keys that each have a four-byte value. It points `values` at a contiguous
  /// array of the selected values, so a kernel need not look them up by position. The entries have
  /// no positions.
  Entries select_with_values(core::Range block, core::Range window, const void*& values);

  /// Passes each block to one of two functions. While recent ids have been inside the window and
  /// without long runs, `add_plain(block, ids)` gets the unchecked ids and returns how many it
  /// took. `add(block)` gets all other rows, and returns the entries that it selected.
  template <typename AddPlain, typename Add>
  void feed(core::Chunks blocks, core::Range window, const AddPlain& add_plain, const Add& add) {
    for (core::Range block : blocks) {
      if (plain_blocks_ > 0 && window.first == 0) {
        --plain_blocks_;
        const std::int64_t taken = add_plain(block, plain_ids(block, window));
        if (taken == block.size) continue;
        block = {block.first + taken, block.size - taken};
      }
      look_at(add(block), block);
    }
  }

  /// As `select`, among the slots of all batches, which number at most `kMaxWindow`. The keys must
  /// not have a fold.
  Entries select_any(core::Range block);

  /// The largest id of `block` that the mask keeps, or -1 if none is above -1.
  core::Int128 largest(core::Range block);

  /// Whether the reader has met an out-of-range id that is an error, and whether it has met a
  /// negative id.
  bool saw_bad_id() const { return saw_invalid_ && keys_.out_of_range == OutOfRange::kRaise; }
  bool saw_negative() const { return saw_negative_; }
  /// Whether a selection has left a key out, for whatever reason.
  bool saw_outsider() const { return saw_outsider_; }

 private:
  IdBlock load(core::Range block, bool needs_64_bits);
  IdBlock load_pairs(core::Range block, const core::Elements& first);
  IdBlock load_bins(core::Range block, bool needs_64_bits);
  IdBlock load_offsets(core::Range block, const core::Groups& groups);
  Entries select_labelled(core::Range block, core::Range window, const void* labels);
  /// Decides whether the next blocks are offered as plain ids.
  void look_at(const Entries& entries, core::Range block);
  bool has_plain_ids() const;

  PlainIds plain_ids(core::Range block, core::Range window) const {
    const std::int64_t bytes = size_of(ids_->dtype());
    if (block.first >= keys_.rows()) block.first %= keys_.rows();
    return {.data = static_cast<const std::byte*>(ids_->data()) + block.first * bytes,
            .is_wide = bytes == 8,
            .count = block.size,
            .known = ids_->size() - block.first,
            .bins = static_cast<std::uint64_t>(window.size),
            .common = common_slot_};
  }

  const Keys& keys_;
  std::optional<core::Elements> ids_;
  std::optional<core::Elements> companion_;  // The mask, or the second ids of pairs.
  bool expects_all_inside_ = true;
  bool saw_invalid_ = false;
  bool saw_negative_ = false;
  bool saw_outsider_ = false;
  int plain_blocks_ = 0;  // Blocks left to offer as plain ids before the next `look_at`.
  std::optional<std::uint32_t> common_slot_;

  alignas(core::kCacheLineBytes) std::uint32_t slots_[kBlockKeys];
  alignas(core::kCacheLineBytes) std::uint32_t positions_[kBlockKeys];
  alignas(core::kCacheLineBytes) std::int32_t narrow_ids_[kBlockKeys];
  alignas(core::kCacheLineBytes) std::int64_t wide_ids_[kBlockKeys];
  alignas(core::kCacheLineBytes) std::uint8_t kept_[kBlockKeys];
};

/// The bytes that are read for each key.
inline std::int64_t bytes_per_key(const Keys& keys) {
  if (keys.binned.empty()) return keys.ids != nullptr ? size_of(keys.ids->dtype()) : 0;
  std::int64_t bytes = 0;
  for (const core::BinnedValues& along : keys.binned) bytes += size_of(along.values->dtype());
  return bytes;
}

/// Returns `kBadId` if an id is out of range and the keys do not drop such ids.
core::Outcome check_ids(const Keys& keys, core::Threads threads);

}  // namespace segbin::cpu
