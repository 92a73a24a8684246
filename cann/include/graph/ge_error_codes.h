#pragma once

#include <cstdint>

namespace ge {

/// What the graph classes and the parser return. `GEGetErrorMsg` explains a failure.
using graphStatus = std::uint32_t;

inline constexpr graphStatus GRAPH_SUCCESS = 0;
inline constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
inline constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;

}  // namespace ge
