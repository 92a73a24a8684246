#include "reference/membership.h"

#include <algorithm>

namespace segbin::test {
namespace {

int segment_axis_of(const std::vector<bool>& is_reduced, SegmentAxis place) {
  if (place == SegmentAxis::kLast) return std::count(is_reduced.begin(), is_reduced.end(), false);
  const auto first = std::find(is_reduced.begin(), is_reduced.end(), true);
  return first == is_reduced.end() ? 0 : first - is_reduced.begin();
}

}  // namespace

std::vector<bool> reduced_axes(const Axes& axes, int rank) {
  std::vector<bool> is_reduced(rank, !axes.listed());
  for (const std::int64_t axis : axes.listed().value_or(Dims())) {
    is_reduced.at(axis < 0 ? axis + rank : axis) = true;
  }
  return is_reduced;
}

Dims reduced_shape(const Dims& shape, const Axes& axes) {
  const std::vector<bool> is_reduced = reduced_axes(axes, shape.size());
  Dims sizes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (is_reduced[axis]) sizes.push_back(shape[axis]);
  }
  return sizes;
}

Dims result_shape(const Dims& shape, const Axes& axes, std::int64_t segments, SegmentAxis place) {
  const std::vector<bool> is_reduced = reduced_axes(axes, shape.size());
  Dims sizes;
  const int segment_axis = segment_axis_of(is_reduced, place);
  for (int axis = 0; axis <= shape.size(); ++axis) {
    if (sizes.size() == segment_axis) sizes.push_back(segments);
    if (axis < shape.size() && !is_reduced[axis]) sizes.push_back(shape[axis]);
  }
  return sizes;
}

Membership::Membership(const Dims& shape, const Array& ids, std::int64_t count, const Axes& axes,
                       SegmentAxis place)
    : data_shape(shape),
      result_shape(test::result_shape(shape, axes, count, place)),
      segments(count),
      rows(element_count(reduced_shape(shape, axes))) {
  const int rank = shape.size();
  const std::vector<bool> is_reduced = reduced_axes(axes, rank);
  const std::int64_t inner = element_count(result_shape, segment_axis_of(is_reduced, place) + 1);
  const bool are_shared = ids.shape().size() != rank;

  Dims index = shape;
  for (int axis = 0; axis < rank; ++axis) index[axis] = 0;
  for (std::int64_t element = 0, size = element_count(shape); element < size; ++element) {
    std::int64_t position = 0;
    std::int64_t other = 0;  // The same over the axes that stay.
    std::int64_t own_id = 0;
    for (int axis = 0; axis < rank; ++axis) {
      std::int64_t& flat = is_reduced[axis] ? position : other;
      flat = flat * shape[axis] + index[axis];
      if (!are_shared && ids.shape()[axis] > 1) own_id = own_id * shape[axis] + index[axis];
    }
    const Number id = ids[are_shared ? position : own_id];
    if (id >= 0 && id < segments) {
      const std::int64_t row = other / inner * segments + static_cast<std::int64_t>(id);
      members.push_back({element, row * inner + other % inner, position});
    }
    for (int axis = rank - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  }
}

std::vector<std::int64_t> Membership::counts() const {
  std::vector<std::int64_t> counts(element_count(result_shape));
  for (const Member& member : members) ++counts[member.cell];
  return counts;
}

}  // namespace segbin::test
