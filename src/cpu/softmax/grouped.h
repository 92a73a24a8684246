#pragma once

#include "core/parallel.h"
#include "reducers/problems.h"

namespace segbin::cpu {

/// Makes all the passes over a few groups while they are in the cache. The result is not empty.
void softmax_groups(const reducers::SoftmaxProblem& problem, const core::Groups& groups,
                    core::Threads threads);

}  // namespace segbin::cpu
