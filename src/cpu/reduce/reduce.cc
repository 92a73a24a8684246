// Puts keys, a reducer and an engine together.
#include <array>
#include <optional>
#include <span>

#include "cpu/backend.h"
#include "cpu/exact/grouped.h"
#include "cpu/exact/streamed.h"
#include "cpu/quantiles/quantiles.h"
#include "cpu/reduce/broadcast.h"
#include "cpu/reduce/by_groups.h"
#include "cpu/reduce/engine.h"
#include "cpu/reduce/parts.h"
#include "cpu/reduce/touched_slots.h"
#include "cpu/stream/row_accumulator.h"
#include "cpu/stream/stream.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::Scratch;
using reducers::ReduceProblem;

// Each of these plans the problem, and returns `finish(scratch_bytes, run)`; see core/scratch.h.

template <typename Finish>
auto on_touched_slots(const ReduceProblem& problem, core::Threads threads, const Finish& finish) {
  core::ScratchLayout layout;
  const TouchedSlots touched(problem.keys, problem.width, layout);
  const int count = problem.outputs.size();
  std::array<TouchedSlots::Copy, reducers::kMaxOutputs> copies{};
  for (int i = 0; i < count; ++i)
    copies[i] = touched.reserve_copy(*problem.outputs[i].view, layout);
  const auto with_small = [&](const Scratch* scratch, const auto& use) {
    const TensorView ids = touched.ids(scratch);
    const Keys keys = touched.keys(ids);
    ReduceProblem small{.op = problem.op,
                        .data = problem.data,
                        .keys = keys,
                        .width = problem.width,
                        .reducer = problem.reducer,
                        .outputs = problem.outputs,
                        .accumulate = true,
                        .first_position = problem.first_position,
                        .gaps = problem.gaps,
                        .exact = problem.exact};
    std::array<std::optional<MutableTensorView>, reducers::kMaxOutputs> views;
    for (int i = 0; i < count; ++i)
      small.outputs[i].view = &views[i].emplace(touched.view(copies[i], scratch));
    return use(small);
  };
  const std::size_t bytes = with_small(
      nullptr, [&](const ReduceProblem& small) { return scratch_bytes(small, threads.context()); });
  const std::int64_t offset = layout.reserve(bytes);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    return touched.run(std::span(copies).first(count), scratch, threads, [&] {
      return with_small(&scratch, [&](const ReduceProblem& small) {
        return run(small, scratch.lend(offset, bytes, threads));
      });
    });
  });
}

/// All the columns of a slot have one count, so it is found once.
template <typename Finish>
auto count_once(const ReduceProblem& problem, core::Threads threads, const Finish& finish) {
  const auto with_column = [&](std::int64_t* counts, const auto& use) {
    const MutableTensorView view(counts, DType::kInt64, Dims{problem.keys.slots()});
    return use(ReduceProblem{problem.op, problem.data, problem.keys, 1, problem.reducer,
                             reducers::Output{reducers::kCount, &view}});
  };
  const std::size_t bytes = with_column(nullptr, [&](const ReduceProblem& column) {
    return scratch_bytes(column, threads.context());
  });
  core::ScratchLayout layout;
  const std::int64_t counts_at =
      layout.reserve(core::Int128{problem.keys.slots()} * sizeof(std::int64_t));
  const std::int64_t offset = layout.reserve(bytes);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    auto* const counts = scratch.at<std::int64_t>(counts_at);
    const Outcome outcome = with_column(counts, [&](const ReduceProblem& column) {
      return run(column, scratch.lend(offset, bytes, threads));
    });
    if (outcome == Outcome::kDone) {
      broadcast_counts(counts, *problem.outputs[0].view, problem.width, threads);
    }
    return outcome;
  });
}

template <typename Finish>
auto exactly(const ReduceProblem& problem, core::Threads threads, const Finish& finish) {
  const Keys& keys = problem.keys;
  // Storing an exact cell costs as much as moving this many bytes.
  constexpr std::int64_t kCostAsBytes = 64;
  if (problem.accumulate && problem.exact->partial.empty() &&
      TouchedSlots::pays(keys, problem.width * kCostAsBytes)) {
    return on_touched_slots(problem, threads, finish);
  }
  if (const exact::Streamed accumulator(problem); accumulator.suits(keys, threads)) {
    const stream::Work work{keys, accumulator};
    const stream::Layout layout(work, threads);
    return finish(layout.scratch.bytes(),
                  [&](const Scratch& scratch) { return stream::run(work, layout, scratch); });
  }
  return with_groups(keys, threads, finish, [&](const core::Groups& groups) {
    exact::sum_groups(problem, groups, threads);
  });
}

template <typename Finish>
auto with_plan(const ReduceProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  const Keys& keys = problem.keys;
  if (keys.slots() == 0 || problem.width == 0) {
    return finish(0, [&](const Scratch& /*scratch*/) { return check_ids(keys, threads); });
  }

  if (problem.exact) return exactly(problem, threads, finish);
  if (!problem.reducer.traits().can_merge) {
    core::ScratchLayout layout;
    const quantiles::Selection selection(problem, threads, layout);
    return finish(layout.bytes(), [&](const Scratch& scratch) { return selection.run(scratch); });
  }

  const bool is_count = problem.reducer.fields().count == 0 && problem.outputs.size() == 1 &&
                        !problem.outputs[0].fill && !problem.accumulate;
  const bool may_use_scratch =
      !problem.is_scratch_optional || core::spare_bytes(context) == SIZE_MAX;
  if (is_count && problem.width > 1 && may_use_scratch) return count_once(problem, threads, finish);

  const PreparedProblem reduction(problem);
  const std::optional<std::int64_t> parts = parts_of(problem);
  const stream::RowAccumulator accumulator(reduction, parts);
  const bool resumes_in_place = problem.accumulate && accumulator.traits().works_in_place;
  const std::int64_t cell_bytes = reduction.cell_bytes();
  // `on_touched_slots` makes a call of one batch, which would change the positions within batches.
  const bool can_renumber = keys.batches == 1 || !problem.reducer.traits().keeps_positions;
  if (problem.accumulate && !resumes_in_place && !problem.is_scratch_optional && can_renumber &&
      TouchedSlots::pays(keys, problem.width * cell_bytes)) {
    return on_touched_slots(problem, threads, finish);
  }

  const Workload workload{keys, reduction.adder.data().panels(), cell_bytes, parts,
                          resumes_in_place};
  if (choose_engine(workload, threads) == core::Engine::kStream) {
    const stream::Work work{keys, accumulator, accumulator.repeats()};
    const stream::Layout layout(work, threads);
    if (!problem.is_scratch_optional || layout.scratch.bytes() <= core::spare_bytes(context)) {
      return finish(layout.scratch.bytes(),
                    [&](const Scratch& scratch) { return stream::run(work, layout, scratch); });
    }
  }
  return by_groups({&reduction, 1}, parts, threads, finish);
}

}  // namespace

std::size_t scratch_bytes(const ReduceProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const ReduceProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
