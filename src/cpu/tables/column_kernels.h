// The loops that apply any reducer to rows of one value. They have no use for vectors, so all
// instruction sets share them.
#pragma once

#include <cstdint>

#include "cpu/keys/plain_ids.h"
#include "cpu/tables/reducer_kernels.h"

namespace segbin::cpu {

/// Each also counts the rows, if the table keeps counts, which must then lie within its slots.
struct ColumnKernels {
  /// As `ReducerKernels::add`. Null for a reducer that has narrow loops there.
  void (*add)(const Addends& addends, const Table& table);

  /// The same, for addends that have long runs.
  void (*add_runs)(const Addends& addends, const Table& table);

  /// Adds a value for each id, and returns as `for_each_inside` does. With gaps it skips NaNs, and
  /// cannot apply a mask. Null for the less common reducers.
  std::int64_t (*add_plain)(const PlainIds& ids, const void* values, std::int64_t first_position,
                            const Table& table);
};

const ColumnKernels& column_kernels(reducers::Reducer reducer);

}  // namespace segbin::cpu
