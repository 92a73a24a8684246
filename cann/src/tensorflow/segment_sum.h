#pragma once

#include "ge/operator_types.h"

namespace ge::detail::tensorflow {

/// UnsortedSegmentSum as TensorFlow defines it. Unlike CANN's, it takes every numeric type, ids
/// whose shape is any prefix of the data's, and no segments, and it drops negative ids.
const OperatorType& segment_sum_type();

}  // namespace ge::detail::tensorflow
