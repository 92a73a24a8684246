// The CUDA back end. See core/problems.h for the contract. Every array is on one GPU, and work is
// queued on the context's stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "core/arithmetic.h"
#include "core/problems.h"
#include "reducers/problems.h"

namespace segbin::cuda {

/// If it is not, nothing else here may be called.
bool is_built() noexcept;

/// Only for a sum without a fill.
std::size_t scratch_bytes(const reducers::ReduceProblem& problem, const Context& context);
core::Outcome run(const reducers::ReduceProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::BincountProblem& problem, const Context& context);
core::Outcome run(const core::BincountProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ByteHistogramProblem& problem, const Context& context);
core::Outcome run(const core::ByteHistogramProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ExpSegsumProblem& problem, const Context& context);
core::Outcome run(const core::ExpSegsumProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ExpSegsumBackwardProblem& problem, const Context& context);
core::Outcome run(const core::ExpSegsumBackwardProblem& problem, const Context& context);

/// The largest of the ids that `mask` keeps, or -1 if that is larger. Waits for the stream.
core::Int128 largest_id(std::string_view op, const TensorView& ids, const TensorView* mask,
                        const Context& context);

/// Copies `range` of an integer array to the host. Waits for the stream.
void read_integers(std::string_view op, const TensorView& view, core::Range range,
                   std::int64_t* values, const Context& context);

std::int64_t total_memory_bytes(std::string_view op, Device device);

/// Memory for a result. Releasing it waits for the device.
std::shared_ptr<void> allocate(std::string_view op, Device device, std::int64_t bytes,
                               const Context& context);

}  // namespace segbin::cuda
