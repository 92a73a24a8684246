#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

namespace core {
struct BinEdges;
}

/// The bins of a histogram: adjacent intervals of the real line. The edges are checked and prepared
/// once, for any number of calls. Copies share their memory.
///
/// Bin `i` holds the values from `edges[i]` up to, but not including, `edges[i + 1]`. The last bin
/// includes its upper edge too. Other values, and NaNs, are in no bin. An integer is compared with
/// integer edges exactly. In any other comparison, both sides are first rounded to float64.
class SEGBIN_API Bins {
 public:
  /// Copies `edges`, a 1-D array on the CPU of 1 to 2^31 - 1 integers or floats. Edges may repeat
  /// or be infinite, but must not decrease or be NaN.
  explicit Bins(const TensorView& edges);

  /// `count` bins of equal width from `low` to `high`, with the edges of `numpy.linspace`.
  static Bins equal(std::int64_t count, double low, double high);

  /// The number of bins, which is one less than the number of edges.
  std::int64_t count() const noexcept;

  /// The `count() + 1` edges, as float64.
  std::span<const double> edges() const noexcept;

 private:
  friend core::BinEdges;

  std::shared_ptr<const core::BinEdges> prepared_;
};

/// One coordinate of a set of points, such as all their x values, with the bins along that
/// dimension.
struct Coordinate {
  /// A value for each point: bools, integers, or floats of 16 bits or more.
  TensorView values;
  Bins bins;
};

}  // namespace segbin
