// The graph functions, as in reference/operators.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reference/operators.h"
#include "reference/reducers.h"

namespace segbin::test {

struct EdgeList {
  static EdgeList of_graph(const Array& edge_index, std::int64_t sources, std::int64_t targets);

  struct Edge {
    std::int64_t position;
    std::int64_t source;
    std::int64_t target;
  };

  std::vector<Edge> edges;
  std::int64_t sources;
  std::int64_t targets;
};

struct Reduced {
  Array result;
  Array index;
};

Reduced reduce_messages(const EdgeList& graph, const Array& x, const std::optional<Array>& weight,
                        Reduce reduce);

/// `index` is read only for an extreme.
Array gradient_for_rows(const EdgeList& graph, const Array& grad,
                        const std::optional<Array>& weight, Reduce reduce, const Array& index);

/// Has one element for each edge and head.
Expected gradient_for_weights(const EdgeList& graph, const Array& grad, const Array& x,
                              const Dims& shape, Reduce reduce, const Array& index);

}  // namespace segbin::test
