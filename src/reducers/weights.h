// Weighted counts as sums, for every back end.
#pragma once

#include <optional>

#include "core/dtypes.h"
#include "core/problems.h"
#include "reducers/problems.h"

namespace segbin::reducers {

/// A count with float weights is a precise or exact sum of the weights. None for any other count.
inline std::optional<ReduceProblem> as_sum(const core::BincountProblem& problem) {
  if (problem.weights == nullptr || core::is_integer(problem.weights->dtype())) return std::nullopt;
  ReduceProblem sum{.op = problem.op,
                    .data = *problem.weights,
                    .keys = problem.keys,
                    .width = 1,
                    .reducer = {Reduce::kSum, DType::kFloat64},
                    .outputs = Output{0, &problem.result},
                    .precise_width = 1,
                    .accumulate = problem.accumulate};
  if (problem.is_exact) sum.exact = {ExactFormat::of(problem.weights->dtype())};
  return sum;
}

}  // namespace segbin::reducers
