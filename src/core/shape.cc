#include "core/shape.h"

#include "core/fail.h"

namespace segbin {

void Dims::throw_too_many() {
  core::fail(ErrorCode::kInvalidShape, "segbin", "a tensor may have at most ", kMaxRank, " axes");
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(dims[axis]);
  }
  return text + (dims.size() == 1 ? ",)" : ")");
}

namespace core {

Dims unravel(std::int64_t position, const Dims& shape) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

}  // namespace core
}  // namespace segbin
