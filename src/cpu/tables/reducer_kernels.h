// The loops that apply any reducer to a table. Both engines call the same ones.
#pragma once

#include <cstdint>

#include "core/lookahead.h"
#include "cpu/rows/rows.h"
#include "cpu/tables/table.h"
#include "reducers/table.h"

namespace segbin::cpu {

/// Rows in the working dtype, each with its slot. They are added in this order.
struct Addends {
  PlainRows rows;
  const std::uint32_t* slots;
  /// The position of each row, for a reducer that keeps positions.
  RowList positions;
  /// Whether most neighbours share their slot.
  bool has_long_runs;
  // Prefetchers of the next block. Each advances one step for each row.
  core::Lookahead next_keys = {};
  core::Lookahead next_rows = {};
  // For a reducer that has gaps.
  const PlainRows* kept = nullptr;  // As `rows`, with 0 for each element that a mask leaves out.
  bool skips_nan = false;
};

struct ReducerKernels {
  /// Sets the fields of the first `slots` slots to the state of an empty slot.
  void (*init)(const Table& table, std::int64_t slots);

  /// Adds the rows. It also counts them if the table keeps counts, which must then lie within its
  /// slots.
  void (*add)(const Addends& addends, const Table& table);

  /// The same for wide rows of float32 that no mask applies to, where the reducer works in float64.
  /// It may be null.
  void (*add_floats)(const Addends& addends, const Table& table);

  /// Merges the fields of `later`, which is laid out alike, into those of `table`.
  void (*merge)(const Table& table, const Table& later, std::int64_t slots);

  /// Writes each cell's result to a contiguous array. Null for a reducer without `finish`.
  void (*finish)(const Table& table, std::int64_t slots, double ddof, void* results);
};

/// Whether `add` has a loop of its own for each narrow width. Those take most of the time that the
/// kernels need to compile, so only the commonest reducers have them.
constexpr bool has_narrow_loops(Reduce reduce, DType working, bool has_gaps) {
  const reducers::Traits& traits = reducers::traits_of(reduce);
  return (traits.compares || traits.is_sum || reduce == Reduce::kProd) && !has_gaps &&
         working != DType::kUInt64;
}

const ReducerKernels& reducer_kernels(reducers::Reducer reducer);

}  // namespace segbin::cpu
