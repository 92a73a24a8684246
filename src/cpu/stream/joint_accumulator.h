#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "cpu/stream/row_accumulator.h"

namespace segbin::cpu::stream {

/// Drives several reducers at once. Their slots lie side by side, and each adds a block of rows
/// while that is in the cache.
class JointAccumulator final : public Accumulator {
 public:
  /// The members reduce the same data and have the same `parts`. None continues an earlier result.
  explicit JointAccumulator(std::span<RowAccumulator> members) : members_(members) {
    const auto bytes_of = [](const RowAccumulator& member) {
      return core::round_up(member.traits().slot_bytes, sizeof(std::int64_t));
    };
    traits_.row_bytes = members[0].traits().row_bytes;
    traits_.parts = members[0].traits().parts;
    for (const RowAccumulator& member : members) {
      traits_.slot_bytes += bytes_of(member);
      traits_.nanoseconds_per_key += member.traits().nanoseconds_per_key;
      traits_.block_keys = std::min(traits_.block_keys, member.traits().block_keys);
      traits_.mixes_batches &= member.traits().mixes_batches;
    }
    std::int64_t end = 0;
    for (RowAccumulator& member : members) {
      const std::int64_t offset = end;
      end += bytes_of(member);
      member.share_slots(offset, traits_.slot_bytes);
    }
  }

  std::byte* result_table() const override { return nullptr; }

  void start(core::Range slots, bool is_first_part, std::byte* table) const override {
    for (const RowAccumulator& member : members_) member.start(slots, is_first_part, table);
  }

  void add(core::Range block, const Entries& entries, std::byte* table) const override {
    for (const RowAccumulator& member : members_) member.add(block, entries, table);
  }

  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override {
    for (const RowAccumulator& member : members_) member.merge(later, count, table);
  }

  void store(core::Range slots, const std::byte* table) const override {
    for (const RowAccumulator& member : members_) member.store(slots, table);
  }

 private:
  std::span<const RowAccumulator> members_;
};

}  // namespace segbin::cpu::stream
