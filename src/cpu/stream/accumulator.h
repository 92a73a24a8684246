// What the slots of a table hold, and how they start, grow and become the result. The stream engine
// is written against this alone: `RowAccumulator` adapts any reducer to it, and cpu/bincount has
// tuned accumulators for counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/arithmetic.h"
#include "cpu/keys/key_reader.h"

namespace segbin::cpu::stream {

/// In each function, `slots` numbers the slots of the whole result, and `table` holds just those.
class Accumulator {
 public:
  struct Traits {
    std::int64_t slot_bytes;
    /// If above 0, each worker also gets a smaller table, with this many bytes a slot. The updates
    /// go to that hot table, which is more likely to stay in the cache.
    std::int64_t hot_bytes = 0;
    /// The bytes read for each id, besides the id itself.
    std::int64_t row_bytes = 0;
    double nanoseconds_per_key;
    /// The most ids that `add` takes at once.
    std::int64_t block_keys = kBlockKeys;
    /// Into how many separately summed parts a batch must be cut for the result to have
    /// reproducible bits. None if the order does not matter.
    std::optional<std::int64_t> parts = std::nullopt;
    /// Whether `result_table()` has the layout of a table, so that rows can be added to it
    /// directly.
    bool works_in_place = false;
    /// Whether the slots start from the result's earlier values. When working in place, slots
    /// without rows then cost nothing.
    bool resumes = false;
    /// Whether `add` may be given the rows of several batches at once.
    bool mixes_batches = true;
    /// Whether the accumulator can use unchecked ids; see `PlainIds`.
    bool takes_plain_ids = false;
    /// Whether `fits` can be false.
    bool may_overflow = false;
  };

  const Traits& traits() const { return traits_; }

  virtual std::byte* result_table() const = 0;

  /// Readies the table of one part of the rows.
  virtual void start(core::Range slots, bool is_first_part, std::byte* table) const = 0;

  /// Adds the entries of `block`, a range of rows.
  virtual void add(core::Range block, const Entries& entries, std::byte* table) const = 0;

  /// Adds the rows of some of `ids`, as `for_each_inside` does, and returns how many.
  virtual std::int64_t add_plain(core::Range /*block*/, const PlainIds& /*ids*/,
                                 std::byte* /*table*/) const {
    return 0;
  }

  /// Reads the keys of `rows`, and adds those in `window`. `hot_table` is as `Traits` says.
  virtual void read_and_add(core::Range rows, KeyReader& reader, core::Range window,
                            std::byte* table, std::byte* /*hot_table*/) const {
    const auto add_ids = [&](core::Range block, const PlainIds& ids) {
      return add_plain(block, ids, table);
    };
    feed(rows, reader, window, add_ids, [&](core::Range block) {
      const Entries entries = reader.select(block, window);
      add(block, entries, table);
      return entries;
    });
  }

  /// Adds the `count` slots of a later part's table.
  virtual void merge(const std::byte* later, std::int64_t count, std::byte* table) const = 0;

  virtual bool fits(core::Range /*slots*/, const std::byte* /*table*/) const { return true; }

  virtual void store(core::Range slots, const std::byte* table) const = 0;

 protected:
  ~Accumulator() = default;

  /// As `KeyReader::feed`, but without `takes_plain_ids` every block goes to `select_and_add`.
  template <typename AddPlain, typename Add>
  void feed(core::Range rows, KeyReader& reader, core::Range window, const AddPlain& add_ids,
            const Add& select_and_add) const {
    const core::Chunks blocks(rows, traits_.block_keys);
    if (traits_.takes_plain_ids) return reader.feed(blocks, window, add_ids, select_and_add);
    for (const core::Range block : blocks) select_and_add(block);
  }

  Traits traits_{};
};

}  // namespace segbin::cpu::stream
