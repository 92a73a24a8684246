#pragma once

#include <cstdint>

namespace ge {

/// What a `Session` returns. `GEGetErrorMsg` explains a failure.
using Status = std::uint32_t;

inline constexpr Status SUCCESS = 0;
inline constexpr Status FAILED = 0xFFFFFFFF;
inline constexpr Status GE_CLI_GE_NOT_INITIALIZED = 1;

}  // namespace ge
