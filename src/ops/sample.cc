#include "ops/sample.h"

#include "core/dtypes.h"
#include "core/shape.h"

namespace segbin::ops {

void require_reals(std::string_view op, Input input) {
  const DType dtype = input.view->dtype();
  if (core::is_integer(dtype) || core::is_float(dtype)) return;
  fail(ErrorCode::kInvalidDType, {op, input.name},
       "must be integers, bools or floats of 16 bits or more, got ", dtype);
}

Sample::Sample(std::string_view op, std::string_view name, std::span<const Coordinate> coordinates)
    : op_(op), name_(name), coordinates_(coordinates) {
  if (coordinates.empty() || coordinates.size() > kMaxRank) {
    fail(ErrorCode::kInvalidShape, {op, name}, "must have from 1 to ", kMaxRank,
         " coordinates, got ", coordinates.size());
  }
  for (const auto& [values, bins] : coordinates) {
    require_reals(op, {name, &values});
    if (values.shape() != coordinates[0].values.shape()) {
      fail(ErrorCode::kInvalidShape, {op, name}, "must have coordinates of one shape, got ",
           coordinates[0].values.shape(), " and ", values.shape());
    }
    grid_.push_back(bins.count());
  }
  if (!core::dense_bytes(DType::kInt64, grid_)) {
    fail(ErrorCode::kOutOfMemory, op, "a grid of ", grid_, " bins cannot be indexed in 64 bits");
  }
  for (const std::int64_t count : grid_) bins_ *= count;
}

void Sample::check_others(const Call::Output& output, const Context& context) const {
  for (const Coordinate& other : coordinates_.subspan(1)) {
    const Input values{name_, &other.values};
    const Call checked(op_, {values}, output, context);
    if (input().view->data() != nullptr) require_data(op_, values);  // A plan may have no data.
  }
}

}  // namespace segbin::ops
