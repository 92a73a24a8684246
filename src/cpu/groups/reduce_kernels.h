// The vector loops that combine picked rows with the rows of a table, always in the order given.
#pragma once

#include <cstdint>

#include "core/groups.h"
#include "cpu/groups/picked_rows.h"
#include "segbin/dtype.h"

namespace segbin::cpu {

/// How the columns at hand fall into heads, each of which has one weight in each row.
struct HeadRuns {
  /// `columns` are some of a row whose heads are `head_width` long.
  HeadRuns(core::Range columns, std::int64_t head_width)
      : heads{columns.first / head_width,
              core::ceil_div(columns.end(), head_width) - columns.first / head_width},
        first_end(std::min((heads.first + 1) * head_width - columns.first, columns.size)),
        width(head_width) {}

  core::Range heads;
  std::int64_t first_end;  // The first run may start within a head.
  std::int64_t width;
};

/// Row `i` goes to row `slots[i]` of a table without gaps.
struct RowsAndSlots {
  PickedRows rows;
  const std::uint32_t* slots;
  std::int64_t columns;
  HeadRuns runs;
  const void* weights;  // One for each row and head. Integers have none.
};

/// All arrays hold the dtype that the kernels are for. An index is a signed integer of that size.
struct ReduceKernels {
  /// Replaces each extreme, and its index, where a weighted row goes beyond it. A NaN goes beyond
  /// every number.
  void (*keep_extremes)(const RowsAndSlots& operands, const std::uint32_t* positions, bool is_min,
                        void* extremes, void* indices);

  // The rest are null for integers.

  void (*add_weighted)(const RowsAndSlots& operands, void* sums);

  /// The same, but only where the int64 row of `indices` holds the row's position.
  void (*add_winners)(const RowsAndSlots& operands, const PickedRows& indices,
                      const std::uint32_t* positions, void* sums);

  /// Divides each group's row of a table by the group's size, unless that is 0.
  void (*divide_by_sizes)(const core::Groups& groups, core::Range range, std::int64_t columns,
                          void* table);

  /// Copies the rows to `masked`, with zero wherever the int64 row of `indices` does not hold the
  /// row's position.
  void (*mask)(const PickedRows& rows, const PickedRows& indices, const std::uint32_t* positions,
               std::int64_t columns, void* masked);

  /// For each pair of rows, adds the dot product of each of `heads` runs of `length` to `dots`.
  /// Only `far` is prefetched.
  void (*add_dots)(const PickedRows& near, const PickedRows& far, std::int64_t heads,
                   std::int64_t length, void* dots);
};

/// For float32, float64, int32 and int64.
const ReduceKernels& reduce_kernels(DType dtype);

/// The dtype in which data is combined.
constexpr DType working_dtype(DType data) { return size_of(data) == 2 ? DType::kFloat32 : data; }

}  // namespace segbin::cpu
