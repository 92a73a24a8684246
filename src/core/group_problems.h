// The problems of the operators that work on grouped rows. See core/problems.h for the contract.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/groups.h"
#include "segbin/execution.h"
#include "segbin/segment_reductions.h"
#include "segbin/tensor.h"

namespace segbin::core {

constexpr bool is_extreme(Reduce reduce) {
  return reduce == Reduce::kMax || reduce == Reduce::kMin;
}

/// Which segment each row is in.
struct Segmentation {
  const TensorView& ids;
  std::int64_t count;
  OutOfRange out_of_range;
  std::optional<Groups> groups = std::nullopt;  // If that work has been done.
};

/// Groups the ids into `groups`, and copies them to `checked_ids` as int32, with -1 if dropped.
struct GroupingProblem {
  std::string_view op;
  const Segmentation& segments;
  const MutableTensorView& checked_ids;
  const StoredGroups& groups;
};

/// A mean, maximum or minimum. `fill` is exact in the result's dtype, and of its kind.
struct SegmentReduceProblem {
  std::string_view op;
  const TensorView& data;
  const Segmentation& segments;
  const MutableTensorView& result;
  Reduce reduce;
  Scalar fill;
  const MutableTensorView* index;
};

struct SegmentReduceBackwardProblem {
  std::string_view op;
  const TensorView& grad;
  const Segmentation& segments;
  const MutableTensorView& result;
  Reduce reduce;
  const TensorView* index;
};

/// With `grad` it is the backward pass, and `data` is the result of the forward one.
struct SegmentSoftmaxProblem {
  std::string_view op;
  const TensorView& data;
  const TensorView* grad;
  const Segmentation& segments;
  const MutableTensorView& result;
};

struct AggregateProblem {
  const TensorView& x;
  const StoredGraph& graph;
  const TensorView* weight;
  const MutableTensorView& result;
  Reduce reduce;
  const MutableTensorView* index;
};

struct AggregateBackwardProblem {
  const TensorView& grad;
  const StoredGraph& graph;
  const TensorView* weight;
  const MutableTensorView& result;
  Reduce reduce;
  const TensorView* index;
};

struct AggregateWeightBackwardProblem {
  const TensorView& grad;
  const TensorView& x;
  const StoredGraph& graph;
  const MutableTensorView& result;
  Reduce reduce;
  const TensorView* index;
};

}  // namespace segbin::core
