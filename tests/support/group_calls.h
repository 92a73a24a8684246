// Calls of the segment functions beyond the sum, and of the graph functions.
#pragma once

#include <cstdint>
#include <optional>

#include "reference/groups.h"
#include "support/call.h"

namespace segbin::test {

/// Ids, and how a call is given them.
struct Segmented {
  Call reduce(const Array& data, Reduce reduce, Scalar fill = std::int64_t{0}) const;
  /// Gives the index of the extreme in place of its value.
  Call locate(const Array& data, Reduce reduce) const;
  /// Takes the index from the extremes of `data`.
  Call reduce_backward(const Array& grad, const Array& data, Reduce reduce) const;
  Call softmax(const Array& data) const;
  Call softmax_backward(const Array& grad, const Array& y) const;

  Array ids;
  std::int64_t count;
  bool drop = false;
  /// Through a `Segments`.
  bool prepared = false;
};

/// The graph is made once, so it is not among a call's inputs.
struct OnGraph {
  Call aggregate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const;
  /// Gives the index of the extreme in place of its value.
  Call locate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const;
  /// These two take the index from the extremes of `x`.
  Call backward(const Array& grad, const Array& x, const std::optional<Array>& weight,
                Reduce reduce) const;
  Call weight_backward(const Array& grad, const Array& x, bool per_head, Reduce reduce) const;

  Array edge_index;
  std::int64_t sources;
  std::int64_t targets;
};

}  // namespace segbin::test
