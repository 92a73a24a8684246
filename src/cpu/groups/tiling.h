// Shares grouped rows out among threads, in tiles whose accumulators fit the first-level cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/groups.h"
#include "core/parallel.h"

namespace segbin::cpu {

inline constexpr std::int64_t kTileBytes = 16 << 10;

/// Room for a tile's accumulators, or for as many bytes of rows.
struct TileBuffer {
  alignas(core::kCacheLineBytes) std::byte bytes[kTileBytes];
};

/// Either whole rows of several groups, or some columns of one. So its cells are consecutive in an
/// array with a row for each group.
struct Tile {
  core::Range cells(std::int64_t width) const {
    return {groups.first * width + columns.first, groups.size * columns.size};
  }

  core::Range groups;
  core::Range columns;
};

struct TileShape {
  std::int64_t width;       // Of a whole row. Above 0.
  std::int64_t cell_bytes;  // Of one accumulator.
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

}  // namespace segbin::cpu
