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

/// Intervals of the real line, checked and prepared once for any number of calls. Copies share
/// their memory.
///
/// Bin `i` holds the values from `edges[i]` up to, but not including, `edges[i + 1]`. The last bin
/// includes its upper edge too. Other values, and NaNs, are in no bin. An integer is compared with
/// integer edges exactly. In any other comparison, both sides are first rounded to float64.
class SEGBIN_API Bins {
 public:
  /// `edges` is 1-D, on the CPU, and has from 1 to 2^31 - 1 integers or floats. They may repeat or
  /// be infinite, but may neither fall nor be NaN. They are copied.
  explicit Bins(const TensorView& edges);

  /// `count` bins of equal width from `low` to `high`, with the edges of `numpy.linspace`.
  static Bins equal(std::int64_t count, double low, double high);

  std::int64_t count() const noexcept;

  /// The `count() + 1` edges, as float64.
  std::span<const double> edges() const noexcept;

  /// For the library's own use.
  const core::BinEdges& prepared() const noexcept { return *prepared_; }

 private:
  std::shared_ptr<const core::BinEdges> prepared_;
};

/// One dimension of some points: their values along it, and the bins that cut it.
struct Coordinate {
  /// Bools, integers, or floats of 16 bits or more.
  TensorView values;
  Bins bins;
};

}  // namespace segbin
