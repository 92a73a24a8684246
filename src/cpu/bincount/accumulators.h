// The tuned accumulators of counts and integer weights, whose totals are exact.
#pragma once

#include <cstring>

#include "cpu/bytes/counters.h"
#include "cpu/keys/count_slots.h"
#include "cpu/stream/accumulator.h"
#include "cpu/tables/exact_totals.h"

namespace segbin::cpu {

template <typename Cell>
class ExactAccumulator : public stream::Accumulator {
 public:
  std::byte* result_table() const final { return static_cast<std::byte*>(totals_.result().data()); }

  void start(core::Range slots, bool /*is_first_part*/, std::byte* table) const final {
    std::memset(table, 0, slots.size * sizeof(Cell));
  }

  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override {
    const auto* const from = reinterpret_cast<const Cell*>(later);
    auto* const to = reinterpret_cast<Cell*>(table);
    for (std::int64_t i = 0; i < count; ++i) to[i] += from[i];
  }

  bool fits(core::Range slots, const std::byte* table) const final {
    return totals_.fits(slots, reinterpret_cast<const Cell*>(table));
  }

  void store(core::Range slots, const std::byte* table) const final {
    totals_.store(slots, reinterpret_cast<const Cell*>(table));
  }

 protected:
  /// No total is larger in magnitude than `bound`.
  ExactAccumulator(const core::MutableElements& result, bool accumulate, core::Int128 bound)
      : totals_(result, accumulate) {
    traits_ = {.slot_bytes = sizeof(Cell),
               .nanoseconds_per_key = 0.5,
               .resumes = accumulate,
               .may_overflow = totals_.may_overflow(bound)};
    if constexpr (Element<Cell>) {
      traits_.works_in_place = result.is_dense() && result.dtype() == dtype_of<Cell>() &&
                               !accumulate && !traits_.may_overflow;
    }
  }
  ~ExactAccumulator() = default;

 private:
  ExactTotals totals_;
};

/// `Cell` holds every count up to `length` exactly.
template <typename Cell>
class Counts final : public ExactAccumulator<Cell> {
 public:
  Counts(const core::MutableElements& result, bool accumulate, std::int64_t length)
      : ExactAccumulator<Cell>(result, accumulate, length) {}

  void add(core::Range /*block*/, const Entries& entries, std::byte* table) const override {
    auto* const counts = reinterpret_cast<Cell*>(table);
#ifdef __x86_64__
    if constexpr (std::is_same_v<Cell, std::int32_t>) {
      if (entries.slot_count <= kByteValues && prefers_popcount(entries.count)) {
        return count_slots_by_popcount(entries, counts);
      }
    }
#endif
    count_slots(entries, counts);
  }
};

/// Counts for a table that outgrows the core's cache: the low byte of each is kept in a table a
/// quarter of the size, and only its carries go to the large one.
class CarriedCounts final : public ExactAccumulator<std::int32_t> {
 public:
  CarriedCounts(const core::MutableElements& result, bool accumulate, std::int64_t length)
      : ExactAccumulator(result, accumulate, length) {
    traits_.hot_bytes = 1;
    traits_.works_in_place = false;
  }

  void add(core::Range /*block*/, const Entries& entries, std::byte* table) const override {
    count_slots(entries, reinterpret_cast<std::int32_t*>(table));
  }

  void read_and_add(core::Range rows, KeyReader& reader, core::Range window, std::byte* table,
                    std::byte* hot_table) const override {
    auto* const counts = reinterpret_cast<std::int32_t*>(table);
    auto* const low_bytes = reinterpret_cast<std::uint8_t*>(hot_table);
    std::memset(low_bytes, 0, window.size);
    for (const core::Range block : core::Chunks(rows, kBlockKeys)) {
      const Entries entries = reader.select(block, window);
      if (entries.has_long_runs()) {
        add(block, entries, table);
        continue;
      }
      for_each_slot(entries, [counts, low_bytes](std::uint32_t slot) {
        if (++low_bytes[slot] == 0) [[unlikely]]
          counts[slot] += 256;
      });
    }
    for (std::int64_t slot = 0; slot < window.size; ++slot) counts[slot] += low_bytes[slot];
  }
};

/// One for each id that occurs.
template <typename Cell>
class Presence final : public ExactAccumulator<Cell> {
 public:
  explicit Presence(const core::MutableElements& result)
      : ExactAccumulator<Cell>(result, false, 1) {}

  void add(core::Range /*block*/, const Entries& entries, std::byte* table) const override {
    auto* const cells = reinterpret_cast<Cell*>(table);
    for_each_slot(entries, [cells](std::uint32_t slot) { cells[slot] = 1; });
  }

  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override {
    for (std::size_t i = 0; i < count * sizeof(Cell); ++i) table[i] |= later[i];
  }
};

/// Sums of integer or bool weights. 128 bits hold any of them, so only the totals need to fit the
/// result, whatever the order of the additions.
class IntegerSums final : public ExactAccumulator<core::Int128> {
 public:
  IntegerSums(const TensorView& weights, const core::MutableElements& result, bool accumulate,
              std::int64_t length)
      : ExactAccumulator(result, accumulate, core::Int128{length} << 8 * size_of(weights.dtype())),
        weights_(weights) {
    traits_.row_bytes = size_of(weights.dtype());
    traits_.nanoseconds_per_key = 1;
  }

  void add(core::Range block, const Entries& entries, std::byte* table) const override {
    auto* const sums = reinterpret_cast<core::Int128*>(table);
    if (weights_.dtype() == DType::kUInt64) return add_as<std::uint64_t>(block, entries, sums);
    add_as<std::int64_t>(block, entries, sums);
  }

 private:
  template <typename Weight>
  void add_as(core::Range block, const Entries& entries, core::Int128* sums) const {
    Weight buffer[kBlockKeys];
    const Weight* const weights = weights_.view(block, buffer);
    for (std::int64_t i = 0; i < entries.count; ++i) {
      sums[entries.slots[i]] += weights[entries.position(i)];
    }
  }

  core::Elements weights_;
};

}  // namespace segbin::cpu
