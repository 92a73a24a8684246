#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/bin_edges.h"
#include "core/keys.h"
#include "ops/call.h"
#include "segbin/bins.h"

namespace segbin::ops {

/// For values that go into bins, and for edges.
void require_reals(std::string_view op, Input input);

/// The coordinates of a call, checked against each other.
class Sample {
 public:
  Sample(std::string_view op, std::string_view name, std::span<const Coordinate> coordinates);
  Sample(const Sample&) = delete;

  /// The first coordinate, which stands for all in a `Call`.
  Input input() const { return {name_, &coordinates_[0].values}; }

  /// The number of bins of each coordinate. `bins` is their product.
  const Dims& grid() const { return grid_; }
  std::int64_t bins() const { return bins_; }

  /// Does for the other coordinates what a `Call` does for `input()`.
  void check_others(const Call::Output& output, const Context& context) const;

  /// Points `keys` at `arrange(values)` of each coordinate. This object must outlive `keys`.
  template <typename Arrange>
  void attach(core::Keys& keys, const Arrange& arrange) {
    for (std::size_t i = 0; i < coordinates_.size(); ++i) {
      binned_[i] = {&arranged_[i].emplace(arrange(coordinates_[i].values)),
                    &core::BinEdges::of(coordinates_[i].bins)};
    }
    keys.ids = binned_[0].values;
    keys.binned = std::span(binned_).first(coordinates_.size());
  }

 private:
  std::string_view op_;
  std::string_view name_;
  std::span<const Coordinate> coordinates_;
  Dims grid_;
  std::int64_t bins_ = 1;
  std::array<std::optional<TensorView>, kMaxRank> arranged_;
  std::array<core::BinnedValues, kMaxRank> binned_{};
};

}  // namespace segbin::ops
