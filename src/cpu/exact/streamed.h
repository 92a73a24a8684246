#pragma once

#include "cpu/exact/adder.h"
#include "cpu/exact/destination.h"
#include "cpu/stream/accumulator.h"

namespace segbin::cpu::exact {

/// Lets the stream engine make exact sums. The table has the states, and each worker keeps its
/// running sums apart, where they stay in the cache.
class Streamed final : public stream::Accumulator {
 public:
  explicit Streamed(const reducers::ReduceProblem& problem);

  /// Whether streaming is quicker than grouping the rows, and keeps within the bound on scratch
  /// memory.
  bool suits(const Keys& keys, core::Threads threads) const;

  std::byte* result_table() const override { return nullptr; }
  void start(core::Range slots, bool is_first_part, std::byte* table) const override;
  void add(core::Range block, const Entries& entries, std::byte* table) const override;
  void read_and_add(core::Range rows, KeyReader& reader, core::Range window, std::byte* table,
                    std::byte* hot_table) const override;
  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override;
  void store(core::Range slots, const std::byte* table) const override;

 private:
  Cells cells_at(const std::byte* table, std::int64_t slots) const;

  Adder adder_;
  Destination destination_;
};

}  // namespace segbin::cpu::exact
