#pragma once

#include <cstdint>

#include "graph/graph.h"
#include "tensorflow/graph_def.h"

namespace ge::detail::tensorflow {

/// The most that a file's constants may grow to, together, from their lists of values.
inline constexpr std::int64_t kMaxExpandedMebibytes = 256;

/// Builds the graph, and checks it as far as its Placeholders' types and shapes allow.
Graph import_graph(const GraphDef& definition);

}  // namespace ge::detail::tensorflow
