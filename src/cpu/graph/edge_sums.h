// Weighted sums of very short rows, on the stream engine. Grouped edges would look up each weight
// at random, which then takes longer than all the rest.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/stream/accumulator.h"
#include "reducers/problems.h"

namespace segbin::cpu {

class EdgeSums final : public stream::Accumulator {
 public:
  /// Whether the problem is of the kind that this takes, and quicker for it.
  static bool suits(const reducers::AggregateProblem& problem, core::Threads threads);

  explicit EdgeSums(const reducers::AggregateProblem& problem);

  std::byte* result_table() const override;
  void start(core::Range slots, bool is_first_part, std::byte* table) const override;
  void add(core::Range block, const Entries& entries, std::byte* table) const override;
  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override;
  void store(core::Range slots, const std::byte* table) const override;

 private:
  const reducers::AggregateProblem& problem_;
};

}  // namespace segbin::cpu
