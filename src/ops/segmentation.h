// How ids and `axis` cut an array into segments. This is the one place where `axis` is applied: the
// back ends get keys and matrices.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/keys.h"
#include "ops/axes.h"
#include "ops/call.h"
#include "ops/sample.h"
#include "segbin/segments.h"

namespace segbin::ops {

/// The arguments that say which segment each element is in.
struct SegmentIds {
  SegmentIds(const TensorView& ids, std::optional<std::int64_t> count, OutOfRange policy)
      : given(ids), num_segments(count), out_of_range(policy) {}
  explicit SegmentIds(const Segments& segments);
  explicit SegmentIds(Sample& points)
      : given(*points.input().view),
        num_segments(points.bins()),
        out_of_range(OutOfRange::kDrop),
        sample(&points) {}

  Input input() const { return sample != nullptr ? sample->input() : Input{"segment_ids", &given}; }
  /// What errors call the array that is reduced.
  std::string_view data_name() const { return sample != nullptr ? "values" : "data"; }
  bool is_offsets() const { return groups && groups->order == nullptr; }

  const TensorView& given;  // The ids, the offsets, or the sample's first values.
  std::optional<std::int64_t> num_segments;
  OutOfRange out_of_range;
  std::optional<core::Groups> groups;
  /// `Segments::num_rows`, kept here because the arrays of `groups` may be on a GPU.
  std::int64_t grouped_rows = 0;
  /// Set if the segments are the bins of a sample.
  Sample* sample = nullptr;
};

/// Orders the axes of the data as [batches, reduced, columns]. The ids vary along the first two and
/// not along the columns, so each batch has keys and slots of its own.
class Segmentation {
 public:
  /// The strides of `data` decide the order of the columns. If `ids` has no number of segments, it
  /// is taken from `result_shape`, or else is the largest id plus one.
  Segmentation(std::string_view op, Input data, const Axes& axis, const SegmentIds& ids,
               const Dims* result_shape, const Context& context,
               Kernels kernels = Kernels::kCpuOnly);
  Segmentation(const Segmentation&) = delete;

  const core::Keys& keys() const { return keys_; }
  std::int64_t width() const { return width_; }

  /// The data's shape, with the reduced axes replaced by one axis of segments, or by the axes of a
  /// grid of bins.
  const Dims& result_shape() const { return result_shape_; }

  /// The order of axes that turns an array of the data's shape into a matrix with a row for each
  /// key.
  const AxisList& rows() const { return data_order_; }

  /// The order of axes that turns an array of the result's shape into a matrix with a row for each
  /// slot.
  const AxisList& slots() const { return result_order_; }

  /// For the functions that number the rows and slots of all batches in 32 bits.
  void require_groupable() const;

  /// Throws for the first id that is out of range.
  [[noreturn]] void report_bad_id() const;

 private:
  /// Checks the shape of the ids. Returns true if each element has its own id, and false if the
  /// other axes share them.
  bool check_ids(Input data, const AxisList& reduced) const;

  std::string_view op_;
  const SegmentIds& ids_;
  const Context& context_;
  bool is_inferred_ = false;
  AxisList data_order_;
  AxisList result_order_;
  Dims result_shape_;
  std::int64_t width_;
  std::optional<TensorView> broadcast_ids_;
  core::Keys keys_{};
};

/// The largest id plus one, for a result that takes `segment_bytes` for each segment.
std::int64_t count_segments(std::string_view op, const TensorView& ids, core::Int128 segment_bytes,
                            const Context& context, Kernels kernels);

}  // namespace segbin::ops
