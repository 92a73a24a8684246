#pragma once

#include <cstdint>
#include <optional>

#include "segbin/axes.h"
#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/segments.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `segment_sum`.
struct SegmentSumOptions {
  /// The result's dtype: that of `data`, or a wider one of the same kind. By default it is that of
  /// `out`, if that is given. Otherwise bool, unsigned and 8-bit or 16-bit integers give int64,
  /// except that uint64 stays uint64.
  std::optional<DType> dtype = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Add to the values in `out`, instead of overwriting them.
  bool accumulate = false;
  /// Add floats in float64. The rows are added in blocks that depend only on the shapes, so the
  /// result still does not depend on the number of threads.
  bool precise = false;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// Leave out each NaN, which otherwise propagates.
  bool skip_nan = false;
  /// Compute the sum without error, and round once; see `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Sums the rows of `data` by segment: `y[s]` is the sum of the `data[j]` with
/// `segment_ids[j] == s`, and `y` has shape `(num_segments, data.shape[1:]...)`.
///
/// `data` is as for `segment_reduce`, and ids are any integer type or bool.
/// Floats are added in index order, in float32 unless the result is float64, and rounded once, so
/// the result depends on neither threads nor instruction set. Integers wrap.
///
///     const std::vector<float> data{1, 2, 4};
///     const std::vector<int> ids{1, 0, 1};
///     segbin::segment_sum(data, ids, 2).to_vector<float>();  // {2, 5}
SEGBIN_API Tensor segment_sum(const TensorView& data, const TensorView& segment_ids,
                              std::int64_t num_segments, const SegmentSumOptions& options = {},
                              const Context& context = {});

/// The `Plan` of `segment_sum`.
SEGBIN_API Plan plan_segment_sum(const TensorView& data, const TensorView& segment_ids,
                                 std::int64_t num_segments, const SegmentSumOptions& options = {},
                                 const Context& context = {});

/// The same, with ids that a `Segments` has grouped. The result is identical, bit for bit.
SEGBIN_API Tensor segment_sum(const TensorView& data, const Segments& segments,
                              const SegmentSumOptions& options = {}, const Context& context = {});

/// The `Plan` of `segment_sum` with a `Segments`.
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
