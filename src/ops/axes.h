// Checking `axis`, and putting axes in another order.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "segbin/axes.h"
#include "segbin/tensor.h"

namespace segbin::ops {

/// Axes in some order. Unlike `Dims` it is small enough to cost a tiny call nothing.
class AxisList {
 public:
  void push_back(int axis) { axes_[size_++] = static_cast<std::uint8_t>(axis); }
  void append(const AxisList& more) {
    for (const int axis : more) push_back(axis);
  }

  int size() const { return size_; }
  std::uint8_t* begin() { return axes_.data(); }
  std::uint8_t* end() { return begin() + size_; }
  const std::uint8_t* begin() const { return axes_.data(); }
  const std::uint8_t* end() const { return begin() + size_; }

  /// The values at these axes, in this order.
  Dims pick(const Dims& values) const;
  std::int64_t product(const Dims& values) const;

 private:
  std::array<std::uint8_t, kMaxRank> axes_{};
  int size_ = 0;
};

/// Some of an array's axes.
class AxisSet {
 public:
  /// `name` is that of the array, for errors.
  AxisSet(std::string_view op, std::string_view name, int rank, const Axes& axes);

  bool contains(int axis) const { return (bits_ >> axis & 1) != 0; }
  int size() const { return std::popcount(bits_); }

  // In ascending order.
  AxisList axes() const { return list(true); }
  AxisList others() const { return list(false); }

 private:
  AxisList list(bool contained) const;

  int rank_;
  std::uint32_t bits_ = 0;
};

/// The same elements under another shape and other strides.
MutableTensorView restrided(const TensorView& view, const Dims& shape, const Dims& byte_strides);

/// Holds a view with its axes in another order. Most views are in order already, and are used as
/// they are, because copying a view would slow a tiny call.
class Permuted {
 public:
  /// The result lasts as long as this and `view`. Null stays null.
  template <typename View>
  const View* of(const View* view, const AxisList& order) {
    if (view == nullptr || std::is_sorted(order.begin(), order.end())) return view;
    return &copy_.emplace(
        restrided(*view, order.pick(view->shape()), order.pick(view->byte_strides())));
  }

 private:
  std::optional<MutableTensorView> copy_;
};

}  // namespace segbin::ops
