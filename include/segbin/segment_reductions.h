// The mean, maximum, minimum and softmax of each segment, and their gradients.
//
// segbin/reduce.h describes `segment_ids` and `axis`. A softmax or a gradient takes fewer than 2^31
// ids, and fewer than 2^31 segments.
//
// A `Segments` can replace `segment_ids` and `num_segments`. Scratch memory is then optional; see
// `Context::workspace`. To plan a mean, a maximum or a minimum with a `Segments`, use
// `plan_segment_reduce`.
#pragma once

#include <cstdint>
#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/reduce.h"
#include "segbin/segments.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `segment_mean`.
struct SegmentMeanOptions {
  /// The value of an empty segment.
  Scalar fill = std::int64_t{0};
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// The result's dtype, any float. By default `out`'s, or else `data`'s, or float64 for integers.
  std::optional<DType> dtype = std::nullopt;
  /// Leave out each NaN, which otherwise propagates.
  bool skip_nan = false;
  /// Compute the sum without error; see `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// The mean of each segment. It adds in float64, as `SegmentSumOptions::precise` does, divides by
/// the count, and then rounds to the result's dtype.
SEGBIN_API Tensor segment_mean(const TensorView& data, const TensorView& segment_ids,
                               std::int64_t num_segments, const SegmentMeanOptions& options = {},
                               const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_mean(const TensorView& data, const Segments& segments,
                               const SegmentMeanOptions& options = {}, const Context& context = {});

/// The optional arguments of `segment_max` and `segment_min`.
struct SegmentExtremeOptions {
  /// The value of an empty segment. Integer data must be able to hold it exactly.
  Scalar fill = std::int64_t{0};
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Receives the first row that holds each extreme, or -1 for an empty segment. It is int64, with
  /// the result's shape.
  std::optional<MutableTensorView> index = std::nullopt;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// Leave out each NaN, which otherwise propagates.
  bool skip_nan = false;
};

/// The largest value in each segment and column, or NaN if any of those values is NaN.
SEGBIN_API Tensor segment_max(const TensorView& data, const TensorView& segment_ids,
                              std::int64_t num_segments, const SegmentExtremeOptions& options = {},
                              const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_max(const TensorView& data, const Segments& segments,
                              const SegmentExtremeOptions& options = {},
                              const Context& context = {});

/// As `segment_max`, for the smallest value.
SEGBIN_API Tensor segment_min(const TensorView& data, const TensorView& segment_ids,
                              std::int64_t num_segments, const SegmentExtremeOptions& options = {},
                              const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_min(const TensorView& data, const Segments& segments,
                              const SegmentExtremeOptions& options = {},
                              const Context& context = {});

/// The optional arguments of `segment_reduce_backward`.
struct SegmentReduceBackwardOptions {
  /// The reduction of the forward call: `kSum`, `kMean`, `kMax` or `kMin`.
  Reduce reduce = Reduce::kSum;
  /// The `index` that `segment_max` or `segment_min` wrote. It is required for `kMax` and `kMin`,
  /// and refused otherwise.
  std::optional<TensorView> index = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// The shape of `data` in the forward call, and so of the result. By default it is that of `out`,
  /// or else the smallest shape that matches the ids and `grad`.
  std::optional<Dims> shape = std::nullopt;
};

/// The gradient of a segment sum, mean, maximum or minimum with respect to `data`, given the float
/// gradient `grad` of its result. A row whose id was dropped gets zeros.
SEGBIN_API Tensor segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                                          std::int64_t num_segments,
                                          const SegmentReduceBackwardOptions& options = {},
                                          const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_reduce_backward(const TensorView& grad, const Segments& segments,
                                          const SegmentReduceBackwardOptions& options = {},
                                          const Context& context = {});

/// The optional arguments of `segment_softmax` and `segment_softmax_backward`.
struct SegmentSoftmaxOptions {
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
};

/// The softmax of float data over the rows of each segment, column by column, in `data`'s shape.
/// A dropped row gives zeros, as does a segment of nothing but `-inf`.
SEGBIN_API Tensor segment_softmax(const TensorView& data, const TensorView& segment_ids,
                                  std::int64_t num_segments,
                                  const SegmentSoftmaxOptions& options = {},
                                  const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_softmax(const TensorView& data, const Segments& segments,
                                  const SegmentSoftmaxOptions& options = {},
                                  const Context& context = {});

/// The gradient of `segment_softmax` with respect to `data`. `y` is the result of the forward call,
/// and `grad` is its gradient. The result is `y * (grad - s)`, where `s` is the segment's sum of
/// `grad * y`.
SEGBIN_API Tensor segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                           const TensorView& segment_ids, std::int64_t num_segments,
                                           const SegmentSoftmaxOptions& options = {},
                                           const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                           const Segments& segments,
                                           const SegmentSoftmaxOptions& options = {},
                                           const Context& context = {});

/// The `Plan` of `segment_mean`.
SEGBIN_API Plan plan_segment_mean(const TensorView& data, const TensorView& segment_ids,
                                  std::int64_t num_segments, const SegmentMeanOptions& options = {},
                                  const Context& context = {});
/// The `Plan` of `segment_max`. It leaves room for an `index`, whether or not one is given.
SEGBIN_API Plan plan_segment_max(const TensorView& data, const TensorView& segment_ids,
                                 std::int64_t num_segments,
                                 const SegmentExtremeOptions& options = {},
                                 const Context& context = {});
/// The `Plan` of `segment_min`. It leaves room for an `index`, whether or not one is given.
SEGBIN_API Plan plan_segment_min(const TensorView& data, const TensorView& segment_ids,
                                 std::int64_t num_segments,
                                 const SegmentExtremeOptions& options = {},
                                 const Context& context = {});
/// The `Plan` of `segment_reduce_backward`.
SEGBIN_API Plan plan_segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                                             std::int64_t num_segments,
                                             const SegmentReduceBackwardOptions& options = {},
                                             const Context& context = {});
/// The `Plan` of `segment_softmax`.
SEGBIN_API Plan plan_segment_softmax(const TensorView& data, const TensorView& segment_ids,
                                     std::int64_t num_segments,
                                     const SegmentSoftmaxOptions& options = {},
                                     const Context& context = {});
/// The `Plan` of `segment_softmax_backward`.
SEGBIN_API Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                              const TensorView& segment_ids,
                                              std::int64_t num_segments,
                                              const SegmentSoftmaxOptions& options = {},
                                              const Context& context = {});
/// The `Plan` of `segment_reduce_backward` with a `Segments`.
SEGBIN_API Plan plan_segment_reduce_backward(const TensorView& grad, const Segments& segments,
                                             const SegmentReduceBackwardOptions& options = {},
                                             const Context& context = {});
/// The `Plan` of `segment_softmax` with a `Segments`.
SEGBIN_API Plan plan_segment_softmax(const TensorView& data, const Segments& segments,
                                     const SegmentSoftmaxOptions& options = {},
                                     const Context& context = {});
/// The `Plan` of `segment_softmax_backward` with a `Segments`.
SEGBIN_API Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                              const Segments& segments,
                                              const SegmentSoftmaxOptions& options = {},
                                              const Context& context = {});

}  // namespace segbin
