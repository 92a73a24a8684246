// The segment functions beyond the sum, and the graph functions, as in reference/operators.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reference/operators.h"
#include "segbin/segment_reductions.h"

namespace segbin::test {

/// A segment function is a graph function in which row `e` is the source of edge `e`.
struct EdgeList {
  /// An edge whose target is out of range is left out.
  static EdgeList of_segments(const Array& ids, std::int64_t segments);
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
                        Reduce reduce, Number fill = 0);

/// `index` is read only for an extreme.
Array gradient_for_rows(const EdgeList& graph, const Array& grad,
                        const std::optional<Array>& weight, Reduce reduce, const Array& index);

/// Has one element for each edge and head.
Expected gradient_for_weights(const EdgeList& graph, const Array& grad, const Array& x,
                              const Dims& shape, Reduce reduce, const Array& index);

/// Each row gets its segment's row of `grad`, or its share of that.
Array spread_over_rows(const EdgeList& segments, const Array& grad, Reduce reduce,
                       const Array& index);

Expected softmax(const EdgeList& segments, const Array& data);
Expected softmax_gradient(const EdgeList& segments, const Array& grad, const Array& y);

}  // namespace segbin::test
