// The tuned accumulators of counts, whose totals are exact.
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

  bool fits(core::Range slots, const std::byte* table) const override {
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

template <typename Cell>
bool counts_in_registers([[maybe_unused]] std::int64_t bins, [[maybe_unused]] std::int64_t ids) {
#ifdef __x86_64__
  return std::is_same_v<Cell, std::int32_t> && bins <= kByteValues && prefers_popcount(ids);
#else
  return false;
#endif
}

/// `Cell` holds every count up to `length` exactly.
template <typename Cell>
class Counts final : public ExactAccumulator<Cell> {
 public:
  Counts(const core::MutableElements& result, bool accumulate, std::int64_t length,
         std::int64_t bins)
      : ExactAccumulator<Cell>(result, accumulate, length) {
    this->traits_.takes_plain_ids = !counts_in_registers<Cell>(bins, length);
  }

  std::int64_t add_plain(core::Range /*block*/, const PlainIds& ids,
                         std::byte* table) const override {
    auto* const counts = reinterpret_cast<Cell*>(table);
    return for_each_inside(ids, {counts, sizeof(Cell)},
                           [counts](std::uint64_t slot, auto...) { counts[slot] += 1; });
  }

  void add(core::Range /*block*/, const Entries& entries, std::byte* table) const override {
    auto* const counts = reinterpret_cast<Cell*>(table);
#ifdef __x86_64__
    if constexpr (std::is_same_v<Cell, std::int32_t>) {
      if (counts_in_registers<Cell>(entries.slot_count, entries.count)) {
        return count_slots_by_popcount(entries, counts);
      }
    }
#endif
    count_slots(entries, counts);
  }
};

/// Counts for a table that is larger than the core's cache. The low byte of each count is kept in a
/// table a quarter of the size, and the large table is updated only when that byte wraps.
class CarriedCounts final : public ExactAccumulator<std::int32_t> {
 public:
  CarriedCounts(const core::MutableElements& result, bool accumulate, std::int64_t length)
      : ExactAccumulator(result, accumulate, length) {
    traits_.hot_bytes = 1;
    traits_.takes_plain_ids = true;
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
    const auto count = [counts, low_bytes](std::uint64_t slot, auto...) {
      if (++low_bytes[slot] == 0) [[unlikely]]
        counts[slot] += 256;
    };
    const auto add_ids = [&](core::Range /*block*/, const PlainIds& ids) {
      return for_each_inside(ids, {low_bytes, 1}, count);
    };
    feed(rows, reader, window, add_ids, [&](core::Range block) {
      const Entries entries = reader.select(block, window);
      entries.has_long_runs() ? add(block, entries, table) : for_each_slot(entries, count);
      return entries;
    });
    for (std::int64_t slot = 0; slot < window.size; ++slot) counts[slot] += low_bytes[slot];
  }
};

/// Counts of many ids in few bins. Consecutive ids go to different copies of the table, so that two
/// increments of the same bin do not wait for each other.
class SpreadCounts final : public ExactAccumulator<std::int32_t> {
 public:
  static constexpr std::int64_t kCopies = 4;

  SpreadCounts(const core::MutableElements& result, bool accumulate, std::int64_t length)
      : ExactAccumulator(result, accumulate, length) {
    traits_.takes_plain_ids = true;
  }

  static bool suits(std::int64_t bins, std::int64_t length) {
    return bins <= kMostBins && length >= 64 * std::max<std::int64_t>(bins, 16) &&
           !counts_in_registers<std::int32_t>(bins, length);
  }

  void add(core::Range /*block*/, const Entries& entries, std::byte* table) const override {
    count_slots(entries, reinterpret_cast<std::int32_t*>(table));
  }

  void read_and_add(core::Range rows, KeyReader& reader, core::Range window, std::byte* table,
                    std::byte* /*hot_table*/) const override {
    std::int32_t copies[kCopies][kMostBins + kGap];
    for (auto& copy : copies) std::fill_n(copy, window.size, 0);
    const auto add_ids = [&](core::Range /*block*/, const PlainIds& ids) {
      return for_each_inside(ids, {copies, 0}, [&](std::uint64_t slot, std::int64_t, int turn) {
        ++copies[turn % kCopies][slot];
      });
    };
    feed(rows, reader, window, add_ids, [&](core::Range block) {
      const Entries entries = reader.select(block, window);
      if (entries.has_long_runs()) {
        add(block, entries, table);
      } else {
        for_each_slot(entries,
                      [&](std::uint32_t slot, int turn) { ++copies[turn % kCopies][slot]; });
      }
      return entries;
    });
    auto* const counts = reinterpret_cast<std::int32_t*>(table);
    for (const auto& copy : copies) {
      for (std::int64_t slot = 0; slot < window.size; ++slot) counts[slot] += copy[slot];
    }
  }

 private:
  static constexpr std::int64_t kMostBins = 1024;
  // Keeps the copies from lying 4 KiB apart, where a load would wait for an unrelated store.
  static constexpr std::int64_t kGap = 16;
};

/// Sets a bin to 1 if its id occurs at all.
template <typename Cell>
class Presence final : public ExactAccumulator<Cell> {
 public:
  explicit Presence(const core::MutableElements& result)
      : ExactAccumulator<Cell>(result, false, 1) {
    this->traits_.takes_plain_ids = true;
  }

  std::int64_t add_plain(core::Range /*block*/, const PlainIds& ids,
                         std::byte* table) const override {
    auto* const cells = reinterpret_cast<Cell*>(table);
    return for_each_inside(ids, {cells, sizeof(Cell)},
                           [cells](std::uint64_t slot, auto...) { cells[slot] = 1; });
  }

  void add(core::Range /*block*/, const Entries& entries, std::byte* table) const override {
    auto* const cells = reinterpret_cast<Cell*>(table);
    for_each_slot(entries, [cells](std::uint32_t slot, int /*turn*/) { cells[slot] = 1; });
  }

  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override {
    for (std::size_t i = 0; i < count * sizeof(Cell); ++i) table[i] |= later[i];
  }
};

}  // namespace segbin::cpu
