// What the fuzzer and the tests both do with the bytes of a file.
#pragma once

#include <string_view>

#include "graph/graph.h"

namespace ge::test {

/// `aclgrphParseTensorFlow` on a temporary file that holds `bytes`.
graphStatus parse_bytes(std::string_view bytes, Graph& graph);

enum class Outcome { kRefused, kParsed, kRan };

/// Parses the bytes and, if they are a graph, runs it on small inputs.
/// Throws `std::logic_error` if the library breaks a promise.
Outcome exercise_reader(std::string_view bytes);

}  // namespace ge::test
