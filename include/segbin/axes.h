#pragma once

#include <concepts>
#include <optional>

#include "segbin/dims.h"

namespace segbin {

/// The axes that a call reduces: one, as `-1`; several, as `{0, 1}`; or `Axes::all()`. A negative
/// axis counts from the end, and their order does not matter.
class Axes {
 public:
  template <std::integral... Ints>
  Axes(int axis, Ints... more) : listed_(Dims{axis, more...}) {}

  explicit Axes(const Dims& axes) : listed_(axes) {}

  static Axes all() noexcept { return {}; }

  /// None for `all()`.
  const std::optional<Dims>& listed() const noexcept { return listed_; }

 private:
  Axes() = default;

  std::optional<Dims> listed_;
};

}  // namespace segbin
