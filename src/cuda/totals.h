// Counts and sums of integer weights: kept exactly in a table, then rounded once and never wrapped.
#pragma once

#include <cstdint>

#include "core/problems.h"
#include "core/scratch.h"
#include "cuda/findings.h"
#include "cuda/numbers.h"
#include "cuda/queue.h"

namespace segbin::cuda {

class Totals {
 public:
  /// The result is not empty.
  Totals(const Queue& queue, const core::BincountProblem& problem, core::ScratchLayout& layout);

  const Findings& findings() const { return findings_; }

  /// Gives a table of zeros: a counter for each slot or, with weights, a low and a high one.
  Counter* start(const core::Scratch& scratch) const;

  /// Moves the totals into the result, unless a bad id or an overflow was found.
  core::Outcome finish(const core::Scratch& scratch) const;

 private:
  const Queue& queue_;
  const core::BincountProblem& problem_;
  Overflow overflow_;
  Findings findings_;
  int counters_per_slot_;
  std::int64_t table_at_;
};

}  // namespace segbin::cuda
