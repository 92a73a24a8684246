// The CPU back end. See core/problems.h for the contract.
#pragma once

#include <cstddef>

#include "core/arithmetic.h"
#include "core/problems.h"

namespace segbin::cpu {

std::size_t scratch_bytes(const core::SegmentSumProblem& problem, const Context& context);
core::Outcome run(const core::SegmentSumProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::BincountProblem& problem, const Context& context);
core::Outcome run(const core::BincountProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ByteHistogramProblem& problem, const Context& context);
core::Outcome run(const core::ByteHistogramProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ExpSegsumProblem& problem, const Context& context);
core::Outcome run(const core::ExpSegsumProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ExpSegsumBackwardProblem& problem, const Context& context);
core::Outcome run(const core::ExpSegsumBackwardProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::SsdScanProblem& problem, const Context& context);
core::Outcome run(const core::SsdScanProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::SsdScanBackwardProblem& problem, const Context& context);
core::Outcome run(const core::SsdScanBackwardProblem& problem, const Context& context);

/// The largest of the ids that `mask` keeps, or -1 if that is larger.
core::Int128 largest_id(const TensorView& ids, const TensorView* mask, const Context& context);

core::RelativeErrors relative_errors(const TensorView& actual, const TensorView& golden,
                                     const Context& context);

}  // namespace segbin::cpu
