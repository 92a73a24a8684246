#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/exp_segsum/forward_kernels.h"

namespace segbin::cpu {
namespace {

using core::ExpSegsumProblem;
using core::Range;

template <typename Finish>
auto with_plan(const ExpSegsumProblem& problem, const Context& context, const Finish& finish) {
  const core::Elements x(problem.x);
  const core::MutableElements y(problem.result);
  const std::int64_t n = problem.x.shape().back();
  const auto threads = core::Threads(context).for_work(0.12 * y.size() + 2.0 * x.size());
  if (n <= kMaxSmallMatrix || y.size() == 0) {
    return finish(0, [&](const core::Scratch& /*scratch*/) {
      core::parallel_runs(threads, n == 0 ? 0 : x.size() / n, [&](Range matrices, int /*worker*/) {
        write_small_matrices(x, y, n, matrices);
      });
      return core::Outcome::kDone;
    });
  }

  const std::int64_t per_worker = row_memory_size(n) + core::kThreadGapBytes / sizeof(double);
  core::ScratchLayout layout;
  const std::int64_t memory_at = layout.reserve(threads.count() * per_worker * sizeof(double));
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    core::parallel_runs(threads, x.size(), [&](Range rows, int worker) {
      write_rows(x, y, n, rows, scratch.at<double>(memory_at) + worker * per_worker);
    });
    return core::Outcome::kDone;
  });
}

}  // namespace

std::size_t scratch_bytes(const ExpSegsumProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

core::Outcome run(const ExpSegsumProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
