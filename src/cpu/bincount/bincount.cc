// Chooses what a bin holds while it is counted; cpu/stream chooses how the work is cut up.
#include <algorithm>
#include <limits>
#include <optional>

#include "cpu/backend.h"
#include "cpu/bincount/accumulators.h"
#include "cpu/bincount/channels.h"
#include "cpu/bincount/integer_sums.h"
#include "cpu/reduce/touched_slots.h"
#include "cpu/stream/stream.h"
#include "reducers/weights.h"

namespace segbin::cpu {
namespace {

using core::BincountProblem;
using core::Outcome;
using core::Scratch;

/// Returns `use(accumulator)`, for a problem without weights.
template <typename Use>
auto with_counter(const BincountProblem& problem, const Use& use) {
  const core::MutableElements result(problem.result);
  const bool accumulate = problem.accumulate;
  const std::int64_t length = problem.keys.length;
  const std::int64_t bins = problem.keys.bins;

  // With more bins than ids, clearing and converting a table would be most of the work, so the
  // counts are kept in the result itself. Otherwise small cells keep more of them in the cache.
  const bool is_sparse = bins > length && result.is_dense() && !accumulate;
  if (problem.is_binary) {
    // On Zen 3 a store of one byte takes twice as long as one of four.
    return is_sparse || bins <= 4096 ? use(Presence<float>(result))
                                     : use(Presence<std::uint8_t>(result));
  }
  const std::int64_t most = problem.keys.fold != core::Fold::kNone ? 2 * length : length;
  if (is_sparse && result.dtype() == DType::kFloat32 && most <= 1 << 24) {
    return use(Counts<float>(result, accumulate, most, bins));
  }
  if ((is_sparse && result.dtype() == DType::kInt64) ||
      most > std::numeric_limits<std::int32_t>::max()) {
    return use(Counts<std::int64_t>(result, accumulate, most, bins));
  }
  if (SpreadCounts::suits(bins, length)) return use(SpreadCounts(result, accumulate, most));
  const bool fits_cache = bins < core::tuning().core_cache_bytes / 8;
  if (!fits_cache && length / 2 >= bins) return use(CarriedCounts(result, accumulate, most));
  return use(Counts<std::int32_t>(result, accumulate, most, bins));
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
auto with_integer_weights(const BincountProblem& problem, core::Threads threads,
                          const Finish& finish) {
  const core::MutableElements result(problem.result);
  const TensorView& weights = *problem.weights;
  const std::int64_t length = problem.keys.length;
  const IntegerSums<std::int64_t> narrow(weights, result, problem.accumulate, length);
  const IntegerSums<core::Int128> wide(weights, result, problem.accumulate, length);
  const stream::Layout layout({problem.keys, narrow}, threads);
  std::optional<stream::Layout> wide_layout;
  if (IntegerSums<std::int64_t>::may_wrap(weights, length)) {
    wide_layout.emplace(stream::Work{problem.keys, wide}, threads);
  }
  const std::size_t wide_bytes = wide_layout ? wide_layout->scratch.bytes() : 0;
  return finish(std::max(layout.scratch.bytes(), wide_bytes), [&](const Scratch& scratch) {
    const Outcome outcome = stream::run({problem.keys, narrow}, layout, scratch);
    if (outcome != Outcome::kOverflow || !narrow.has_wrapped() || !wide_layout) return outcome;
    return stream::run({problem.keys, wide}, *wide_layout, scratch);
  });
}

template <typename Finish>
auto with_plan(const BincountProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  if (problem.result.size() == 0) {
    return finish(0, [&](const Scratch& /*scratch*/) { return check_ids(problem.keys, threads); });
  }
  // With `accumulate`, each bin is read twice: to check for overflow, and then to add to it.
  constexpr std::int64_t kBytesMovedPerBin = 32;
  if (problem.accumulate && TouchedSlots::pays(problem.keys, kBytesMovedPerBin)) {
    return on_touched_slots(problem, threads, finish);
  }
  if (const auto channels = InterleavedChannels::of(problem, threads)) {
    return finish(channels->scratch_bytes(),
                  [&](const Scratch& scratch) { return channels->run(scratch); });
  }
  if (problem.weights != nullptr) return with_integer_weights(problem, threads, finish);
  return with_counter(problem, [&](const stream::Accumulator& accumulator) {
    const stream::Work work{problem.keys, accumulator};
    const stream::Layout layout(work, threads);
    return finish(layout.scratch.bytes(),
                  [&](const Scratch& scratch) { return stream::run(work, layout, scratch); });
  });
}

}  // namespace

std::size_t scratch_bytes(const BincountProblem& problem, const Context& context) {
  if (const auto sum = reducers::as_sum(problem)) return scratch_bytes(*sum, context);
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const BincountProblem& problem, const Context& context) {
  if (const auto sum = reducers::as_sum(problem)) return run(*sum, context);
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
