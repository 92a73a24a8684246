// Chooses between streaming the rows into a table and grouping them first.
#include "core/dtypes.h"
#include "core/tuning.h"
#include "cpu/backend.h"
#include "cpu/scatter/row_sums.h"
#include "cpu/scatter/scatter.h"
#include "cpu/segment_sum/grouped.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::SegmentSumProblem;
using core::SumStrategy;

DType sum_dtype(const SegmentSumProblem& problem) {
  const DType result = problem.result.dtype();
  if (core::is_integer(result)) return result;
  return problem.precise || result == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

/// The objects that both strategies work with. The result is not empty.
struct Operands {
  explicit Operands(const SegmentSumProblem& problem)
      : ids{core::Elements(problem.ids), problem.result.shape()[0]},
        adder(problem.data, problem.result.size() / ids.end, sum_dtype(problem)),
        result(problem.result) {
    if (core::is_integer(result.dtype())) return;
    parts = problem.precise ? precise_parts(ids.values.size(), ids.end, adder.width()) : 1;
  }

  Ids ids;
  RowAdder adder;
  core::MutableElements result;
  std::optional<std::int64_t> parts;  // As in Accumulator::Traits.
};

SumStrategy choose_strategy(const Operands& operands, bool is_grouped, core::Threads threads) {
  if (operands.parts > 1 || !Grouping::supports(operands.ids)) return SumStrategy::kStream;
  if (core::tuning().sum_strategy) return *core::tuning().sum_strategy;
  if (!operands.adder.has_compact_rows()) return SumStrategy::kStream;

  const std::int64_t rows = operands.ids.values.size();
  const std::int64_t segments = operands.ids.end;
  const std::int64_t row_bytes = operands.adder.width() * size_of(operands.adder.sum_dtype());
  const double table_bytes = static_cast<double>(segments) * static_cast<double>(row_bytes);
  const auto cache_bytes = static_cast<double>(core::tuning().core_cache_bytes);

  // Integer rows can be shared out in any way, so they stream while each thread's table is small.
  if (!operands.parts && table_bytes < cache_bytes / 2 && rows > 16 * segments) {
    return SumStrategy::kStream;
  }
  // Sorting costs a few nanoseconds a row, which a wide row repays. So does any row once there are
  // so many threads that each one's scan of all the ids outlasts its share of the sort.
  if (row_bytes >= 512 || (threads.count() >= 32 && rows > (1 << 16))) return SumStrategy::kGrouped;
  if (row_bytes < 128) return SumStrategy::kStream;
  if (is_grouped) return SumStrategy::kGrouped;
  return table_bytes < cache_bytes * threads.count() ? SumStrategy::kStream : SumStrategy::kGrouped;
}

/// Plans the problem, and returns `finish(scratch_bytes, run)`. `run(scratch)` solves it.
template <typename Finish>
auto with_plan(const SegmentSumProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  if (problem.result.size() == 0) {
    return finish(0, [&](const core::Scratch& /*scratch*/) {
      const Ids ids{core::Elements(problem.ids), problem.result.shape()[0]};
      return check_ids(ids, problem.out_of_range, threads);
    });
  }

  const Operands operands(problem);
  if (choose_strategy(operands, problem.groups.has_value(), threads) == SumStrategy::kStream) {
    const std::int64_t rows = problem.ids.size();
    const RowSums sums(operands.adder, operands.result, problem.accumulate, rows, operands.ids.end,
                       operands.parts);
    const Scatter scatter{operands.ids, 1, rows, strays_for(problem.out_of_range), sums};
    const ScatterPlan plan(scatter, threads);
    return finish(plan.layout.bytes(), [&](const core::Scratch& scratch) {
      return run_scatter(scatter, plan, scratch);
    });
  }

  core::ScratchLayout layout;
  std::optional<Grouping> grouping;
  if (!problem.groups) grouping.emplace(operands.ids, threads, layout);
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    const std::optional<Groups> groups =
        grouping ? grouping->run(scratch, problem.out_of_range) : problem.groups;
    if (!groups) return Outcome::kBadId;
    sum_groups(*groups, operands.adder, operands.result, problem.accumulate, threads);
    return Outcome::kDone;
  });
}

}  // namespace

std::size_t scratch_bytes(const SegmentSumProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const SegmentSumProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
