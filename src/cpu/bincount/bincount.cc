// Chooses what a bin holds while it is counted; cpu/stream chooses how the work is cut up.
#include <limits>

#include "cpu/backend.h"
#include "cpu/bincount/accumulators.h"
#include "cpu/reduce/touched_slots.h"
#include "cpu/stream/stream.h"

namespace segbin::cpu {
namespace {

using core::BincountProblem;
using core::Outcome;
using core::Scratch;

/// Float weights are the data of a precise sum.
std::optional<reducers::ReduceProblem> as_sum(const BincountProblem& problem) {
  if (problem.weights == nullptr || core::is_integer(problem.weights->dtype())) return std::nullopt;
  return reducers::ReduceProblem{.op = problem.op,
                                 .data = *problem.weights,
                                 .keys = problem.keys,
                                 .width = 1,
                                 .reducer = {Reduce::kSum, DType::kFloat64},
                                 .outputs = reducers::Output{0, &problem.result},
                                 .precise_width = 1,
                                 .accumulate = problem.accumulate};
}

/// Returns `use(accumulator)`.
template <typename Use>
auto with_accumulator(const BincountProblem& problem, const Use& use) {
  const core::MutableElements result(problem.result);
  const bool accumulate = problem.accumulate;
  const std::int64_t length = problem.keys.length;
  const std::int64_t bins = problem.keys.bins;
  if (problem.weights != nullptr) {
    return use(IntegerSums(*problem.weights, result, accumulate, length));
  }

  // With more bins than ids, clearing and converting a table would be most of the work, so the
  // counts are kept in the result itself. Otherwise small cells keep more of them in the cache.
  const bool is_sparse = bins > length && result.is_dense() && !accumulate;
  if (problem.is_binary) {
    return is_sparse ? use(Presence<float>(result)) : use(Presence<std::uint8_t>(result));
  }
  const std::int64_t most = problem.keys.fold != core::Fold::kNone ? 2 * length : length;
  if (is_sparse && result.dtype() == DType::kFloat32 && most <= 1 << 24) {
    return use(Counts<float>(result, accumulate, most));
  }
  if ((is_sparse && result.dtype() == DType::kInt64) ||
      most > std::numeric_limits<std::int32_t>::max()) {
    return use(Counts<std::int64_t>(result, accumulate, most));
  }
  const bool fits_cache = bins < core::tuning().core_cache_bytes / 8;
  if (!fits_cache && length / 2 >= bins) return use(CarriedCounts(result, accumulate, most));
  return use(Counts<std::int32_t>(result, accumulate, most));
}

// Each of these plans the problem, and returns `finish(scratch_bytes, run)`; see core/scratch.h.

template <typename Finish>
auto on_touched_slots(const BincountProblem& problem, core::Threads threads, const Finish& finish) {
  core::ScratchLayout layout;
  const TouchedSlots touched(problem.keys, 1, layout);
  const TouchedSlots::Copy copy = touched.reserve_copy(problem.result, layout);
  TensorView ids = touched.ids(nullptr);
  MutableTensorView result = touched.view(copy, nullptr);
  const BincountProblem small{problem.op, touched.keys(ids), result, problem.weights, true};
  const std::size_t bytes = scratch_bytes(small, threads.context());
  const std::int64_t offset = layout.reserve(bytes);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    ids = touched.ids(&scratch);
    result = touched.view(copy, &scratch);
    return touched.run({&copy, 1}, scratch, threads,
                       [&] { return run(small, scratch.lend(offset, bytes, threads)); });
  });
}

template <typename Finish>
auto with_plan(const BincountProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  if (problem.result.size() == 0) {
    return finish(0, [&](const Scratch& /*scratch*/) { return check_ids(problem.keys, threads); });
  }
  // Each bin of a result that is continued is read twice, as it must not overflow.
  constexpr std::int64_t kBytesMovedPerBin = 32;
  if (problem.accumulate && TouchedSlots::pays(problem.keys, kBytesMovedPerBin)) {
    return on_touched_slots(problem, threads, finish);
  }
  return with_accumulator(problem, [&](const stream::Accumulator& accumulator) {
    const stream::Work work{problem.keys, accumulator};
    const stream::Layout layout(work, threads);
    return finish(layout.scratch.bytes(),
                  [&](const Scratch& scratch) { return stream::run(work, layout, scratch); });
  });
}

}  // namespace

std::size_t scratch_bytes(const BincountProblem& problem, const Context& context) {
  if (const auto sum = as_sum(problem)) return scratch_bytes(*sum, context);
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const BincountProblem& problem, const Context& context) {
  if (const auto sum = as_sum(problem)) return run(*sum, context);
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
