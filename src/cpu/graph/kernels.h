// The vector loops that weigh the rows of a graph's edges.
#pragma once

#include <cstdint>

#include "cpu/rows/rows.h"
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

/// Rows with a weight for each head.
struct Messages {
  PlainRows rows;
  std::int64_t columns;
  HeadRuns runs;
  const void* weights;
};

/// All arrays hold the dtype that the kernels are for, and those that are written are contiguous.
struct GraphKernels {
  void (*weigh)(const Messages& messages, void* products);

  /// Adds each product to its slot's row of `sums`, in the order given.
  void (*add)(const Messages& messages, const std::uint32_t* slots, void* sums);

  /// As `add`, but only in the columns where the int64 row of `indices` holds the row's position.
  void (*add_named)(const Messages& messages, const std::uint32_t* slots, const PlainRows& indices,
                    const std::uint32_t* positions, void* sums);

  /// For each pair of rows, adds the dot product of each of `heads` runs of `length` to `dots`.
  /// Only `far` is prefetched.
  void (*add_dots)(const PlainRows& near, const PlainRows& far, std::int64_t heads,
                   std::int64_t length, void* dots);
};

/// For float32 and float64.
GraphKernels graph_kernels(DType dtype);

}  // namespace segbin::cpu
