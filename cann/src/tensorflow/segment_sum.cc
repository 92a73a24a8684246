#include "tensorflow/segment_sum.h"

#include <algorithm>
#include <span>
#include <vector>

#include "ge/data_types.h"
#include "ge/failure.h"
#include "segbin/segment_sum.h"

namespace ge::detail::tensorflow {
namespace {

using segbin::Dims;
using segbin::DType;

Value infer(const OperatorCall& call) {
  const Value& data = call.inputs[0];
  const Value& ids = call.inputs[1];
  if (data.type == DT_BOOL) fail("data must hold numbers, but is DT_BOOL");
  require_type(ids, {DT_INT16, DT_INT32, DT_INT64}, "segment_ids");
  const std::optional<std::int64_t> segments = read_integer(call.inputs[2], "num_segments");
  if (segments && *segments < 0) fail("num_segments must not be negative, but is ", *segments);
  if (!data.shape || !ids.shape) return {.type = data.type};

  const auto [ids_rest, data_rest] = std::ranges::mismatch(*ids.shape, *data.shape);
  if (ids_rest != ids.shape->end()) {
    fail("the shape of segment_ids, ", segbin::to_string(*ids.shape),
         ", must be a prefix of that of data, ", segbin::to_string(*data.shape));
  }
  if (!segments) return {.type = data.type};
  Dims shape{*segments};
  for (const std::int64_t size : std::span(data_rest, data.shape->end())) shape.push_back(size);
  return {.type = data.type, .shape = shape};
}

/// segbin either drops or refuses every id that is out of range; TensorFlow does one for each side.
template <typename Id>
void require_below(const segbin::TensorView& ids, std::int64_t segments) {
  for (std::int64_t i = 0; i < ids.size(); ++i) {
    const Id id = load<Id>(ids.data(), i);
    if (id >= segments) {
      fail("element ", i, " of segment_ids is ", id, ", but num_segments is ", segments);
    }
  }
}

segbin::Tensor sum(const segbin::TensorView& rows, const segbin::TensorView& ids,
                   std::int64_t segments) {
  return segbin::segment_sum(rows, ids, segments, {.out_of_range = segbin::OutOfRange::kDrop});
}

/// Sums 8- or 16-bit integers in int32. The low bits of a sum do not depend on the sign.
template <typename Narrow>
segbin::Tensor sum_widened(const segbin::TensorView& rows, const segbin::TensorView& ids,
                           std::int64_t segments) {
  const segbin::Tensor wide(DType::kInt32, rows.shape());
  const std::span<std::int32_t> values = wide.values<std::int32_t>();
  for (std::int64_t i = 0; i < rows.size(); ++i) values[i] = load<Narrow>(rows.data(), i);
  const segbin::Tensor sums = sum(wide, ids, segments);
  segbin::Tensor result(segbin::dtype_of<Narrow>(), sums.shape());
  std::ranges::transform(sums.values<std::int32_t>(), result.values<Narrow>().begin(),
                         [](std::int32_t value) { return static_cast<Narrow>(value); });
  return result;
}

/// The type whose sums have the same bits: signed for unsigned, and the parts of a complex number.
DType summed_as(DataType type) {
  switch (type) {
    case DT_UINT32:
      return DType::kInt32;
    case DT_UINT64:
      return DType::kInt64;
    case DT_COMPLEX64:
      return DType::kFloat32;
    case DT_COMPLEX128:
      return DType::kFloat64;
    default:
      return to_dtype(type);
  }
}

segbin::Tensor compute(const OperatorCall& call) {
  const Value& data = call.inputs[0];
  const segbin::TensorView given_ids = view_of(call.inputs[1]);
  const std::int64_t segments = read_integer(call.inputs[2], "num_segments").value();

  // The data is taken as a matrix with a row for each id.
  const DType dtype = summed_as(data.type);
  const Dims& shape = data.shape.value();
  std::vector<std::int64_t> row_shape(shape.begin() + given_ids.rank(), shape.end());
  row_shape.push_back(GetSizeByDataType(data.type) / segbin::size_of(dtype));
  const std::int64_t columns = Shape(row_shape).GetShapeSize();
  if (columns < 0) fail("data's shape ", segbin::to_string(shape), " is too large");
  const segbin::TensorView rows(data_of(data), dtype, {given_ids.size(), columns});
  const segbin::TensorView ids(given_ids.data(), given_ids.dtype(), {given_ids.size()});

  if (columns > 0) {  // TensorFlow does not look at the ids of empty rows.
    if (ids.dtype() == DType::kInt16) require_below<std::int16_t>(ids, segments);
    if (ids.dtype() == DType::kInt32) require_below<std::int32_t>(ids, segments);
    if (ids.dtype() == DType::kInt64) require_below<std::int64_t>(ids, segments);
  }
  if (dtype == DType::kInt8 || dtype == DType::kUInt8) {
    return sum_widened<std::uint8_t>(rows, ids, segments);
  }
  if (dtype == DType::kInt16 || dtype == DType::kUInt16) {
    return sum_widened<std::uint16_t>(rows, ids, segments);
  }
  return sum(rows, ids, segments);
}

}  // namespace

const OperatorType& segment_sum_type() {
  // Never destroyed, like the types that it stands beside.
  static const OperatorType& type = *[] {
    auto* variant = new OperatorType(*find_operator_type("UnsortedSegmentSum"));
    variant->infer = infer;
    variant->compute = compute;
    variant->renamings = {};  // TensorFlow's names are segbin's.
    return variant;
  }();
  return type;
}

}  // namespace ge::detail::tensorflow
