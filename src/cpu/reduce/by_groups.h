#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cpu/grouped/grouping.h"
#include "cpu/grouped/reduce.h"

namespace segbin::cpu {

/// Plans to group `keys` and then call `use(groups)`, and returns `finish(scratch_bytes, run)`.
template <typename Finish, typename Use>
auto with_groups(const Keys& keys, core::Threads threads, const Finish& finish, const Use& use) {
  core::ScratchLayout layout;
  const grouped::Grouping grouping(keys, threads, layout);
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    const std::optional<core::Groups> groups = grouping.run(scratch);
    if (!groups) return core::Outcome::kBadId;
    use(*groups);
    return core::Outcome::kDone;
  });
}

/// As `with_groups`, to run several reductions of the same data on the grouped engine.
template <typename Finish>
auto by_groups(std::span<const PreparedProblem> reductions, std::optional<std::int64_t> parts,
               core::Threads threads, const Finish& finish) {
  return with_groups(reductions[0].problem.keys, threads, finish, [&](const core::Groups& groups) {
    grouped::reduce(reductions, groups, parts.value_or(1), threads);
  });
}

}  // namespace segbin::cpu
