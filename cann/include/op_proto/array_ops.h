#pragma once

#include <cstdint>

#include "graph/operator_reg.h"

namespace ge::op {

/// An input of the graph. `index` picks its tensor among those given to `Session::RunGraph`.
class Data : public Operator {
 public:
  SEGBIN_GE_CONSTRUCTORS(Data)
  SEGBIN_GE_INPUT(Data, x)
  SEGBIN_GE_ATTRIBUTE(Data, std::int64_t, index)
  SEGBIN_GE_OUTPUT(y)
};

/// A constant tensor.
class Const : public Operator {
 public:
  SEGBIN_GE_CONSTRUCTORS(Const)
  SEGBIN_GE_ATTRIBUTE(Const, Tensor, value)
  SEGBIN_GE_OUTPUT(y)
};

}  // namespace ge::op
