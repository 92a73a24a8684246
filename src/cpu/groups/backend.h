// The part of the CPU back end that works on grouped rows.
#pragma once

#include <cstddef>

#include "core/group_problems.h"
#include "core/problems.h"

namespace segbin::cpu {

core::Outcome run(const core::GroupingProblem& problem, const Context& context);

/// Sets the neighbours of both directions, whose groups and `edge_index` are complete.
void find_neighbours(const core::StoredGraph& graph, const Context& context);

std::size_t scratch_bytes(const core::SegmentReduceProblem& problem, const Context& context);
core::Outcome run(const core::SegmentReduceProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::SegmentReduceBackwardProblem& problem,
                          const Context& context);
core::Outcome run(const core::SegmentReduceBackwardProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::SegmentSoftmaxProblem& problem, const Context& context);
core::Outcome run(const core::SegmentSoftmaxProblem& problem, const Context& context);

// A graph is grouped already, so these need no scratch memory and cannot fail.
void run(const core::AggregateProblem& problem, const Context& context);
void run(const core::AggregateBackwardProblem& problem, const Context& context);
void run(const core::AggregateWeightBackwardProblem& problem, const Context& context);

}  // namespace segbin::cpu
