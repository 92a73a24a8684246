#pragma once

#include "graph/operator_reg.h"

namespace ge::op {

/// Counts the values of `input` (int32 or int64) into float32 bins: `[size]` for 1-D input and
/// `[N, size]` for `[N, K]`.
///
/// `size` is a `Const` of `input`'s data type. `weights` is float32 and must be connected; with no
/// elements, it means ones. With `binary_output`, a bin holds 1 if its value occurs.
class DenseBincount : public Operator {
 public:
  SEGBIN_GE_CONSTRUCTORS(DenseBincount)
  SEGBIN_GE_INPUT(DenseBincount, input)
  SEGBIN_GE_INPUT(DenseBincount, size)
  SEGBIN_GE_INPUT(DenseBincount, weights)
  SEGBIN_GE_ATTRIBUTE(DenseBincount, bool, binary_output)
  SEGBIN_GE_OUTPUT(output)
};

}  // namespace ge::op
