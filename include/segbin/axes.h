#pragma once

#include <concepts>
#include <optional>

#include "segbin/dims.h"

namespace segbin {

/// The axes that a call reduces. Write one as `-1`, several as `{0, 1}`, or `Axes::all()`. A
/// negative axis counts from the end, and their order does not matter.
class Axes {
 public:
  template <std::integral... Ints>
  Axes(int axis, Ints... more) : listed_(Dims{axis, more...}) {}

  explicit Axes(const Dims& axes) : listed_(axes) {}

  /// Every axis of the array, whatever its rank.
  static Axes all() noexcept { return {}; }

  /// The axes as they were given, or `std::nullopt` for `all()`.
  const std::optional<Dims>& listed() const noexcept { return listed_; }

 private:
  Axes() = default;

  std::optional<Dims> listed_;
};

}  // namespace segbin
