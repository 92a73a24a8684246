// Sums the rows of each group, without atomics: the method of segment sums and of float weights.
#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "cuda/grouping.h"

namespace segbin::cuda {

struct SumSpec {
  /// As a flat sequence, these hold a row of `width` for each id and for each group.
  const TensorView& data;
  const MutableTensorView& result;
  std::int64_t width;
  bool accumulate;
  /// Floats are added in float64, and long groups in pieces that their lengths alone fix.
  bool precise;
};

class GroupSums {
 public:
  /// The result is not empty.
  GroupSums(const Queue& queue, const SumSpec& spec, core::ScratchLayout& layout);

  void run(const Groups& groups, const core::Scratch& scratch) const;

 private:
  template <typename T, typename Sum, int kSize>
  void run_as(const Groups& groups, const core::Scratch& scratch) const;

  const Queue& queue_;
  SumSpec spec_;
  bool splits_;
  std::int64_t piece_slots_;  // Also the most long groups that there can be.
  std::int64_t long_groups_at_;
  std::int64_t pieces_at_;
};

}  // namespace segbin::cuda
