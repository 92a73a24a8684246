// Stands in for the back end in a build without CUDA, where src/ops refuses arrays on a GPU.
#include "core/fail.h"
#include "cuda/backend.h"

namespace segbin::cuda {
namespace {

[[noreturn]] void refuse(std::string_view op) {
  core::fail(ErrorCode::kInvalidDevice, op, "this build has no CUDA back end");
}

}  // namespace

bool is_built() noexcept { return false; }

std::size_t scratch_bytes(const reducers::ReduceProblem& p, const Context&) { refuse(p.op); }
core::Outcome run(const reducers::ReduceProblem& p, const Context&) { refuse(p.op); }

std::size_t scratch_bytes(const reducers::ReduceBackwardProblem& p, const Context&) {
  refuse(p.op);
}
core::Outcome run(const reducers::ReduceBackwardProblem& p, const Context&) { refuse(p.op); }

std::size_t scratch_bytes(const core::BincountProblem& p, const Context&) { refuse(p.op); }
core::Outcome run(const core::BincountProblem& p, const Context&) { refuse(p.op); }

std::size_t scratch_bytes(const core::ByteHistogramProblem& p, const Context&) { refuse(p.op); }
core::Outcome run(const core::ByteHistogramProblem& p, const Context&) { refuse(p.op); }

std::size_t scratch_bytes(const core::ExpSegsumProblem& p, const Context&) { refuse(p.op); }
core::Outcome run(const core::ExpSegsumProblem& p, const Context&) { refuse(p.op); }

std::size_t scratch_bytes(const core::ExpSegsumBackwardProblem& p, const Context&) { refuse(p.op); }
core::Outcome run(const core::ExpSegsumBackwardProblem& p, const Context&) { refuse(p.op); }

core::Int128 largest_id(std::string_view op, const TensorView&, const TensorView*, const Context&) {
  refuse(op);
}

std::int64_t first_bad_id(std::string_view op, const BadIdSearch&, const Context&) { refuse(op); }

core::Outcome group(std::string_view op, const core::Keys&, const SegmentArrays&, const Context&) {
  refuse(op);
}

OffsetsSurvey survey_offsets(std::string_view op, const TensorView&, const Context&) { refuse(op); }

void copy_as_int32(std::string_view op, const TensorView&, std::int32_t*, const Context&) {
  refuse(op);
}

void read_integers(std::string_view op, const TensorView&, core::Range, std::int64_t*,
                   const Context&) {
  refuse(op);
}

std::int64_t total_memory_bytes(std::string_view op, Device) { refuse(op); }

std::shared_ptr<void> allocate(std::string_view op, Device, std::int64_t, const Context&) {
  refuse(op);
}

}  // namespace segbin::cuda
