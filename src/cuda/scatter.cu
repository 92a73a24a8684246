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
using reducers::ReduceProblem;

// Each of these plans a problem, and returns `finish(scratch_bytes, run)`; see core/scratch.h.

template <typename Finish>
auto only_check(const Queue& queue, const core::Keys& keys, const Finish& finish) {
  core::ScratchLayout layout;
  const Findings findings(queue, keys.out_of_range, Overflow::kImpossible, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    findings.start(scratch);
    if (unsigned* const flag = findings.bad_id_flag(scratch)) check_ids(queue, Slots(keys, flag));
    return findings.await(scratch);
  });
}

template <typename Finish>
auto sum(const Queue& queue, const core::Keys& keys, const SumSpec& spec, const Finish& finish) {
  core::ScratchLayout layout;
  const Findings findings(queue, keys.out_of_range, Overflow::kImpossible, layout);
  const Grouping grouping(queue, keys.rows(), keys.slots(), layout);
  const GroupSums sums(queue, spec, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    findings.start(scratch);
    const Groups groups = grouping.run(Slots(keys, findings.bad_id_flag(scratch)), scratch);
    const Outcome outcome = findings.await(scratch);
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
    fill(Slots(problem.keys, totals.findings().bad_id_flag(scratch)), table);
    return totals.finish(scratch);
  });
}

/// Of the reducers, this back end has the sum alone, whose one output is its result.
const MutableTensorView& result_of(const ReduceProblem& problem) {
  return *problem.outputs[0].view;
}

template <typename Problem>
const MutableTensorView& result_of(const Problem& problem) {
  return problem.result;
}

template <typename Finish>
auto with_plan(const Queue& queue, const ReduceProblem& problem, const Finish& finish) {
  const MutableTensorView& result = result_of(problem);
  if (result.size() == 0) return only_check(queue, problem.keys, finish);
  return sum(queue, problem.keys,
             {problem.data, result, problem.width, problem.accumulate, problem.precise_width > 0},
             finish);
}

template <typename Finish>
auto with_plan(const Queue& queue, const BincountProblem& problem, const Finish& finish) {
  if (problem.result.size() == 0) return only_check(queue, problem.keys, finish);
  const TensorView* const weights = problem.weights;
  if (weights != nullptr && core::is_float(weights->dtype())) {
    return sum(queue, problem.keys, {*weights, problem.result, 1, problem.accumulate, true},
               finish);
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
                                  .keys = {.ids = &problem.data,
                                           .length = problem.data.size(),
                                           .bins = problem.result.size(),
                                           .out_of_range = OutOfRange::kDrop,
                                           .mask = problem.mask},
                                  .result = problem.result,
                                  .accumulate = problem.accumulate};
  const auto fill = [&](const Slots& slots, Counter* table) {
    if (!count_dense_bytes(queue, problem.data, problem.mask, table))
      count_ids(queue, slots, table);
  };
  return count(queue, counts, fill, finish);
}

template <typename Problem>
std::size_t plan(const Problem& problem, const Context& context) {
  const Queue queue(problem.op, result_of(problem).device(), context);
  return with_plan(queue, problem, core::ReportScratch());
}

template <typename Problem>
Outcome solve(const Problem& problem, const Context& context) {
  const Queue queue(problem.op, result_of(problem).device(), context);
  return with_plan(queue, problem, queue.with_scratch());
}

}  // namespace

std::size_t scratch_bytes(const ReduceProblem& problem, const Context& context) {
  return plan(problem, context);
}

Outcome run(const ReduceProblem& problem, const Context& context) {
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
