// What is known about each `DataType` and `Format`.
#pragma once

#include <string>

#include "graph/types.h"
#include "segbin/dtype.h"

namespace ge::detail {

/// The enumerator, such as "DT_FLOAT".
std::string name_of(DataType type);

/// Fails if segbin has no such type.
segbin::DType to_dtype(DataType type);

/// Fails unless tensors of this format are row-major. `what` names the tensor.
void require_row_major(Format format, const std::string& what);

}  // namespace ge::detail
