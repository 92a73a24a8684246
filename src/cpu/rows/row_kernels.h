// The vector loops that add rows of data to rows of a table, always in the order given.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/ids/grouping.h"
#include "cpu/ids/id_reader.h"
#include "cpu/lookahead.h"
#include "segbin/dtype.h"

namespace segbin::cpu {

/// Strides count elements.
struct RowsAndTable {
  const void* rows;
  std::int64_t row_stride;
  void* table;
  std::int64_t table_stride;
  std::int64_t columns;
};

struct RowKernels {
  /// Adds each entry's row to its slot's. `next_rows` takes one step for each entry.
  void (*scatter)(const RowsAndTable& operands, const Entries& entries, Lookahead next_rows);

  /// Adds the rows of each group in `range` to the table, whose first row is the first group's.
  void (*gather)(const RowsAndTable& operands, const Groups& groups, core::Range range);
};

/// There are kernels for sums of each dtype in itself, for 16-bit floats in float32 and for float32
/// in float64. Other data must be converted first.
std::optional<RowKernels> find_row_kernels(DType data, DType sums);

}  // namespace segbin::cpu
