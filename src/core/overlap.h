// Whether views share memory. Views that only interleave, such as two columns of a matrix, do not.
// The question is NP-complete, so for strides contrived to make it hard the answer is yes.
#pragma once

#include "segbin/tensor.h"

namespace segbin::core {

bool overlap(const TensorView& a, const TensorView& b);

/// Whether two elements of `view` share a byte.
bool overlaps_itself(const TensorView& view);

}  // namespace segbin::core
