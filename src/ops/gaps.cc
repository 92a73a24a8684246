#include "ops/gaps.h"

namespace segbin::ops {

TensorView CheckedGaps::as_rows(std::string_view op, Input input, const TensorView& data,
                                const Segmentation& segments) {
  require_dtype(op, input, {DType::kBool, DType::kUInt8});
  const TensorView& given = *input.view;
  const int lacking = data.rank() - given.rank();
  bool broadcasts = lacking >= 0;
  Dims strides;
  for (int axis = 0; broadcasts && axis < data.rank(); ++axis) {
    const std::int64_t size = axis < lacking ? 1 : given.shape()[axis - lacking];
    broadcasts = size == 1 || size == data.shape()[axis];
    strides.push_back(size == 1 ? 0 : given.byte_strides()[axis - lacking]);
  }
  if (!broadcasts) {
    fail(ErrorCode::kInvalidShape, {op, input.name}, "must broadcast to data's shape, ",
         data.shape(), ", got ", given.shape());
  }
  return restrided(given, segments.rows().pick(data.shape()), segments.rows().pick(strides));
}

}  // namespace segbin::ops
