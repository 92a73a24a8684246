// A thread sums a few columns of a short group, so neighbouring threads read neighbouring bytes.
// A long group would leave that thread working alone, so a block takes it instead.
// Each kernel reads `kSize` elements of `T` at a time, and adds them as `Sum`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/array.h"
#include "cuda/grouping.h"
#include "cuda/shared_memory.h"
#include "cuda/steps.h"

namespace segbin::cuda {

/// A group with more rows is long. Pieces have this many too, so it fixes a precise sum's bits.
inline constexpr std::int64_t kShortRows = 256;
/// A block takes this much of each row of a long group: the least that memory delivers.
inline constexpr int kStripBytes = 32;
inline constexpr int kTileBytes = 16 << 10;
/// The threads of a block that load a long group's tiles. One more warp adds them up.
inline constexpr int kLoaders = 256;

struct Rows {
  Array elements;
  std::int64_t width;
  /// In bytes, if the rows are evenly spaced. Those of a flattened array may not be.
  std::int64_t stride;
  bool has_stride;
  /// The row of each entry. Without values, each entry is a row.
  Indices positions;
};

struct Sums {
  Array result;
  bool accumulate;
  bool has_packs;  // Of the data's dtype.
};

/// In no fixed order, which no sum depends on.
struct LongGroups {
  Counter* count;
  std::int64_t* groups;
};

/// Calls `use(entry, pack)` for the entries in order, with the pack that starts at `column`.
template <typename T, int kSize, typename Use>
__device__ void for_each_row(const Rows& rows, Steps entries, std::int64_t column, const Use& use) {
  constexpr int kInFlight = 4;  // Loads that start before the first is needed.
  const std::int64_t column_offset = rows.elements.offset(column);
  for (; entries.first < entries.limit; entries.first += kInFlight * entries.step) {
    const auto entry = [&](int i) { return entries.first + i * entries.step; };
    std::int64_t positions[kInFlight];
    Pack<T, kSize> packs[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const std::int64_t at = entry(i) < entries.limit ? entry(i) : entries.first;
      positions[i] = rows.positions.values != nullptr ? rows.positions[at] : at;
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const std::int64_t row_offset = kSize > 1 || rows.has_stride
                                          ? positions[i] * rows.stride
                                          : rows.elements.offset(positions[i] * rows.width);
      packs[i] = rows.elements.load_at<T, kSize>(row_offset + column_offset);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (entry(i) < entries.limit) use(entry(i), packs[i]);
    }
  }
}

template <typename T, typename Sum, int kSize>
__device__ void add_rows(const Rows& rows, core::Range entries, std::int64_t column,
                         Pack<Sum, kSize>& sum) {
  for_each_row<T, kSize>(rows, {entries.first, entries.end(), 1}, column,
                         [&](std::int64_t /*entry*/, const Pack<T, kSize>& pack) {
#pragma unroll
                           for (int i = 0; i < kSize; ++i) {
                             sum.values[i] += convert<Sum>(pack.values[i]);
                           }
                         });
}

/// Also lists the long groups.
template <typename T, typename Sum, int kSize>
__global__ void sum_short_groups(Groups groups, const __grid_constant__ Rows rows,
                                 const __grid_constant__ Sums sums, LongGroups long_groups) {
  const std::int64_t packs = rows.width / kSize;
  for (const std::int64_t task : by_thread(groups.count * packs)) {
    const std::int64_t group = task / packs;
    const std::int64_t column = (task - group * packs) * kSize;
    const core::Range entries = groups.entries_of(group);
    if (entries.size > kShortRows) {
      if (column == 0) long_groups.groups[atomicAdd(long_groups.count, Counter{1})] = group;
      continue;
    }

    const std::int64_t first = task * kSize;
    const bool has_packs = kSize > 1 && sums.has_packs;
    Pack<Sum, kSize> sum = {};
    if (sums.accumulate && has_packs) {
      sum = convert_each<Sum>(sums.result.load_at<T, kSize>(sums.result.offset(first)));
    } else if (sums.accumulate) {
#pragma unroll
      for (int i = 0; i < kSize; ++i) sum.values[i] = sums.result.read<Sum>(first + i);
    }
    add_rows<T>(rows, entries, column, sum);
    if (has_packs) {
      sums.result.store_at(sums.result.offset(first), convert_each<T>(sum));
    } else {
#pragma unroll
      for (int i = 0; i < kSize; ++i) sums.result.write(first + i, sum.values[i]);
    }
  }
}

/// The slots that hold the sums of a long group's pieces. Slot `s` can only be that of the group
/// with the entry `s * kShortRows`, so no list is needed.
__device__ inline core::Range piece_slots_of(core::Range entries) {
  return {core::ceil_div(entries.first, kShortRows), entries.size / kShortRows};
}

/// Cuts each long group into pieces of `kShortRows`, the last of which also takes the rest.
template <typename T, typename Sum, int kSize>
__global__ void sum_pieces(Groups groups, const __grid_constant__ Rows rows, std::int64_t slots,
                           Pack<Sum, kSize>* pieces) {
  const std::int64_t packs = rows.width / kSize;
  for (const std::int64_t task : by_thread(slots * packs)) {
    const std::int64_t slot = task / packs;
    const std::int64_t group = groups.keys[slot * kShortRows];
    if (group == groups.count) continue;
    const core::Range entries = groups.entries_of(group);
    const core::Range own = piece_slots_of(entries);
    if (entries.size <= kShortRows || slot >= own.end()) continue;

    const std::int64_t first = entries.first + (slot - own.first) * kShortRows;
    const std::int64_t size = slot == own.end() - 1 ? entries.end() - first : kShortRows;
    Pack<Sum, kSize> sum = {};
    add_rows<T>(rows, {first, size}, (task - slot * packs) * kSize, sum);
    pieces[task] = sum;
  }
}

/// Most of the block brings a tile of rows into shared memory, while one thread for each column
/// adds those of the tile before, in order. If `rows` has no positions, they are the sums of the
/// pieces.
template <typename T, typename Sum, int kSize>
__global__ void sum_long_groups(Groups groups, const __grid_constant__ Rows rows,
                                const __grid_constant__ Sums sums, LongGroups long_groups) {
  constexpr std::int64_t kStripColumns = kStripBytes / sizeof(T);
  constexpr std::int64_t kTileRows = kTileBytes / sizeof(Sum) / kStripColumns;
  using Tile = Sum[kTileRows][kStripColumns];
  Tile* const tiles = shared_memory<Tile>();
  const std::int64_t strips = core::ceil_div(rows.width, kStripColumns);
  const int thread = static_cast<int>(threadIdx.x);
  const int loader = thread - kWarpSize;
  for (const std::int64_t task : by_block(static_cast<std::int64_t>(*long_groups.count) * strips)) {
    const std::int64_t group = long_groups.groups[task / strips];
    core::Range entries = groups.entries_of(group);
    if (rows.positions.values == nullptr) entries = piece_slots_of(entries);
    const std::int64_t first_column = task % strips * kStripColumns;
    const int columns = static_cast<int>(std::min(+kStripColumns, rows.width - first_column));
    const int packs = columns / kSize;
    const int rows_at_once = kLoaders / packs;

    const auto load = [&](core::Range part, Tile& tile) {
      const int column = loader % packs * kSize;
      for_each_row<T, kSize>(
          rows, {part.first + loader / packs, part.end(), rows_at_once}, first_column + column,
          [&](std::int64_t entry, const Pack<T, kSize>& pack) {
            Sum* const place = &tile[entry - part.first][column];
            *reinterpret_cast<Pack<Sum, kSize>*>(place) = convert_each<Sum>(pack);
          });
    };
    const bool loads = loader >= 0 && loader < rows_at_once * packs;
    const bool adds = thread < columns;
    const std::int64_t element = group * rows.width + first_column + thread;
    Sum sum = adds && sums.accumulate ? sums.result.read<Sum>(element) : 0;
    int turn = 0;
    for (const core::Range part : core::Chunks(entries, kTileRows)) {
      Tile& tile = tiles[turn];
      turn = 1 - turn;
      if (loads) load(part, tile);
      __syncthreads();  // The loaders go on to the other tile, which has been added by now.
      if (adds) {
#pragma unroll 32
        for (int row = 0; row < static_cast<int>(part.size); ++row) sum += tile[row][thread];
      }
    }
    if (adds) sums.result.write(element, sum);
    __syncthreads();
  }
}

}  // namespace segbin::cuda
