#pragma once

#include "core/elements.h"
#include "core/parallel.h"
#include "cpu/ids/grouping.h"
#include "cpu/rows/row_adder.h"

namespace segbin::cpu {

/// Sums each group's rows in the first-level cache, and writes each row of the result once.
void sum_groups(const Groups& groups, const RowAdder& adder, const core::MutableElements& result,
                bool accumulate, core::Threads threads);

}  // namespace segbin::cpu
