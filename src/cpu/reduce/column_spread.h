// The gradient of a sum or a mean whose reduced axis is the last in memory. Each column is then a
// plain array, which is looked up by slot with no transposition.
#pragma once

#include <cstdint>

#include "core/parallel.h"
#include "reducers/problems.h"

namespace segbin::cpu {

/// Returns whether the problem is of that kind, and writes nothing if not. The ids have been
/// checked. `counts` are those of the slots, for a mean whose keys are not grouped.
bool spread_by_columns(const reducers::ReduceBackwardProblem& problem, const std::int32_t* counts,
                       core::Threads threads);

}  // namespace segbin::cpu
