// What the slots of a table hold, and how they start, grow and become the result. The scatter
// strategies are written against this alone, and so serve every sum and count.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/arithmetic.h"
#include "cpu/ids/id_reader.h"

namespace segbin::cpu {

/// In each function, `slots` numbers the slots of the whole result, and `table` holds just those.
class Accumulator {
 public:
  struct Traits {
    std::int64_t slot_bytes;
    /// If above 0, the updates go to a smaller table of the worker's, with this many bytes a slot.
    std::int64_t front_bytes = 0;
    /// The bytes read for each id, besides the id itself.
    std::int64_t summand_bytes = 0;
    double nanoseconds_per_id;
    /// The most ids that `add` takes at once.
    std::int64_t block_ids = kBlockIds;
    /// Into how many parts a batch must be cut, each summed apart, for the promised bits. None if
    /// the order does not matter.
    std::optional<std::int64_t> parts = std::nullopt;
    /// Whether `result_table()` is laid out as a table is, and so can be one.
    bool works_in_place = false;
    /// Whether `fits` can be false.
    bool may_overflow = false;
  };

  const Traits& traits() const { return traits_; }

  virtual std::byte* result_table() const = 0;

  /// Readies the table of a batch's first part. Those of later parts start as zero bytes.
  virtual void start(core::Range slots, std::byte* table) const = 0;

  /// Adds the entries of `block`, a range of positions among all the ids.
  virtual void add(core::Range block, const Entries& entries, std::byte* table) const = 0;

  /// Reads the ids at `positions`, and adds those in `window`. `front` is as `Traits` says.
  virtual void read_and_add(core::Range positions, IdReader& reader, core::Range window,
                            std::byte* table, std::byte* /*front*/) const {
    for (const core::Range block : core::Chunks(positions, traits_.block_ids)) {
      add(block, reader.select(block, window), table);
    }
  }

  /// Adds the `count` slots of a later part's table.
  virtual void merge(const std::byte* later, std::int64_t count, std::byte* table) const = 0;

  virtual bool fits(core::Range /*slots*/, const std::byte* /*table*/) const { return true; }

  virtual void store(core::Range slots, const std::byte* table) const = 0;

 protected:
  ~Accumulator() = default;

  template <typename Cell>
  static void add_cells(const std::byte* later, std::int64_t count, std::byte* table) {
    const auto* from = reinterpret_cast<const Cell*>(later);
    auto* to = reinterpret_cast<Cell*>(table);
    for (std::int64_t i = 0; i < count; ++i) to[i] += from[i];
  }

  Traits traits_{};
};

}  // namespace segbin::cpu
