// The gradient of a sum, a mean or an extreme: each row gets its slot's gradient, or a share of it.
#include <optional>

#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/reduce/column_spread.h"
#include "cpu/reduce/spread.h"
#include "cpu/rows/row_kernels.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::Scratch;
using reducers::ReduceBackwardProblem;

/// `counts` are those of the slots, for a mean whose keys are not grouped.
void spread_gradient(const ReduceBackwardProblem& problem, const std::int32_t* counts,
                     core::Threads threads) {
  if (spread_by_columns(problem, counts, threads)) return;
  const Keys& keys = problem.keys;
  const DType dtype = core::working_dtype(problem.grad.dtype());
  const RowKernels kernels = row_kernels(dtype);
  const Rows grad(problem.grad, problem.width);
  std::optional<Rows> index;
  if (problem.index != nullptr) index.emplace(*problem.index, problem.width);

  const auto make = [&](const SpreadBlock& block, std::byte* values) {
    const auto& [rows, columns, slots] = block;
    std::uint32_t numbers[kBlockKeys];
    if (index) {
      std::int64_t position = rows.first % keys.length;
      for (std::int64_t i = 0; i < rows.size; ++i) {
        numbers[i] = static_cast<std::uint32_t>(position);
        if (++position == keys.length) position = 0;
      }
      Buffer grads;
      Buffer indices;
      return kernels.keep_named(grad.view(slots, columns, dtype, grads.bytes),
                                index->view(slots, columns, DType::kInt64, indices.bytes), numbers,
                                columns.size, values);
    }
    grad.read(slots, columns, dtype, values);
    if (!problem.is_mean) return;
    for (std::int64_t i = 0; i < rows.size; ++i) {
      numbers[i] = keys.groups ? keys.groups->size_of(slots[i]) : counts[slots[i]];
    }
    kernels.divide(numbers, rows.size, columns.size, values);
  };
  spread(keys, MutableRows(problem.result, problem.width), dtype, threads, make,
         /*may_make_in_place=*/true);
}

template <typename Finish>
auto with_plan(const ReduceBackwardProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  const Keys& keys = problem.keys;
  const bool is_empty = problem.result.size() == 0;
  if (!problem.is_mean || keys.groups || is_empty) {
    return finish(0, [&](const Scratch& /*scratch*/) {
      const Outcome outcome = check_ids(keys, threads);
      if (outcome == Outcome::kDone && !is_empty) spread_gradient(problem, nullptr, threads);
      return outcome;
    });
  }
  core::ScratchLayout layout;
  const std::int64_t counts_at = layout.reserve(keys.slots() * sizeof(std::int32_t));
  MutableTensorView counts(nullptr, DType::kInt32, {keys.slots()});
  const core::BincountProblem counting{problem.op, keys, counts};
  const std::size_t bytes = scratch_bytes(counting, threads.context());
  const std::int64_t offset = layout.reserve(bytes);
  return finish(layout.bytes(), [&](const Scratch& scratch) {
    counts = {scratch.at<void>(counts_at), DType::kInt32, {keys.slots()}};
    const Outcome outcome = run(counting, scratch.lend(offset, bytes, threads));
    if (outcome == Outcome::kDone) {
      spread_gradient(problem, scratch.at<std::int32_t>(counts_at), threads);
    }
    return outcome;
  });
}

}  // namespace

std::size_t scratch_bytes(const ReduceBackwardProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const ReduceBackwardProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
