// The true sums of floats of up to 32 bits, by integer atomics and so without a sort.
#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "cuda/findings.h"
#include "cuda/queue.h"
#include "reducers/problems.h"

namespace segbin::cuda {

class ExactSums {
 public:
  /// For a sum without a fill. With `accumulate`, the result must not be float64. The result is not
  /// empty.
  ExactSums(const Queue& queue, const reducers::ReduceProblem& problem,
            core::ScratchLayout& layout);

  core::Outcome run(const core::Scratch& scratch) const;

 private:
  const Queue& queue_;
  const reducers::ReduceProblem& problem_;
  Findings findings_;
  int digit_shift_;
  std::int64_t table_at_;
};

}  // namespace segbin::cuda
