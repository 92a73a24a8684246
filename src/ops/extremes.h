// The `index` of a result that is one of the elements, for the segment functions and the graph
// functions.
#pragma once

#include <optional>
#include <string_view>

#include "ops/call.h"
#include "ops/result_dtypes.h"

namespace segbin::ops {

/// The reducer that gives both the result of `reduce`, as its first field, and its `index`.
inline Reduce with_index(std::string_view op, Reduce reduce) {
  if (const std::optional<Reduce> indexed = reducers::with_position(reduce)) return *indexed;
  fail(ErrorCode::kInvalidValue, op,
       "only max and min have an index, and a segment's first and last, but reduce is ",
       name_of(reduce));
}

/// For the functions that know no other reductions than these four.
inline void require_sum_mean_or_extreme(std::string_view op, Reduce reduce) {
  require_known(op, reduce);
  using enum Reduce;
  if (reduce == kSum || reduce == kMean || reduce == kMax || reduce == kMin) return;
  fail(ErrorCode::kInvalidValue, {op, "reduce"}, "must be sum, mean, max or min, got ",
       name_of(reduce));
}

/// Checks the `index` that a backward pass needs for an extreme, and takes for nothing else.
inline void require_index_input(std::string_view op, Reduce reduce, const TensorView* index,
                                Input grad) {
  require_sum_mean_or_extreme(op, reduce);
  if (index != nullptr) {
    with_index(op, reduce);
  } else if (reducers::with_position(reduce)) {
    fail(ErrorCode::kInvalidValue, op, "max and min need the index that the forward pass gave");
  }
  require_dtype(op, {"index", index}, {DType::kInt64});
  require_same_shape(op, {"index", index}, grad);
}

}  // namespace segbin::ops
