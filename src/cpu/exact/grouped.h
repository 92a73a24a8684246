#pragma once

#include "core/groups.h"
#include "core/threads.h"
#include "reducers/problems.h"

namespace segbin::cpu::exact {

/// Makes exact sums on the grouped engine, with states only for the tile at hand. `groups` are
/// those of all the problem's slots.
void sum_groups(const reducers::ReduceProblem& problem, const core::Groups& groups,
                core::Threads threads);

}  // namespace segbin::cpu::exact
