// Calls of the functions that take bins.
#pragma once

#include <optional>
#include <vector>

#include "reference/reducers.h"
#include "support/call.h"

namespace segbin::test {

/// Points in up to three dimensions, and the edges of each. The `Bins` are not among the inputs.
struct ByBins {
  /// Calls `histogram` for one dimension, and `histogramdd` for more. `how.x` is not read.
  TestCall count(Bincount how = {Array(kInt8, {0})}) const;
  TestCall reduce(const Array& values, const Reduction& reduction) const;
  /// Calls `binned_reduce_several`, and gives the result for `reduction`, which follows `other`.
  TestCall beside(Reduce other, const Array& values, const Reduction& reduction) const;
  /// For one dimension.
  TestCall ids() const;

  /// Its first axis lists the coordinates.
  Array sample;
  std::vector<Array> edges;
  Axes axis = 0;
};

}  // namespace segbin::test
