#pragma once

#include <cstdint>
#include <optional>

#include "segbin/axes.h"
#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/segments.h"
#include "segbin/tensor.h"

namespace segbin {

struct SegmentSumOptions {
  /// The result's dtype: `data`'s, or a wider one of the same kind. Follows `out` if that is given.
  /// Bool and narrow or unsigned integers give int64, but uint64 stays.
  std::optional<DType> dtype = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`.
  bool accumulate = false;
  /// Add floats in float64, over blocks of rows that the shapes alone fix.
  bool precise = false;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// Leave out each NaN, which otherwise propagates.
  bool skip_nan = false;
  /// As `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Sums the rows of `data` by segment: `y[s]` is the sum of the `data[j]` with
/// `segment_ids[j] == s`, and `y` has shape `(num_segments, data.shape[1:]...)`.
///
/// `data` is as for `segment_reduce`, and ids are any integer type or bool.
/// Floats are added in index order, in float32 unless the result is float64, and rounded once, so
/// the bits depend on neither threads nor instruction set. Integers wrap.
///
///     const std::vector<float> data{1, 2, 4};
///     const std::vector<int> ids{1, 0, 1};
///     segbin::segment_sum(data, ids, 2).to_vector<float>();  // {2, 5}
SEGBIN_API Tensor segment_sum(const TensorView& data, const TensorView& segment_ids,
                              std::int64_t num_segments, const SegmentSumOptions& options = {},
                              const Context& context = {});

SEGBIN_API Plan plan_segment_sum(const TensorView& data, const TensorView& segment_ids,
                                 std::int64_t num_segments, const SegmentSumOptions& options = {},
                                 const Context& context = {});

/// With ids that have been checked and grouped already. The bits are the same.
SEGBIN_API Tensor segment_sum(const TensorView& data, const Segments& segments,
                              const SegmentSumOptions& options = {}, const Context& context = {});

SEGBIN_API Plan plan_segment_sum(const TensorView& data, const Segments& segments,
                                 const SegmentSumOptions& options = {},
                                 const Context& context = {});

/// `segment_sum` under the name that CANN and TensorFlow give it.
inline Tensor unsorted_segment_sum(const TensorView& data, const TensorView& segment_ids,
                                   std::int64_t num_segments, const SegmentSumOptions& options = {},
                                   const Context& context = {}) {
  return segment_sum(data, segment_ids, num_segments, options, context);
}

}  // namespace segbin
