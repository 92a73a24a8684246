// Chooses what a bin holds while it is counted; cpu/scatter chooses how the work is cut up.
#include <limits>

#include "cpu/backend.h"
#include "cpu/bincount/accumulators.h"
#include "cpu/scatter/row_sums.h"
#include "cpu/scatter/scatter.h"

namespace segbin::cpu {
namespace {

using core::BincountProblem;
using core::Outcome;

/// Returns `use(accumulator)`.
template <typename Use>
auto with_accumulator(const BincountProblem& problem, const Use& use) {
  const core::MutableElements result(problem.result);
  const bool accumulate = problem.accumulate;
  const std::int64_t length = problem.length;
  if (problem.weights != nullptr) {
    if (core::is_integer(problem.weights->dtype())) {
      return use(IntegerSums(*problem.weights, result, accumulate, length));
    }
    const RowAdder adder(*problem.weights, 1, DType::kFloat64);
    return use(RowSums(adder, result, accumulate, length, problem.bins,
                       precise_parts(length, problem.bins, 1)));
  }

  // With more bins than ids, clearing and converting a table would be most of the work, so the
  // counts are kept in the result itself. Otherwise small cells keep more of them in the cache.
  const bool is_sparse = problem.bins > length && result.is_dense() && !accumulate;
  if (problem.is_binary) {
    return is_sparse ? use(Presence<float>(result)) : use(Presence<std::uint8_t>(result));
  }
  const std::int64_t most = problem.folds_negative_ids ? 2 * length : length;
  if (is_sparse && result.dtype() == DType::kFloat32 && most <= 1 << 24) {
    return use(Counts<float>(result, accumulate, most));
  }
  if ((is_sparse && result.dtype() == DType::kInt64) ||
      most > std::numeric_limits<std::int32_t>::max()) {
    return use(Counts<std::int64_t>(result, accumulate, most));
  }
  const bool fits_cache = problem.bins < core::tuning().core_cache_bytes / 8;
  if (!fits_cache && length / 2 >= problem.bins)
    return use(CarriedCounts(result, accumulate, most));
  return use(Counts<std::int32_t>(result, accumulate, most));
}

template <typename Finish>
auto with_plan(const BincountProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  const Ids ids{core::Elements(problem.ids), problem.bins, problem.mask, problem.pairs};
  if (problem.result.size() == 0) {
    return finish(0, [&](const core::Scratch& /*scratch*/) {
      return check_ids(ids, problem.out_of_range, threads);
    });
  }
  return with_accumulator(problem, [&](const Accumulator& accumulator) {
    // Folding reads the ids twice, so it is first tried without: few inputs have a negative id.
    const Strays strays =
        problem.folds_negative_ids ? Strays::kStopAtNegative : strays_for(problem.out_of_range);
    Scatter scatter{ids, problem.batches, problem.length, strays, accumulator};
    const ScatterPlan plan(scatter, threads);
    return finish(plan.layout.bytes(), [&](const core::Scratch& scratch) {
      const Outcome outcome = run_scatter(scatter, plan, scratch);
      if (outcome == Outcome::kDone || !problem.folds_negative_ids) return outcome;
      scatter.strays = Strays::kFoldNegative;
      return run_scatter(scatter, plan, scratch);
    });
  });
}

}  // namespace

std::size_t scratch_bytes(const BincountProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const BincountProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
