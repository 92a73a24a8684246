#pragma once

#include <cstddef>

#include "ge/ge_api_types.h"
#include "graph/ge_error_codes.h"
#include "graph/graph.h"
#include "segbin_cann/export.h"

namespace ge {

/// Lists the graph's nodes and their connections, for people to read. The file's path is the first
/// `length` characters of `file`, followed by ".txt".
SEGBIN_CANN_API graphStatus aclgrphDumpGraph(const Graph& graph, const char* file,
                                             std::size_t length);

}  // namespace ge
