#pragma once

#include "core/group_problems.h"
#include "core/parallel.h"

namespace segbin::cpu {

/// Writes the rows that are in a group, and no others. The result is not empty.
void softmax_groups(const core::SegmentSoftmaxProblem& problem, const core::Groups& groups,
                    core::Threads threads);

}  // namespace segbin::cpu
