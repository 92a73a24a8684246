// Vector loops that gradients apply to each row of a block on its own.
#pragma once

#include <cstdint>

#include "cpu/rows/rows.h"

namespace segbin::cpu {

struct RowKernels {
  /// Divides each row of `values`, a contiguous array, by its divisor, unless that is 0.
  void (*divide)(const std::uint32_t* divisors, std::int64_t rows, std::int64_t columns,
                 void* values);

  /// Copies the rows to `kept`, with zero wherever the int64 row of `indices` does not hold the
  /// row's position.
  void (*keep_named)(const PlainRows& rows, const PlainRows& indices,
                     const std::uint32_t* positions, std::int64_t columns, void* kept);
};

/// For float32 and float64.
RowKernels row_kernels(DType dtype);

}  // namespace segbin::cpu
