// Calls of the graph functions.
#pragma once

#include <cstdint>
#include <optional>

#include "reference/graph.h"
#include "support/call.h"

namespace segbin::test {

/// The graph is made within a call, and is not among a call's inputs.
struct OnGraph {
  TestCall aggregate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const;
  /// Gives the index of the extreme in place of its value.
  TestCall locate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const;
  /// These two take the index from the extremes of `x`.
  TestCall backward(const Array& grad, const Array& x, const std::optional<Array>& weight,
                    Reduce reduce) const;
  TestCall weight_backward(const Array& grad, const Array& x, bool per_head, Reduce reduce) const;

  Array edge_index;
  std::int64_t sources;
  std::int64_t targets;
};

}  // namespace segbin::test
