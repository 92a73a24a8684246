// Reductions, bincounts and byte histograms: each finds a slot for every id, and then either
// reduces by group or adds integers atomically.
#include "core/dtypes.h"
#include "cuda/backend.h"
#include "cuda/counting.h"
#include "cuda/exact_sums.h"
#include "cuda/group_reduction.h"
#include "cuda/grouping.h"
#include "cuda/slot_sizes.h"
#include "cuda/steps.h"
#include "cuda/totals.h"
#include "reducers/weights.h"

namespace segbin::cuda {
namespace {

using core::BincountProblem;
using core::Outcome;
using core::Scratch;
using reducers::ReduceProblem;

__global__ void store_sizes(SlotSizes sizes, std::int64_t slots, std::int64_t width,
                            const __grid_constant__ Array result, std::int64_t fill) {
  for (const std::int64_t element : by_thread(slots * width)) {
    const std::int64_t size = sizes[element / width];
    result.store<std::int64_t>(element, size > 0 ? size : fill);
  }
}

// Each of these plans a problem, and returns `finish(scratch_bytes, run)`; see core/scratch.h.

template <typename Finish>
auto only_check(const Queue& queue, const core::Keys& keys, const Finish& finish) {
  core::ScratchLayout layout;
  const Census census(queue, keys, false, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    return census.run(scratch) ? Outcome::kDone : Outcome::kBadId;
  });
}

template <typename Finish>
auto count_rows(const Queue& queue, const ReduceProblem& problem, const Finish& finish) {
  core::ScratchLayout layout;
  const Census census(queue, problem.keys, true, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    const std::optional<SlotSizes> sizes = census.run(scratch);
    if (!sizes) return Outcome::kBadId;
    const reducers::Output& output = problem.outputs[0];
    queue.launch(store_sizes, thread_for_each(output.view->size()), *sizes, problem.keys.slots(),
                 problem.width, Array(*output.view),
                 output.fill ? std::get<std::int64_t>(*output.fill) : 0);
    return Outcome::kDone;
  });
}

template <typename Finish>
auto sum_exactly(const Queue& queue, const ReduceProblem& problem, const Finish& finish) {
  core::ScratchLayout layout;
  const ExactSums sums(queue, problem, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) { return sums.run(scratch); });
}

template <typename Finish>
auto reduce_groups(const Queue& queue, const ReduceProblem& problem, const Finish& finish) {
  core::ScratchLayout layout;
  const Grouping grouping(queue, problem.keys, layout);
  const GroupReduction reduction(queue, problem, layout);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    const std::optional<Groups> groups = grouping.run(scratch);
    if (groups) reduction.run(*groups, scratch);
    return groups ? Outcome::kDone : Outcome::kBadId;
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

const MutableTensorView& result_of(const ReduceProblem& problem) {
  return *problem.outputs[0].view;
}

template <typename Problem>
const MutableTensorView& result_of(const Problem& problem) {
  return problem.result;
}

template <typename Finish>
auto with_plan(const Queue& queue, const ReduceProblem& problem, const Finish& finish) {
  if (result_of(problem).size() == 0) return only_check(queue, problem.keys, finish);
  if (problem.reducer.reduce == Reduce::kCount) return count_rows(queue, problem, finish);
  if (problem.exact) return sum_exactly(queue, problem, finish);
  return reduce_groups(queue, problem, finish);
}

template <typename Finish>
auto with_plan(const Queue& queue, const BincountProblem& problem, const Finish& finish) {
  if (problem.result.size() == 0) return only_check(queue, problem.keys, finish);
  if (const auto sum = reducers::as_sum(problem)) return with_plan(queue, *sum, finish);
  const TensorView* const weights = problem.weights;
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
