#include "ge/value.h"

#include <algorithm>
#include <new>
#include <vector>

#include "common/wording.h"
#include "ge/data_types.h"
#include "ge/failure.h"

namespace ge::detail {

Value describe(const TensorDesc& desc, const std::string& what) {
  require_row_major(desc.GetFormat(), what);
  const DataType type = desc.GetDataType();
  if (GetSizeByDataType(type) < 0) fail(what, " is ", name_of(type), ", which is not supported");

  const std::vector<std::int64_t> dims = desc.GetShape().GetDims();
  if (dims.size() > segbin::kMaxRank) {
    fail(what, " has rank ", dims.size(), "; the limit is ", segbin::kMaxRank);
  }
  if (dims == std::vector{UNKNOWN_DIM_NUM}) return {.type = type};
  if (std::ranges::any_of(dims, [](std::int64_t size) { return size < UNKNOWN_DIM; })) {
    fail(what, " has the invalid shape ", segbin::to_string(dims));
  }
  if (std::ranges::count(dims, UNKNOWN_DIM) > 0) return {.type = type};
  return {.type = type, .shape = segbin::Dims(dims)};
}

Value refer_to(const Tensor& tensor, const std::string& what) {
  const TensorDesc desc = tensor.GetTensorDesc();
  Value value = describe(desc, what);
  const Shape shape = desc.GetShape();
  const std::int64_t count = shape.GetShapeSize();
  const auto element_size = static_cast<std::size_t>(GetSizeByDataType(value.type));
  if (count < 0 || tensor.GetSize() % element_size != 0 ||
      tensor.GetSize() / element_size != static_cast<std::size_t>(count)) {
    fail(what, " holds ", tensor.GetSize(), " bytes, which is not ", name_of(value.type),
         " of shape ", segbin::to_string(shape.GetDims()));
  }
  value.elements = tensor;
  return value;
}

void require_type(const Value& value, std::initializer_list<DataType> types,
                  const std::string& what) {
  if (std::ranges::count(types, value.type) > 0) return;
  fail(what, " must be ", segbin::cann::one_of(types, name_of), ", but is ", name_of(value.type));
}

std::optional<std::int64_t> read_integer(const Value& value, const std::string& what) {
  require_type(value, {DT_INT32, DT_INT64}, what);
  if (value.shape && !value.shape->empty() && *value.shape != segbin::Dims{1}) {
    fail(what, " must be a scalar or have shape (1,), but has shape ",
         segbin::to_string(*value.shape));
  }
  const void* data = data_of(value);
  if (!data) return std::nullopt;
  return value.type == DT_INT32 ? load<std::int32_t>(data) : load<std::int64_t>(data);
}

const void* data_of(const Value& value) {
  return value.elements ? value.elements->GetData() : nullptr;
}

segbin::TensorView view_of(const Value& value) {
  return {data_of(value), to_dtype(value.type), value.shape.value_or(segbin::Dims{0})};
}

Tensor adopt(const segbin::Tensor& result, DataType type, const segbin::Dims& shape) {
  const std::int64_t bytes = result.size() * segbin::size_of(result.dtype());
  TensorDesc desc(Shape(std::vector<std::int64_t>(shape.begin(), shape.end())), FORMAT_ND, type);
  desc.SetRealDimCnt(shape.size());
  desc.SetSize(bytes);
  Tensor tensor(desc);
  const auto keep_alive = [result](std::uint8_t*) {};
  if (tensor.SetData(static_cast<std::uint8_t*>(result.data()), static_cast<std::size_t>(bytes),
                     keep_alive) != GRAPH_SUCCESS) {
    throw std::bad_alloc();
  }
  return tensor;
}

}  // namespace ge::detail
