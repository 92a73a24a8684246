// The loops that make ordinals and put them in order.
#pragma once

#include <cstdint>
#include <span>

#include "segbin/dtype.h"

namespace segbin::cpu::quantiles {

/// For the ordinals of one size.
struct Kernels {
  /// Turns elements into ordinals, in place. If `kept` is not null, elements for which it is 0
  /// become the last ordinal. With `skips_nan`, `kept` is first set to 0 for each NaN.
  void (*encode)(DType dtype, void* elements, std::int64_t count, std::uint8_t* kept,
                 bool skips_nan);

  /// Sorts each column of a dense matrix, a vector of columns at a time.
  void (*sort_columns)(void* ordinals, std::int64_t rows, std::int64_t columns);

  /// Moves the ordinals that these quantiles lie between to their sorted positions. If there is a
  /// NaN, it only writes a NaN to the last position.
  void (*select)(DType dtype, void* ordinals, std::int64_t count,
                 std::span<const double> fractions);
};

Kernels kernels(DType dtype);

}  // namespace segbin::cpu::quantiles
