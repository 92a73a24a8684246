#pragma once

#include "graph/operator_reg.h"

namespace ge::op {

/// `y[s]` is the sum of the rows `x[j]` with `segment_ids[j] == s`.
///
/// `x` is float16, bfloat16, float32, int32 or int64, of rank 1 to 8. `segment_ids` is 1-D and
/// `num_segments` is one positive value, each int32 or int64. An id that names no segment is an
/// error.
class UnsortedSegmentSum : public Operator {
 public:
  SEGBIN_GE_CONSTRUCTORS(UnsortedSegmentSum)
  SEGBIN_GE_INPUT(UnsortedSegmentSum, x)
  SEGBIN_GE_INPUT(UnsortedSegmentSum, segment_ids)
  SEGBIN_GE_INPUT(UnsortedSegmentSum, num_segments)
  SEGBIN_GE_OUTPUT(y)
};

}  // namespace ge::op
