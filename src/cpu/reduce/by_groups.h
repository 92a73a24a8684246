#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cpu/grouped/grouping.h"
#include "cpu/grouped/reduce.h"

namespace segbin::cpu {

/// Plans reductions of one data on the grouped engine, and returns `finish(scratch_bytes, run)`.
template <typename Finish>
auto by_groups(std::span<const Reduction> reductions, std::optional<std::int64_t> parts,
               core::Threads threads, const Finish& finish) {
  core::ScratchLayout layout;
  const grouped::Grouping grouping(reductions[0].problem.keys, threads, layout);
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    const std::optional<core::Groups> groups = grouping.run(scratch);
    if (!groups) return core::Outcome::kBadId;
    grouped::reduce(reductions, *groups, parts.value_or(1), threads);
    return core::Outcome::kDone;
  });
}

}  // namespace segbin::cpu
