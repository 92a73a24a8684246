// Reduces the rows of each group, without atomics: sums, means, extremes and float weights.
#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "cuda/groups.h"
#include "cuda/queue.h"
#include "reducers/problems.h"

namespace segbin::cuda {

class GroupReduction {
 public:
  /// The result is not empty.
  GroupReduction(const Queue& queue, const reducers::ReduceProblem& problem,
                 core::ScratchLayout& layout);

  void run(const Groups& groups, const core::Scratch& scratch) const;

 private:
  struct Launch;

  const Queue& queue_;
  const reducers::ReduceProblem& problem_;
  /// Whether long groups are cut into pieces. The cuts depend only on a group's length.
  bool splits_;
  std::int64_t most_long_groups_;  // Also the number of piece slots.
  std::int64_t long_groups_at_;
  std::int64_t pieces_at_;
};

}  // namespace segbin::cuda
