#pragma once

#include "graph/ascend_string.h"
#include "graph/operator.h"
#include "segbin_cann/export.h"

namespace ge {

class SEGBIN_CANN_API OperatorFactory {
 public:
  /// An unsupported `type` is reported, with the node's name, when the graph is built.
  static Operator CreateOperator(const detail::Text& name, const detail::Text& type) {
    return {name, type};
  }

  static bool IsExistOp(const detail::Text& type);
};

}  // namespace ge
