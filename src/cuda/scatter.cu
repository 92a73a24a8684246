// Segment sums, bincounts and byte histograms: each finds a slot for every id, and then either sums
// floats by group or counts integers.
#include "core/dtypes.h"
#include "cuda/backend.h"
#include "cuda/counting.h"
#include "cuda/group_sums.h"
#include "cuda/totals.h"

namespace segbin::cuda {
namespace {

using core::BincountProblem;
using core::Outcome;
using core::Scratch;

// Each of these plans a problem, and returns `finish(scratch_bytes, run)`; see core/scratch.h.

template <typename Finish>
auto only_check(const Queue& queue, const BincountProblem& ids, const Finish& finish) {
  core::ScratchLayout layout;
  const Verdict verdict(queue, ids.out_of_range, Overflow::kImpossible, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    verdict.start(scratch);
    if (unsigned* const flag = verdict.bad_id_flag(scratch)) check_ids(queue, Slots(ids, flag));
    return verdict.await(scratch);
  });
}

template <typename Finish>
auto sum(const Queue& queue, const BincountProblem& ids, const SumSpec& spec,
         const Finish& finish) {
  core::ScratchLayout layout;
  const Verdict verdict(queue, ids.out_of_range, Overflow::kImpossible, layout);
  const Grouping grouping(queue, ids.ids.size(), ids.batches * ids.bins, layout);
  const GroupSums sums(queue, spec, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    verdict.start(scratch);
    const Groups groups = grouping.run(Slots(ids, verdict.bad_id_flag(scratch)), scratch);
    const Outcome outcome = verdict.await(scratch);
    if (outcome == Outcome::kDone) sums.run(groups, scratch);
    return outcome;
  });
}

/// `fill(slots, table)` queues the counting.
template <typename Fill, typename Finish>
auto count(const Queue& queue, const BincountProblem& problem, const Fill& fill,
           const Finish& finish) {
  core::ScratchLayout layout;
  const Totals totals(queue, problem, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    Counter* const table = totals.start(scratch);
    fill(Slots(problem, totals.verdict().bad_id_flag(scratch)), table);
    return totals.finish(scratch);
  });
}

template <typename Finish>
auto with_plan(const Queue& queue, const core::SegmentSumProblem& problem, const Finish& finish) {
  const BincountProblem ids = {.op = problem.op,
                               .ids = problem.ids,
                               .result = problem.result,
                               .batches = 1,
                               .length = problem.ids.size(),
                               .bins = problem.result.shape()[0],
                               .out_of_range = problem.out_of_range};
  if (problem.result.size() == 0) return only_check(queue, ids, finish);
  const std::int64_t width = problem.result.size() / ids.bins;
  return sum(queue, ids, {problem.data, problem.result, width, problem.accumulate, problem.precise},
             finish);
}

template <typename Finish>
auto with_plan(const Queue& queue, const BincountProblem& problem, const Finish& finish) {
  if (problem.result.size() == 0) return only_check(queue, problem, finish);
  const TensorView* const weights = problem.weights;
  if (weights != nullptr && core::is_float(weights->dtype())) {
    return sum(queue, problem, {*weights, problem.result, 1, problem.accumulate, true}, finish);
  }
  const auto fill = [&](const Slots& slots, Counter* table) {
    if (weights != nullptr) return add_integer_weights(queue, slots, *weights, table);
    count_ids(queue, slots, table);
  };
  return count(queue, problem, fill, finish);
}

template <typename Finish>
auto with_plan(const Queue& queue, const core::ByteHistogramProblem& problem,
               const Finish& finish) {
  const BincountProblem counts = {.op = problem.op,
                                  .ids = problem.data,
                                  .result = problem.result,
                                  .batches = 1,
                                  .length = problem.data.size(),
                                  .bins = problem.result.size(),
                                  .mask = problem.mask,
                                  .accumulate = problem.accumulate,
                                  .out_of_range = OutOfRange::kDrop};
  const auto fill = [&](const Slots& slots, Counter* table) {
    if (!count_dense_bytes(queue, problem.data, problem.mask, table))
      count_ids(queue, slots, table);
  };
  return count(queue, counts, fill, finish);
}

template <typename Problem>
std::size_t plan(const Problem& problem, const Context& context) {
  const Queue queue(problem.op, problem.result.device(), context);
  return with_plan(queue, problem, core::ReportScratch());
}

template <typename Problem>
Outcome solve(const Problem& problem, const Context& context) {
  const Queue queue(problem.op, problem.result.device(), context);
  return with_plan(queue, problem, queue.with_scratch());
}

}  // namespace

std::size_t scratch_bytes(const core::SegmentSumProblem& problem, const Context& context) {
  return plan(problem, context);
}

Outcome run(const core::SegmentSumProblem& problem, const Context& context) {
  return solve(problem, context);
}

std::size_t scratch_bytes(const BincountProblem& problem, const Context& context) {
  return plan(problem, context);
}

Outcome run(const BincountProblem& problem, const Context& context) {
  return solve(problem, context);
}

std::size_t scratch_bytes(const core::ByteHistogramProblem& problem, const Context& context) {
  return plan(problem, context);
}

Outcome run(const core::ByteHistogramProblem& problem, const Context& context) {
  return solve(problem, context);
}

}  // namespace segbin::cuda
