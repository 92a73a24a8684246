// The CUDA back end. See core/problems.h for the contract. Every array is on one GPU, and work is
// queued on the context's stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/arithmetic.h"
#include "core/problems.h"
#include "reducers/problems.h"

namespace segbin::cuda {

/// Whether this build has the CUDA back end. If not, nothing else here may be called.
bool is_built() noexcept;

/// Only for what `ops::Request` finds to have a kernel.
std::size_t scratch_bytes(const reducers::ReduceProblem& problem, const Context& context);
core::Outcome run(const reducers::ReduceProblem& problem, const Context& context);

std::size_t scratch_bytes(const reducers::ReduceBackwardProblem& problem, const Context& context);
core::Outcome run(const reducers::ReduceBackwardProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::BincountProblem& problem, const Context& context);
core::Outcome run(const core::BincountProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ByteHistogramProblem& problem, const Context& context);
core::Outcome run(const core::ByteHistogramProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ExpSegsumProblem& problem, const Context& context);
core::Outcome run(const core::ExpSegsumProblem& problem, const Context& context);

std::size_t scratch_bytes(const core::ExpSegsumBackwardProblem& problem, const Context& context);
core::Outcome run(const core::ExpSegsumBackwardProblem& problem, const Context& context);

/// The largest of the ids that `mask` keeps, or -1 if none is above -1. Waits for the stream.
core::Int128 largest_id(std::string_view op, const TensorView& ids, const TensorView* mask,
                        const Context& context);

/// An id is bad outside `[0, end)`, unless `mask` is zero there or `first_ids` holds `ignore`.
struct BadIdSearch {
  const TensorView& ids;
  std::int64_t end;
  const TensorView* mask;
  const TensorView& first_ids;
  std::optional<std::int64_t> ignore;
};

/// The position of the first bad id, or the number of ids if none is bad. Waits for the stream.
std::int64_t first_bad_id(std::string_view op, const BadIdSearch& search, const Context& context);

/// The arrays of a `Segments`, with room in `order` for every row.
struct SegmentArrays {
  std::int32_t* offsets;
  std::int32_t* ids;
  std::int32_t* order;
};

/// Groups one batch of ids. Waits for the stream if a bad id would be an error.
core::Outcome group(std::string_view op, const core::Keys& keys, const SegmentArrays& arrays,
                    const Context& context);

/// The first and last offsets, read as int64. `falls` is not zero if any offset is below the one
/// before.
struct OffsetsSurvey {
  std::int64_t first;
  std::int64_t last;
  unsigned falls;
};

/// Waits for the stream.
OffsetsSurvey survey_offsets(std::string_view op, const TensorView& offsets,
                             const Context& context);

void copy_as_int32(std::string_view op, const TensorView& values, std::int32_t* copy,
                   const Context& context);

/// Copies `range` of an integer array to the host. Waits for the stream.
void read_integers(std::string_view op, const TensorView& view, core::Range range,
                   std::int64_t* values, const Context& context);

std::int64_t total_memory_bytes(std::string_view op, Device device);

/// Memory for a result. Releasing it waits for the device.
std::shared_ptr<void> allocate(std::string_view op, Device device, std::int64_t bytes,
                               const Context& context);

}  // namespace segbin::cuda
