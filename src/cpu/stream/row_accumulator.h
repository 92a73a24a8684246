#pragma once

#include <cstdint>
#include <optional>

#include "cpu/stream/accumulator.h"
#include "cpu/tables/prepared_problem.h"

namespace segbin::cpu::stream {

/// Lets the stream engine drive a reducer. The keys repeat for each panel of the data's columns.
class RowAccumulator final : public Accumulator {
 public:
  /// `parts` is as in `Traits`.
  RowAccumulator(const PreparedProblem& reduction, std::optional<std::int64_t> parts);

  std::int64_t repeats() const { return panels_.count(); }

  /// Places this accumulator's state at `offset` within slots of `slot_bytes`, which it shares with
  /// other accumulators.
  void share_slots(std::int64_t offset, std::int64_t slot_bytes);

  std::byte* result_table() const override { return outputs_.table_data(); }
  void start(core::Range slots, bool is_first_part, std::byte* table) const override;
  void add(core::Range block, const Entries& entries, std::byte* table) const override;
  std::int64_t add_plain(core::Range block, const PlainIds& ids, std::byte* table) const override;
  void read_and_add(core::Range rows, KeyReader& reader, core::Range window, std::byte* table,
                    std::byte* hot_table) const override;
  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override;
  void store(core::Range slots, const std::byte* table) const override;

 private:
  /// The rows and the panel of columns that a block of the repeated keys refers to.
  struct Source {
    core::Range rows;
    core::Range columns;
    std::int64_t first_position;
  };

  Source source_of(core::Range block) const;
  Table table_at(const std::byte* data, std::int64_t columns) const;

  /// Calls `body(slots, columns, table)` for each panel that `slots` reaches into.
  template <typename Body>
  void for_each_panel(core::Range slots, const std::byte* table, const Body& body) const;

  const Keys& keys_;
  const RowAdder& adder_;
  const SlotOutputs& outputs_;
  Panels panels_;
  std::int64_t first_position_;
  std::int64_t field_stride_;
  std::int64_t count_offset_;
  std::int64_t offset_ = 0;
};

}  // namespace segbin::cpu::stream
