// The kernels that drive a reducer `R` over groups. A thread reduces a few columns of a short
// group, so neighbouring threads read neighbouring bytes. A long group would leave that thread
// working alone, so it is cut into pieces or, where the rows must be added in index order, reduced
// by a whole block.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/group_results.h"
#include "cuda/groups.h"
#include "cuda/readers.h"
#include "cuda/shared_memory.h"
#include "cuda/steps.h"

namespace segbin::cuda {

/// A group with more rows than this is long. It is also the size of a piece, so changing it changes
/// the bits of a precise sum.
inline constexpr std::int64_t kShortRows = 256;
/// A block reads this many bytes of each row of a long group, which is the smallest memory
/// transaction.
inline constexpr int kStripBytes = 32;
inline constexpr int kTileBytes = 16 << 10;
/// The threads of a block that load a long group's tiles. One more warp adds them up.
inline constexpr int kLoaders = 256;

struct Rows {
  Array elements;
  std::int64_t width;
  /// In bytes, if the rows are evenly spaced, as a plain reader needs. Those of a flattened array
  /// may not be.
  std::int64_t stride;
  bool has_stride;
  /// A plain reader needs 32-bit indices here.
  Indices order;
  /// The numbers of rows and of groups in each batch.
  std::int64_t length;
  std::int64_t bins;
  /// Only for a reducer that keeps positions, because those show which cells stayed empty.
  bool skips_nan;
};

/// The list of the long groups. Its order varies from run to run, and no result depends on it.
struct LongGroups {
  Counter count;
  Counter tasks_taken;

  /// The list follows in memory.
  __device__ std::int64_t* list() { return reinterpret_cast<std::int64_t*>(this + 1); }
};

/// Calls `use(i, row, pack)` for `i` from `first` and below `entries.size`, in order, with the row
/// of that entry and its pack at `column_offset`.
template <typename Reader, typename Use>
__device__ void for_each_row(const Rows& rows, core::Range entries, int first, int step,
                             std::int64_t column_offset, const Use& use) {
  constexpr int kInFlight = Reader::kIsPlain ? 4 : 1;  // Loads that start before one is needed.
  using Row = std::conditional_t<Reader::kIsPlain, std::uint32_t, std::int64_t>;
  const auto row_at = [&](int i) {
    const Row entry = static_cast<Row>(entries.first) + i;
    if (rows.order.values == nullptr) return entry;
    return static_cast<Row>(Reader::kIsPlain ? rows.order.narrow(entry) : rows.order[entry]);
  };
  const auto load = [&](std::int64_t row) {
    const std::int64_t row_offset = Reader::kIsPlain || rows.has_stride
                                        ? row * rows.stride
                                        : rows.elements.offset(row * rows.width);
    return Reader::load(rows.elements, row_offset + column_offset);
  };
  const int size = static_cast<int>(entries.size);
#pragma unroll 1
  for (; first < size; first += kInFlight * step) {
    Row found[kInFlight];
    Pack<typename Reader::Element, Reader::kSize> packs[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) found[i] = row_at(std::min(first + i * step, size - 1));
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) packs[i] = load(found[i]);
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (i == 0 || first + i * step < size) use(first + i * step, found[i], packs[i]);
    }
  }
}

/// The slots that hold the states of a long group's pieces. Slot `s` belongs to the group that
/// contains entry `s * kShortRows`, so no list of owners is needed.
__device__ inline core::Range piece_slots_of(core::Range entries) {
  return {core::ceil_div(entries.first, kShortRows), entries.size / kShortRows};
}

/// The entries of a piece slot, or none. A group's last piece also takes the rest.
__device__ inline core::Range entries_of_piece(core::Range entries, std::int64_t slot) {
  const core::Range own = piece_slots_of(entries);
  if (entries.size <= kShortRows || slot >= own.end()) return {};
  const std::int64_t first = entries.first + (slot - own.first) * kShortRows;
  return {first, slot == own.end() - 1 ? entries.end() - first : kShortRows};
}

/// Reduces `piece_slots` pieces, which may be none, and the short groups. It lists the long ones.
template <typename R, typename Reader>
__global__ void reduce_short_runs(Groups groups, const __grid_constant__ Rows rows,
                                  const __grid_constant__ Results results, LongGroups* long_groups,
                                  std::int64_t piece_slots, typename R::State* pieces) {
  using T = typename Reader::Element;
  using Position = reducers::Position<Working<R>>;
  constexpr int kSize = Reader::kSize;
  const std::int64_t packs = rows.width / kSize;
  for (const std::int64_t task : by_thread((piece_slots + groups.count) * packs)) {
    const std::int64_t run = task / packs;
    const std::int64_t column = (task - run * packs) * kSize;
    const bool is_piece = run < piece_slots;
    const std::int64_t group = is_piece ? groups.group_of(run * kShortRows) : run - piece_slots;
    if (group == kNoSlot) continue;
    core::Range entries = groups.entries_of(group);
    if (is_piece) {
      entries = entries_of_piece(entries, run);
      if (entries.size == 0) continue;
    } else if (entries.size > kShortRows) {
      if (column == 0) long_groups->list()[atomicAdd(&long_groups->count, Counter{1})] = group;
      continue;
    }

    const std::int64_t first = (is_piece ? run : group) * rows.width + column;
    const std::int64_t first_row = kKeepsPositions<R> ? group / rows.bins * rows.length : 0;
    typename R::State states[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i) states[i] = R::init();
    if (!is_piece) results.resume<R, T>(first, states);
    for_each_row<Reader>(rows, entries, 0, 1, rows.elements.offset(column),
                         [&](int /*entry*/, std::int64_t row, const Pack<T, kSize>& pack) {
#pragma unroll
                           for (int i = 0; i < kSize; ++i) {
                             const auto value = convert<Working<R>>(pack.values[i]);
                             if (kKeepsPositions<R> && rows.skips_nan && is_nan(value)) continue;
                             R::add(states[i], value, static_cast<Position>(row - first_row));
                           }
                         });
    if (is_piece) {
#pragma unroll
      for (int i = 0; i < kSize; ++i) pieces[first + i] = states[i];
    } else {
      results.finish<R, T>(first, states, entries.size);
    }
  }
}

// The two sources of items from which a block reduces a long group. `load` copies every `step`-th
// item of `part`, from `first` on, to `column` of the tile. The tile's strip starts at
// `first_column`.

/// The items are the group's rows. For a reducer that keeps no positions.
template <typename R, typename Reader>
struct ByRows {
  using Cell = Working<R>;
  static constexpr int kSize = Reader::kSize;
  static constexpr int kStripColumns = kStripBytes / sizeof(typename Reader::Element);

  __device__ static core::Range items_of(core::Range entries) { return entries; }
  __device__ static void take(typename R::State& state, Cell cell) { R::add(state, cell, 0); }

  __device__ void load(core::Range part, int first, int step, std::int64_t first_column, int column,
                       Cell (*tile)[kStripColumns]) const {
    for_each_row<Reader>(rows, part, first, step, rows.elements.offset(first_column + column),
                         [&](int i, std::int64_t /*row*/, const auto& pack) {
                           *reinterpret_cast<Pack<Cell, kSize>*>(&tile[i][column]) =
                               convert_each<Cell>(pack);
                         });
  }

  Rows rows;
};

/// The items are the states of the group's pieces.
template <typename R>
struct ByPieces {
  using Cell = typename R::State;
  static constexpr int kSize = 1;
  static constexpr int kStripColumns = kStripBytes / sizeof(Cell);

  __device__ static core::Range items_of(core::Range entries) { return piece_slots_of(entries); }
  __device__ static void take(Cell& state, const Cell& later) { R::merge(state, later); }

  __device__ void load(core::Range part, int first, int step, std::int64_t first_column, int column,
                       Cell (*tile)[kStripColumns]) const {
    for (int i = first; i < part.size; i += step) {
      tile[i][column] = pieces[(part.first + i) * width + first_column + column];
    }
  }

  const Cell* pieces;
  std::int64_t width;
};

/// Two tiles, and the block's task.
inline constexpr std::size_t kLongGroupSharedBytes = 2 * kTileBytes + sizeof(Counter);

/// Most of the block loads a tile into shared memory, while one thread for each column adds up the
/// previous tile in order. Groups differ in length, so each block takes a new task whenever it is
/// free.
template <typename R, typename Source>
__global__ void reduce_long_groups(Groups groups, const __grid_constant__ Source source,
                                   std::int64_t width, const __grid_constant__ Results results,
                                   LongGroups* long_groups) {
  using Cell = typename Source::Cell;
  constexpr std::int64_t kStripColumns = Source::kStripColumns;
  constexpr std::int64_t kTileRows = kTileBytes / sizeof(Cell) / kStripColumns;
  using Tile = Cell[kTileRows][kStripColumns];
  Tile* const tiles = shared_memory<Tile>();
  auto* const next_task = reinterpret_cast<Counter*>(tiles + 2);
  const std::int64_t strips = core::ceil_div(width, kStripColumns);
  const Counter tasks = long_groups->count * strips;
  const int thread = static_cast<int>(threadIdx.x);
  const int loader = thread - kWarpSize;
  while (tasks > 0) {
    if (thread == 0) *next_task = atomicAdd(&long_groups->tasks_taken, Counter{1});
    __syncthreads();
    if (*next_task >= tasks) return;
    const auto task = static_cast<std::int64_t>(*next_task);
    const std::int64_t group = long_groups->list()[task / strips];
    const core::Range entries = groups.entries_of(group);
    const std::int64_t first_column = task % strips * kStripColumns;
    const int columns = static_cast<int>(std::min(+kStripColumns, width - first_column));
    const int packs = columns / Source::kSize;
    const int rows_at_once = kLoaders / packs;
    const bool loads = loader >= 0 && loader < rows_at_once * packs;
    const bool takes = thread < columns;
    const std::int64_t element = group * width + first_column + thread;

    typename R::State state[1] = {R::init()};
    if (takes) results.resume<R, Working<R>>(element, state);
    int turn = 0;
    for (const core::Range part : core::Chunks(Source::items_of(entries), kTileRows)) {
      Tile& tile = tiles[turn];
      turn = 1 - turn;
      if (loads) {
        source.load(part, loader / packs, rows_at_once, first_column,
                    loader % packs * Source::kSize, tile);
      }
      // After this barrier the loaders move to the other tile, which has been added up by then.
      __syncthreads();
      if (takes) {
#pragma unroll 16
        for (int row = 0; row < static_cast<int>(part.size); ++row) {
          Source::take(state[0], tile[row][thread]);
        }
      }
    }
    if (takes) results.finish<R, Working<R>>(element, state, entries.size);
  }
}

}  // namespace segbin::cuda
