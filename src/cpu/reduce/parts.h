#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "reducers/problems.h"

namespace segbin::cpu {

/// Into how many equal parts a precise sum cuts its rows. It depends on the shapes alone. Changing
/// this formula changes the bits of results, which the library promises to reproduce.
inline std::int64_t precise_parts(std::int64_t rows, std::int64_t segments, std::int64_t width) {
  // Wide rows are spread over threads by segment. For narrow ones, a part must be worth a task,
  // and its table must be small beside its rows.
  if (width > 32 || segments == 0) return 1;
  const std::int64_t most = std::min({std::int64_t{64}, rows / segments / 16, rows * width >> 15});
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most) | 1));
}

/// Into how many parts the problem's rows must be cut, or nothing if their order does not matter.
inline std::optional<std::int64_t> parts_of(const reducers::ReduceProblem& problem) {
  if (core::is_integer(problem.reducer.working) || !problem.reducer.traits().is_ordered)
    return std::nullopt;
  if (problem.precise_width == 0) return 1;
  return precise_parts(problem.keys.length, problem.keys.bins, problem.precise_width);
}

}  // namespace segbin::cpu
