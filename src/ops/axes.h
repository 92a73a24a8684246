// Checking `axis`, and putting axes in another order.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "segbin/axes.h"
#include "segbin/tensor.h"

namespace segbin::ops {

/// Some of an array's axes.
class AxisSet {
 public:
  /// `name` is that of the array, for errors.
  AxisSet(std::string_view op, std::string_view name, int rank, const Axes& axes);

  bool contains(int axis) const { return (bits_ >> axis & 1) != 0; }
  int size() const { return std::popcount(bits_); }

  // In ascending order.
  Dims axes() const { return list(true); }
  Dims others() const { return list(false); }

 private:
  Dims list(bool contained) const;

  int rank_;
  std::uint32_t bits_ = 0;
};

/// The values at each of `axes`.
Dims pick(const Dims& values, const Dims& axes);

/// The same elements under another shape and other strides.
MutableTensorView restrided(const TensorView& view, const Dims& shape, const Dims& byte_strides);

/// The view with just `axes`, in that order. It may be written only if `view` may.
MutableTensorView permuted(const TensorView& view, const Dims& axes);

}  // namespace segbin::ops
