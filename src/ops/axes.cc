#include "ops/axes.h"

#include "core/fail.h"

namespace segbin::ops {

AxisSet::AxisSet(std::string_view op, std::string_view name, int rank, const Axes& axes)
    : rank_(rank) {
  const std::optional<Dims>& listed = axes.listed();
  if (!listed) {
    bits_ = (1U << rank) - 1;
    return;
  }
  for (const std::int64_t axis : *listed) {
    if (rank == 0) {
      core::fail(ErrorCode::kInvalidShape, {op, name}, "must have rank 1 or more, got shape ()");
    }
    if (axis < -rank || axis >= rank) {
      core::fail(ErrorCode::kInvalidValue, {op, "axis"}, "must be in [", -rank, ", ", rank,
                 "), as ", name, " has rank ", rank, ", got ", axis);
    }
    const int index = static_cast<int>(axis < 0 ? axis + rank : axis);
    if (contains(index)) {
      core::fail(ErrorCode::kInvalidValue, {op, "axis"}, "must name no axis twice, got ", *listed);
    }
    bits_ |= 1U << index;
  }
}

AxisList AxisSet::list(bool contained) const {
  AxisList axes;
  for (int axis = 0; axis < rank_; ++axis) {
    if (contains(axis) == contained) axes.push_back(axis);
  }
  return axes;
}

Dims AxisList::pick(const Dims& values) const {
  Dims picked;
  for (const int axis : *this) picked.push_back(values[axis]);
  return picked;
}

std::int64_t AxisList::product(const Dims& values) const {
  std::int64_t result = 1;
  for (const int axis : *this) result *= values[axis];
  return result;
}

MutableTensorView restrided(const TensorView& view, const Dims& shape, const Dims& byte_strides) {
  const auto result = MutableTensorView::from_byte_strides(
      const_cast<void*>(view.data()), view.dtype(), shape, byte_strides, view.byte_order());
  return view.device() == Device() ? result : result.on(view.device());
}

}  // namespace segbin::ops
