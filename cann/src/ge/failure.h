// Faults are thrown inside graph mode, and become a status and a message at its entry points.
#pragma once

#include <exception>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "graph/ge_error_codes.h"

namespace ge::detail {

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw std::runtime_error(concat(parts...));
}

/// Quotes a name for a message. Names may come from a file, so they are cut to a readable length
/// and their control characters are escaped.
std::string quote(std::string_view name);

/// Says what went wrong, also for exceptions whose own text does not.
const char* explain(const std::exception& error) noexcept;

/// Sets what `GEGetErrorMsg` gives on this thread.
void set_error(std::string_view entry_point, std::string_view reason) noexcept;

/// Sets what `GEGetWarningMsg` gives on this thread.
void set_warnings(const std::vector<std::string>& warnings);

/// Runs the body of an entry point. Also serves `Status`, whose two main values are the same.
template <typename Body>
graphStatus guard(std::string_view entry_point, const Body& body) {
  try {
    body();
    return GRAPH_SUCCESS;
  } catch (const std::exception& error) {
    set_error(entry_point, explain(error));
    return GRAPH_FAILED;
  }
}

/// Runs `body`, and blames any fault on the node.
template <typename Body>
auto at_node(std::string_view name, std::string_view type, const Body& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    fail(type, " node ", quote(name), ": ", explain(error));
  }
}

}  // namespace ge::detail
