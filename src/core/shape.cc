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

std::optional<std::int64_t> dense_bytes(DType dtype, const Dims& shape) {
  std::int64_t bytes = size_of(dtype);
  bool empty = false;
  for (const std::int64_t size : shape) {
    empty |= size == 0;
    if (size != 0 && __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return empty ? 0 : bytes;
}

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
