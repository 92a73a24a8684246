// The CPU back end. See core/problems.h for the contract.
#pragma once

#include <cstddef>
#include <optional>

#include "core/arithmetic.h"
#include "core/problems.h"
#include "reducers/problems.h"

namespace segbin::cpu {

std::size_t scratch_bytes(const reducers::ReduceProblem& problem, const Context& context);
core::Outcome run(const reducers::ReduceProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::JointProblem& problem, const Context& context);
core::Outcome run(const reducers::JointProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::PartialProblem& problem, const Context& context);
core::Outcome run(const reducers::PartialProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::ExactPartialProblem& problem, const Context& context);
core::Outcome run(const reducers::ExactPartialProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::ReduceBackwardProblem& problem, const Context& context);
core::Outcome run(const reducers::ReduceBackwardProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::SoftmaxProblem& problem, const Context& context);
core::Outcome run(const reducers::SoftmaxProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::AggregateProblem& problem, const Context& context);
core::Outcome run(const reducers::AggregateProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::AggregateWeightBackwardProblem& problem,
                          const Context& context);
core::Outcome run(const reducers::AggregateWeightBackwardProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::BincountProblem& problem, const Context& context);
core::Outcome run(const core::BincountProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::BinIdsProblem& problem, const Context& context);
core::Outcome run(const core::BinIdsProblem& problem, const Context& context);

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

/// Returns `kBadId` if an id is out of range and the keys do not drop such ids.
core::Outcome check_ids(const core::Keys& keys, const Context& context);

// The steps that make a `Segments` or a `Graph`, whose keys are one batch.

/// Copies the ids, with -1 for each that is dropped.
core::Outcome copy_ids(const core::Keys& keys, std::int32_t* copy, const Context& context);

/// Writes the arrays of a `core::Groups`, for keys whose ids have been checked.
void group(std::string_view op, const core::Keys& keys, std::uint32_t* order, std::uint32_t* starts,
           const Context& context);

/// Sets `neighbours[entry]` to `other_ends[row]` for each entry of `groups`.
void find_neighbours(const core::Groups& groups, const std::int32_t* other_ends,
                     std::uint32_t* neighbours, const Context& context);

/// The arrays of a `core::Edges`, with room for every entry.
struct ReversedEdges {
  std::uint32_t* starts;
  std::uint32_t* order;
  std::uint32_t* neighbours;
  /// If `used` is not null, only the neighbours that occur get a group, and `used` lists them.
  std::uint32_t* used;
};

/// Groups `edges` by their neighbours, which are below `others`. Returns the number of groups.
std::int64_t reverse(std::string_view op, const core::Edges& edges, std::int64_t others,
                     const ReversedEdges& result, const Context& context);

/// The largest of the ids that `mask` keeps, or -1 if none is above -1.
core::Int128 largest_id(const TensorView& ids, const TensorView* mask, const Context& context);

/// Writes the least and the greatest of `values` to `ends`. `ends` is dense, with two elements of
/// int64, uint64 or float64, and its dtype can represent every value.
void find_value_range(const TensorView& values, const MutableTensorView& ends,
                      const Context& context);

/// Writes the `ids` of `keys`, and returns the distinct keys; or nothing, if they number 2^31 or
/// more. Throws `std::bad_alloc`.
std::optional<Tensor> factorize(const TensorView& keys, bool sort, std::int64_t* ids,
                                const Context& context);

core::RelativeErrors relative_errors(const TensorView& actual, const TensorView& golden,
                                     const MutableTensorView* errors, const Context& context);

}  // namespace segbin::cpu
