// A softmax is a pass of max and a pass of sum, on either engine.
#include "cpu/backend.h"
#include "cpu/reduce/by_groups.h"
#include "cpu/reduce/engine.h"
#include "cpu/softmax/grouped.h"
#include "cpu/softmax/streamed.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::Scratch;
using reducers::SoftmaxProblem;

template <typename Finish>
auto with_plan(const SoftmaxProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  const Keys& keys = problem.keys;
  if (problem.result.size() == 0) {
    return finish(0, [&](const Scratch& /*scratch*/) { return check_ids(keys, threads); });
  }

  const Workload workload{.keys = keys,
                          .panels = Rows(problem.data, problem.width).panels(),
                          .cell_bytes = 2 * sizeof(double),
                          .parts = 1,
                          .makes_several_passes = true};
  if (StreamedSoftmax::is_affordable(problem) &&
      choose_engine(workload, threads) == core::Engine::kStream) {
    core::ScratchLayout layout;
    const StreamedSoftmax softmax(problem, threads, layout);
    if (!keys.groups || layout.bytes() <= core::spare_bytes(context)) {
      return finish(layout.bytes(), [&](const Scratch& scratch) { return softmax.run(scratch); });
    }
  }
  return with_groups(keys, threads, finish,
                     [&](const core::Groups& groups) { softmax_groups(problem, groups, threads); });
}

}  // namespace

std::size_t scratch_bytes(const SoftmaxProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const SoftmaxProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
