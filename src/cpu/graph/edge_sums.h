// Weighted sums of very short rows, on the stream engine. The grouped engine would read the weights
// in random order, which for such rows takes longer than all the other work.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/stream/accumulator.h"
#include "reducers/problems.h"

namespace segbin::cpu {

class EdgeSums final : public stream::Accumulator {
 public:
  /// Whether this class can run the problem, and is faster than the grouped engine for it.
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
