#include "ops/segmentation.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <span>
#include <utility>

#include "ops/bad_id.h"
#include "ops/groupings.h"

namespace segbin::ops {
namespace {

bool broadcasts(const Dims& from, const Dims& to) {
  return std::ranges::equal(from, to,
                            [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

/// Orders `axes` so that the nearest neighbours in memory come last, keeping the order of equals.
void sort_by_stride(AxisList& axes, const Dims& strides) {
  std::sort(axes.begin(), axes.end(), [&](int a, int b) {
    return std::pair(std::abs(strides[b]), a) < std::pair(std::abs(strides[a]), b);
  });
}

}  // namespace

SegmentIds::SegmentIds(const Segments& segments)
    : given(segments.arrays().segment_ids ? segments.segment_ids() : segments.arrays().offsets),
      num_segments(segments.num_segments()),
      out_of_range(OutOfRange::kDrop),
      groups(groups_of(segments.arrays().offsets, optional_view(segments.arrays().order))),
      grouped_rows(segments.num_rows()) {}

std::int64_t count_segments(std::string_view op, const TensorView& ids, core::Int128 segment_bytes,
                            const Context& context, Kernels kernels) {
  const Device device = require_readable(op, {{"segment_ids", &ids}}, context, kernels);
  const core::Int128 largest = largest_id(op, ids, nullptr, context);
  if (largest >= std::numeric_limits<std::int64_t>::max() ||
      !could_fit(op, (largest + 1) * segment_bytes, device)) {
    fail(ErrorCode::kOutOfMemory, {op, "segment_ids"}, "holds the value ", largest,
         ", and a segment for each value up to it does not fit in memory; pass num_segments");
  }
  return static_cast<std::int64_t>(largest + 1);
}

bool Segmentation::check_ids(Input data, const AxisList& reduced) const {
  const Dims& shape = data.view->shape();
  if (ids_.is_offsets()) {
    const std::int64_t end = ids_.grouped_rows;
    if (end <= reduced.product(shape)) return false;
    fail(ErrorCode::kInvalidShape, {op_, data.name}, "must have at least ", end,
         " rows, as the last offset says, got shape ", shape);
  }
  if (ids_.sample == nullptr) require_ids(op_, ids_.input());
  if (std::ranges::equal(ids_.given.shape(), reduced, {}, {},
                         [&](int axis) { return shape[axis]; }))
    return false;
  // A `Segments` cannot have an id for each element.
  if (!ids_.groups && broadcasts(ids_.given.shape(), shape)) return true;
  fail(ErrorCode::kInvalidShape, {op_, ids_.input().name}, "must have shape ", reduced.pick(shape),
       ids_.sample != nullptr ? ", one point" : ", one id", " for each row of ", data.name,
       shape.size() > 1 && !ids_.groups ? ", or a shape of rank " + std::to_string(shape.size()) +
                                              " that broadcasts to " + to_string(shape)
                                        : "",
       ", got ", ids_.given.shape());
}

Segmentation::Segmentation(std::string_view op, Input data, const Axes& axis, const SegmentIds& ids,
                           const Dims* result_shape, const Context& context, Kernels kernels)
    : op_(op), ids_(ids), context_(context) {
  const Dims& shape = data.view->shape();
  const AxisSet reduced(op, data.name, shape.size(), axis);
  const AxisList reduced_axes = reduced.axes();
  const bool is_per_element = check_ids(data, reduced_axes);

  AxisList batches;
  AxisList columns;
  for (const int other : reduced.others()) {
    (is_per_element && ids.given.shape()[other] != 1 ? batches : columns).push_back(other);
  }
  sort_by_stride(columns, data.view->byte_strides());
  width_ = columns.product(shape);
  keys_ = {.ids = ids.is_offsets() ? nullptr : &ids.given,
           .batches = batches.product(shape),
           .length = reduced_axes.product(shape),
           .bins = 0,
           .out_of_range = ids.out_of_range,
           .groups = ids.groups};
  data_order_ = batches;
  data_order_.append(reduced_axes);
  const auto as_rows = [&](const TensorView& given) -> TensorView {
    if (!is_per_element) return given;
    Dims strides = given.byte_strides();
    for (int i = 0; i < shape.size(); ++i) strides[i] *= given.shape()[i] == 1 ? 0 : 1;
    return restrided(given, data_order_.pick(shape), data_order_.pick(strides));
  };
  if (ids.sample != nullptr) {
    ids.sample->attach(keys_, as_rows);
  } else if (is_per_element) {
    keys_.ids = &broadcast_ids_.emplace(as_rows(ids.given));
  }
  data_order_.append(columns);

  const int segment_axis = reduced.size() == 0 ? 0 : *reduced_axes.begin();
  if (ids.num_segments) {
    keys_.bins = *ids.num_segments;
    require_not_negative(op, "num_segments", keys_.bins);
  } else if (result_shape != nullptr && result_shape->size() > segment_axis) {
    keys_.bins = (*result_shape)[segment_axis];
  } else {
    is_inferred_ = true;
    keys_.bins = count_segments(op, ids.given,
                                keys_.batches * width_ * core::Int128{size_of(data.view->dtype())},
                                context, kernels);
  }

  const auto segment_axes = ids.sample != nullptr
                                ? std::span(ids.sample->grid().begin(), ids.sample->grid().end())
                                : std::span<const std::int64_t>(&keys_.bins, 1);
  int place_in_result[kMaxRank];
  for (int i = 0; i <= shape.size(); ++i) {
    if (i == segment_axis) {
      for (const std::int64_t size : segment_axes) append_axis(op, result_shape_, size);
    }
    if (i == shape.size() || reduced.contains(i)) continue;
    place_in_result[i] = result_shape_.size();
    append_axis(op, result_shape_, shape[i]);
  }
  for (const int batch : batches) result_order_.push_back(place_in_result[batch]);
  for (int i = 0; i < std::ssize(segment_axes); ++i) result_order_.push_back(segment_axis + i);
  for (const int column : columns) result_order_.push_back(place_in_result[column]);
}

void Segmentation::require_groupable() const {
  ops::require_groupable(op_, "num_segments", keys_.bins);
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  if (keys_.rows() <= kMost && core::Int128{keys_.batches} * keys_.bins <= kMost) return;
  fail(ErrorCode::kInvalidValue, {op_, "segment_ids"}, "must number below 2^31, as must the ",
       "segments of all their batches, got ", keys_.rows(), " ids in ", keys_.batches, " batches");
}

void Segmentation::report_bad_id() const {
  ops::report_bad_id(op_, {ids_.input()}, {keys_.bins, is_inferred_}, context_);
}

}  // namespace segbin::ops
