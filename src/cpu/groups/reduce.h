// The reduction behind `segment_mean`, `segment_max`, `segment_min`, `aggregate` and its gradient.
#pragma once

#include "core/group_problems.h"
#include "core/parallel.h"

namespace segbin::cpu {

/// Each group of `edges` reduces its entries' messages: the neighbour's row of `data`, times the
/// position's row of `weight`.
struct Reduction {
  const TensorView& data;
  core::Edges edges;
  const MutableTensorView& result;
  Reduce reduce;
  const TensorView* weight = nullptr;
  /// For a group without entries. Exact in the result's dtype, and of its kind.
  Scalar fill = 0.0;
  /// Receives the position of each extreme.
  const MutableTensorView* index = nullptr;

  // With one of these, a sum over the reversed edges is the gradient of a mean or of an extreme.

  /// Divides each message by the size of its neighbour's group here.
  const core::Groups* divisors = nullptr;
  /// Keeps those elements of a message for which the neighbour's row here holds its position.
  const TensorView* winners = nullptr;
};

void reduce_groups(const Reduction& reduction, core::Threads threads);

}  // namespace segbin::cpu
