#include "ops/segmentation.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/shape.h"
#include "ops/bad_id.h"
#include "ops/groupings.h"

namespace segbin::ops {
namespace {

std::int64_t size_of_shape(const Dims& shape) { return core::product(shape, 0, shape.size()); }

bool broadcasts(const Dims& from, const Dims& to) {
  return std::ranges::equal(from, to,
                            [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

void append(Dims& to, const Dims& more) {
  for (const std::int64_t value : more) to.push_back(value);
}

/// Orders `axes` so that the nearest neighbours in memory come last, keeping the order of equals.
void sort_by_stride(Dims& axes, const Dims& strides) {
  const auto stride = [&](int i) { return std::abs(strides[static_cast<int>(axes[i])]); };
  for (int i = 1; i < axes.size(); ++i) {
    for (int j = i; j > 0 && stride(j - 1) < stride(j); --j) std::swap(axes[j - 1], axes[j]);
  }
}

}  // namespace

SegmentIds::SegmentIds(const Segments& segments)
    : given(segments.arrays().segment_ids ? segments.segment_ids() : segments.arrays().offsets),
      num_segments(segments.num_segments()),
      out_of_range(OutOfRange::kDrop),
      groups(groups_of(segments.arrays().offsets, optional_view(segments.arrays().order))) {}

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

bool Segmentation::check_ids(Input data, const Dims& reduced_shape) const {
  const Dims& shape = data.view->shape();
  if (ids_.groups && ids_.is_offsets()) {
    const std::int64_t end = ids_.groups->entries().end();
    if (end <= size_of_shape(reduced_shape)) return false;
    fail(ErrorCode::kInvalidShape, {op_, data.name}, "must have at least ", end,
         " rows, as the last offset says, got shape ", shape);
  }
  require_ids(op_, ids_.input());
  if (ids_.given.shape() == reduced_shape) return false;
  if (broadcasts(ids_.given.shape(), shape)) return true;
  fail(ErrorCode::kInvalidShape, {op_, "segment_ids"}, "must have shape ", reduced_shape,
       ", one id for each row of ", data.name,
       shape.size() > 1 ? ", or a shape of rank " + std::to_string(shape.size()) +
                              " that broadcasts to " + to_string(shape)
                        : "",
       ", got ", ids_.given.shape());
}

Segmentation::Segmentation(std::string_view op, Input data, const Axes& axis, const SegmentIds& ids,
                           const Dims* result_shape, const Context& context, Kernels kernels)
    : op_(op), ids_(ids), context_(context) {
  const Dims& shape = data.view->shape();
  const AxisSet reduced(op, data.name, shape.size(), axis);
  const Dims reduced_axes = reduced.axes();
  const Dims reduced_shape = pick(shape, reduced_axes);
  const bool is_per_element = check_ids(data, reduced_shape);

  Dims columns;
  for (const std::int64_t other : reduced.others()) {
    const bool varies = is_per_element && ids.given.shape()[static_cast<int>(other)] != 1;
    (varies ? data_order_ : columns).push_back(other);
  }
  sort_by_stride(columns, data.view->byte_strides());
  const int batch_rank = data_order_.size();
  width_ = size_of_shape(pick(shape, columns));
  keys_ = {.ids = ids.is_offsets() ? nullptr : &ids.given,
           .batches = size_of_shape(pick(shape, data_order_)),
           .length = size_of_shape(reduced_shape),
           .bins = 0,
           .out_of_range = ids.out_of_range,
           .groups = is_per_element ? std::nullopt : ids.groups};
  append(data_order_, reduced_axes);
  if (is_per_element) {
    Dims strides = ids.given.byte_strides();
    for (int i = 0; i < shape.size(); ++i) strides[i] *= ids.given.shape()[i] == 1 ? 0 : 1;
    keys_.ids = &broadcast_ids_.emplace(
        restrided(ids.given, pick(shape, data_order_), pick(strides, data_order_)));
  }
  append(data_order_, columns);

  const int segment_axis = reduced_axes.empty() ? 0 : static_cast<int>(reduced_axes[0]);
  if (ids.num_segments) {
    keys_.bins = *ids.num_segments;
    require_not_negative(op, "num_segments", keys_.bins);
  } else if (result_shape != nullptr && result_shape->size() > segment_axis) {
    keys_.bins = (*result_shape)[segment_axis];
  } else {
    is_inferred_ = true;
    keys_.bins = count_segments(op, ids.given, keys_.batches * width_, context, kernels);
  }

  Dims place_in_result = shape;
  for (int i = 0; i <= shape.size(); ++i) {
    if (i == segment_axis) append_axis(op, result_shape_, keys_.bins);
    if (i == shape.size() || reduced.contains(i)) continue;
    place_in_result[i] = result_shape_.size();
    append_axis(op, result_shape_, shape[i]);
  }
  result_order_ = pick(place_in_result, std::span(data_order_.begin(), batch_rank));
  result_order_.push_back(segment_axis);
  append(result_order_, pick(place_in_result, columns));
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
