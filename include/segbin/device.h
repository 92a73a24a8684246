#pragma once

#include <cstdint>
#include <string>

#include "segbin/export.h"

namespace segbin {

/// The kind of processor whose memory holds an array.
enum class DeviceKind : std::uint8_t { kCpu, kCuda };

/// Where an array's memory is. The default is the CPU. A call runs on the device of its arrays, so
/// they must all be on the same one.
struct Device {
  /// The GPU that `cudaSetDevice(index)` selects.
  static constexpr Device cuda(int index = 0) noexcept { return {DeviceKind::kCuda, index}; }

  friend bool operator==(Device, Device) = default;

  DeviceKind kind = DeviceKind::kCpu;
  /// The number of a GPU. It is 0 for the CPU.
  int index = 0;
};

/// Formats as torch does: "cpu" or "cuda:0".
SEGBIN_API std::string to_string(Device device);

}  // namespace segbin
