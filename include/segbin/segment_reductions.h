// The mean, maximum, minimum and softmax of each segment, and their gradients.
//
// `segment_ids` and `axis` are as segbin/reduce.h says, and a `Segments` can stand in for
// `segment_ids` and `num_segments`. For a softmax or a gradient, ids and segments each number below
// 2^31.
#pragma once

#include <cstdint>
#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/reduce.h"
#include "segbin/segments.h"
#include "segbin/tensor.h"

namespace segbin {

struct SegmentMeanOptions {
  /// The value of an empty segment.
  Scalar fill = std::int64_t{0};
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// The result's dtype, any float. By default `out`'s, or else `data`'s, or float64 for integers.
  std::optional<DType> dtype = std::nullopt;
  /// Leave out each NaN, which otherwise propagates.
  bool skip_nan = false;
  /// As `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Adds in float64, as `SegmentSumOptions::precise` does, divides, and rounds once to the result.
SEGBIN_API Tensor segment_mean(const TensorView& data, const TensorView& segment_ids,
                               std::int64_t num_segments, const SegmentMeanOptions& options = {},
                               const Context& context = {});
SEGBIN_API Tensor segment_mean(const TensorView& data, const Segments& segments,
                               const SegmentMeanOptions& options = {}, const Context& context = {});

struct SegmentExtremeOptions {
  /// The value of an empty segment. Integer data must be able to hold it exactly.
  Scalar fill = std::int64_t{0};
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Receives the first row that holds each extreme, or -1 for an empty segment. It is int64, with
  /// the result's shape.
  std::optional<MutableTensorView> index = std::nullopt;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// Leave out each NaN, which otherwise propagates.
  bool skip_nan = false;
};

/// The largest value in each segment and column, or NaN if there is one among them.
SEGBIN_API Tensor segment_max(const TensorView& data, const TensorView& segment_ids,
                              std::int64_t num_segments, const SegmentExtremeOptions& options = {},
                              const Context& context = {});
SEGBIN_API Tensor segment_max(const TensorView& data, const Segments& segments,
                              const SegmentExtremeOptions& options = {},
                              const Context& context = {});

/// As `segment_max`, for the smallest value.
SEGBIN_API Tensor segment_min(const TensorView& data, const TensorView& segment_ids,
                              std::int64_t num_segments, const SegmentExtremeOptions& options = {},
                              const Context& context = {});
SEGBIN_API Tensor segment_min(const TensorView& data, const Segments& segments,
                              const SegmentExtremeOptions& options = {},
                              const Context& context = {});

struct SegmentReduceBackwardOptions {
  Reduce reduce = Reduce::kSum;
  /// What `segment_max` or `segment_min` gave as `index`. Those two need it, and no other takes it.
  std::optional<TensorView> index = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// The shape of `data`. By default `out`'s, or else the least that the ids fit.
  std::optional<Dims> shape = std::nullopt;
};

/// The gradient for `data` of a segment sum, mean, maximum or minimum, from the float gradient
/// `grad` of its result. A dropped row gets zeros.
SEGBIN_API Tensor segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                                          std::int64_t num_segments,
                                          const SegmentReduceBackwardOptions& options = {},
                                          const Context& context = {});
SEGBIN_API Tensor segment_reduce_backward(const TensorView& grad, const Segments& segments,
                                          const SegmentReduceBackwardOptions& options = {},
                                          const Context& context = {});

struct SegmentSoftmaxOptions {
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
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
SEGBIN_API Tensor segment_softmax(const TensorView& data, const Segments& segments,
                                  const SegmentSoftmaxOptions& options = {},
                                  const Context& context = {});

/// The gradient of `segment_softmax` for `data`, from its result `y` and the gradient `grad` of
/// that: `y * (grad - s)`, where `s` is the segment's sum of `grad * y`.
SEGBIN_API Tensor segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                           const TensorView& segment_ids, std::int64_t num_segments,
                                           const SegmentSoftmaxOptions& options = {},
                                           const Context& context = {});
SEGBIN_API Tensor segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                           const Segments& segments,
                                           const SegmentSoftmaxOptions& options = {},
                                           const Context& context = {});

// With a `Segments` these functions can do without scratch memory; see `Context::workspace`.
// `plan_segment_reduce` plans a mean or an extreme with one.

SEGBIN_API Plan plan_segment_mean(const TensorView& data, const TensorView& segment_ids,
                                  std::int64_t num_segments, const SegmentMeanOptions& options = {},
                                  const Context& context = {});
SEGBIN_API Plan plan_segment_max(const TensorView& data, const TensorView& segment_ids,
                                 std::int64_t num_segments,
                                 const SegmentExtremeOptions& options = {},
                                 const Context& context = {});
SEGBIN_API Plan plan_segment_min(const TensorView& data, const TensorView& segment_ids,
                                 std::int64_t num_segments,
                                 const SegmentExtremeOptions& options = {},
                                 const Context& context = {});
SEGBIN_API Plan plan_segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                                             std::int64_t num_segments,
                                             const SegmentReduceBackwardOptions& options = {},
                                             const Context& context = {});
SEGBIN_API Plan plan_segment_softmax(const TensorView& data, const TensorView& segment_ids,
                                     std::int64_t num_segments,
                                     const SegmentSoftmaxOptions& options = {},
                                     const Context& context = {});
SEGBIN_API Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                              const TensorView& segment_ids,
                                              std::int64_t num_segments,
                                              const SegmentSoftmaxOptions& options = {},
                                              const Context& context = {});
SEGBIN_API Plan plan_segment_reduce_backward(const TensorView& grad, const Segments& segments,
                                             const SegmentReduceBackwardOptions& options = {},
                                             const Context& context = {});
SEGBIN_API Plan plan_segment_softmax(const TensorView& data, const Segments& segments,
                                     const SegmentSoftmaxOptions& options = {},
                                     const Context& context = {});
SEGBIN_API Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                              const Segments& segments,
                                              const SegmentSoftmaxOptions& options = {},
                                              const Context& context = {});

}  // namespace segbin
