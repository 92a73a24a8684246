// Shares grouped rows out among threads, in tiles whose slots fit a `Buffer`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/groups.h"
#include "core/parallel.h"
#include "cpu/rows/rows.h"

namespace segbin::cpu::grouped {

/// Either a panel's columns of several groups, or some columns of one.
struct Tile {
  core::Range groups;
  core::Range columns;
};

struct TileShape {
  Panels panels;
  std::int64_t cell_bytes;  // The bytes of one column of a slot.
};

/// The cost of all the groups before `group`: one for each row read and each slot written.
inline std::int64_t cost_before(const core::Groups& groups, std::int64_t group) {
  return groups.entries_of({0, group}).size + group;
}

/// The first group whose `cost_before` is at least `cost`, or the number of groups if none is.
inline std::int64_t first_group_from(const core::Groups& groups, std::int64_t cost) {
  const std::uint32_t* const starts = groups.starts;
  const auto is_before = [&](const std::uint32_t& start) {
    return cost_before(groups, &start - starts) < cost;
  };
  return std::partition_point(starts, starts + groups.count, is_before) - starts;
}

namespace detail {
using TileFunction = void (*)(const void* body, const Tile& tile);
void run_tiles(const core::Groups& groups, TileShape shape, core::Threads threads,
               TileFunction function, const void* body);
}  // namespace detail

/// Calls `body(tile)`, as `parallel_for` would, for tiles that cover each group and column once.
template <typename Body>
void for_each_tile(const core::Groups& groups, TileShape shape, core::Threads threads,
                   const Body& body) {
  const detail::TileFunction call = [](const void* erased, const Tile& tile) {
    (*static_cast<const Body*>(erased))(tile);
  };
  detail::run_tiles(groups, shape, threads, call, &body);
}

}  // namespace segbin::cpu::grouped
