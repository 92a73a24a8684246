// Shares grouped rows out among threads, in tiles whose slots fit a `Buffer`.
#pragma once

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
  std::int64_t cell_bytes;  // Of one column of a slot.
};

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
