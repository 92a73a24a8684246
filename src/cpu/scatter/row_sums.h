#pragma once

#include <cstdint>
#include <optional>

#include "core/elements.h"
#include "cpu/rows/row_adder.h"
#include "cpu/scatter/accumulator.h"

namespace segbin::cpu {

/// Into how many equal parts a precise sum cuts its rows. It depends on the shapes alone, and is
/// part of the promised bits: changing it changes results.
std::int64_t precise_parts(std::int64_t rows, std::int64_t segments, std::int64_t width);

/// Each slot is a row of sums: a segment of segment_sum, or a bin of float weights.
class RowSums final : public Accumulator {
 public:
  /// Each batch adds `length` rows into `bins` slots, in `parts` as `Traits::parts` says.
  RowSums(const RowAdder& adder, const core::MutableElements& result, bool accumulate,
          std::int64_t length, std::int64_t bins, std::optional<std::int64_t> parts);

  std::byte* result_table() const override;
  void start(core::Range slots, std::byte* table) const override;
  void add(core::Range block, const Entries& entries, std::byte* table) const override;
  void read_and_add(core::Range positions, IdReader& reader, core::Range window, std::byte* table,
                    std::byte* front) const override;
  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override;
  void store(core::Range slots, const std::byte* table) const override;

 private:
  core::Range elements_of(core::Range slots) const;

  const RowAdder& adder_;
  const core::MutableElements& result_;
  bool accumulate_;
  std::int64_t table_width_;
};

}  // namespace segbin::cpu
