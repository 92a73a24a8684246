#pragma once

#include <cstdint>
#include <string>

#include "segbin/export.h"

namespace segbin {

enum class DeviceKind : std::uint8_t { kCpu, kCuda };

/// Where an array lies. A call runs where its arrays are, so they must all be in one place.
struct Device {
  /// The GPU that `cudaSetDevice(index)` selects.
  static constexpr Device cuda(int index = 0) noexcept { return {DeviceKind::kCuda, index}; }

  friend bool operator==(Device, Device) = default;

  DeviceKind kind = DeviceKind::kCpu;
  int index = 0;
};

/// Formats as torch does: "cpu" or "cuda:0".
SEGBIN_API std::string to_string(Device device);

}  // namespace segbin
