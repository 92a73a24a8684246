// Several reductions of the same data, in as few passes as possible. Each gives the same bits as it
// would alone.
#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/backend.h"
#include "cpu/reduce/by_groups.h"
#include "cpu/reduce/engine.h"
#include "cpu/reduce/parts.h"
#include "cpu/stream/joint_accumulator.h"
#include "cpu/stream/stream.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::Scratch;
using reducers::JointProblem;
using reducers::ReduceProblem;

struct Pass {
  std::vector<const ReduceProblem*> members;
  /// As `parts_of` gives them. Reductions that need different ones cannot share a pass.
  std::optional<std::int64_t> parts;
};

bool has_table(const ReduceProblem& problem) {
  return !problem.exact && problem.reducer.fields().count > 0 && problem.keys.slots() > 0 &&
         problem.width > 0;
}

std::vector<Pass> passes_of(const JointProblem& problem) {
  std::vector<Pass> passes;
  for (const ReduceProblem& member : problem.members) {
    const std::optional<std::int64_t> parts = has_table(member) ? parts_of(member) : std::nullopt;
    auto pass = std::ranges::find_if(passes, [&](const Pass& other) {
      return has_table(member) && has_table(*other.members[0]) &&
             (!parts || !other.parts || parts == other.parts);
    });
    if (pass == passes.end()) pass = passes.emplace(pass);
    pass->members.push_back(&member);
    if (parts) pass->parts = parts;
  }
  return passes;
}

/// Capacity for the members of any pass, so that no allocation can fail after a pass has written
/// its result.
struct Room {
  explicit Room(const JointProblem& problem) {
    reductions.reserve(problem.members.size());
    accumulators.reserve(problem.members.size());
  }

  std::vector<PreparedProblem> reductions;
  std::vector<stream::RowAccumulator> accumulators;
};

template <typename Finish>
auto with_plan(const Pass& pass, Room& room, core::Threads threads, const Finish& finish) {
  std::vector<PreparedProblem>& reductions = room.reductions;
  std::vector<stream::RowAccumulator>& members = room.accumulators;
  members.clear();
  reductions.clear();
  std::int64_t cell_bytes = 0;
  for (const ReduceProblem* member : pass.members) {
    cell_bytes += reductions.emplace_back(*member).cell_bytes();
  }
  const Keys& keys = pass.members[0]->keys;
  const Workload workload{keys, reductions[0].adder.data().panels(), cell_bytes, pass.parts};
  if (choose_engine(workload, threads) == core::Engine::kStream) {
    for (const PreparedProblem& reduction : reductions) members.emplace_back(reduction, pass.parts);
    const stream::JointAccumulator accumulator(members);
    const stream::Work work{keys, accumulator, members[0].repeats()};
    const stream::Layout layout(work, threads);
    return finish(layout.scratch.bytes(),
                  [&](const Scratch& scratch) { return stream::run(work, layout, scratch); });
  }
  return by_groups(reductions, pass.parts, threads, finish);
}

/// The passes use the same memory in turn.
std::size_t scratch_bytes(const std::vector<Pass>& passes, Room& room, const Context& context) {
  std::size_t most = 0;
  for (const Pass& pass : passes) {
    most = std::max(most, pass.members.size() == 1 ? cpu::scratch_bytes(*pass.members[0], context)
                                                   : with_plan(pass, room, core::Threads(context),
                                                               core::ReportScratch()));
  }
  return most;
}

std::size_t with_slack(std::size_t bytes) {
  core::ScratchLayout layout;
  layout.reserve(bytes);
  return layout.bytes();
}

}  // namespace

std::size_t scratch_bytes(const JointProblem& problem, const Context& context) {
  Room room(problem);
  return with_slack(scratch_bytes(passes_of(problem), room, core::Threads(context).context()));
}

Outcome run(const JointProblem& problem, const Context& context) {
  const std::string_view op = problem.members[0].op;
  const core::Threads threads(context);
  const std::vector<Pass> passes = passes_of(problem);
  Room room(problem);
  const std::size_t bytes = scratch_bytes(passes, room, threads.context());
  const Scratch scratch(op, with_slack(bytes), context);
  const Context lent = scratch.lend(0, bytes, threads);
  for (const Pass& pass : passes) {
    // The first pass finds any bad id before it writes.
    const Outcome outcome = pass.members.size() == 1
                                ? run(*pass.members[0], lent)
                                : with_plan(pass, room, threads, core::RunWithScratch{op, lent});
    if (outcome != Outcome::kDone) return outcome;
  }
  return Outcome::kDone;
}

}  // namespace segbin::cpu
