// Starts, merges and finishes partial results of exact sums.
#include "cpu/backend.h"
#include "cpu/exact/destination.h"

namespace segbin::cpu {

std::size_t scratch_bytes(const reducers::ExactPartialProblem& /*problem*/,
                          const Context& /*context*/) {
  return 0;
}

core::Outcome run(const reducers::ExactPartialProblem& problem, const Context& context) {
  const reducers::ExactFormat format = problem.exact.format;
  const core::Threads threads =
      core::Threads(context).for_work(4.0 * format.fields() * problem.size);
  if (problem.from.empty()) {
    for (const MutableTensorView& field : problem.exact.partial) clear(field, threads);
    return core::Outcome::kDone;
  }
  const exact::Destination destination(problem.exact, problem.output, 1, problem.accumulate);
  core::parallel_runs(threads, problem.size, [&](core::Range run, int /*worker*/) {
    for (const core::Range slots : core::Chunks(run, exact::kBlockCells)) {
      std::uint64_t states[exact::kBlockCells * reducers::ExactFormat::kMostFields];
      exact::read_states(problem.from, 1, slots, {0, 1}, states);
      destination.store(slots.first, 0, {format, slots.size, 1, states});
    }
  });
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu
