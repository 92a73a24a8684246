#include "segbin/segment_reductions.h"

#include <cmath>
#include <string>
#include <type_traits>

#include "core/convert.h"
#include "core/dtypes.h"
#include "core/float_mode.h"
#include "ops/segmented.h"

namespace segbin {
namespace {

using core::Segmentation;
using ops::fail;
using ops::Input;

// Each function below checks its arguments and ends with `finish(op, segments, call,
// make_problem)`, where `finish` is one of these two.

constexpr auto kPlan = [](std::string_view /*op*/, const Segmentation& /*segments*/,
                          const ops::Call& call,
                          const auto& make_problem) { return call.plan(make_problem); };

constexpr auto kRun = [](std::string_view op, const Segmentation& segments, const ops::Call& call,
                         const auto& make_problem) {
  return call.run(make_problem, [&] { ops::report_bad_segment_id(op, segments, call.context()); });
};

/// Rounds once to a float dtype. An integer dtype must hold the value as it is.
Scalar fill_for(std::string_view op, DType dtype, Scalar fill) {
  const core::StandardFloatMode mode;
  const double real = std::visit([](auto value) { return static_cast<double>(value); }, fill);
  if (core::is_float(dtype)) {
    alignas(double) std::byte narrow[sizeof(double)];
    double rounded = 0;
    core::convert(DType::kFloat64, &real, dtype, narrow, 1);
    core::convert(dtype, narrow, DType::kFloat64, &rounded, 1);
    return rounded;
  }
  const auto* const whole = std::get_if<std::int64_t>(&fill);
  if (whole != nullptr && dtype == DType::kInt64) return fill;
  const double limit = dtype == DType::kInt64 ? 0x1p63 : 0x1p31;
  if (real == std::trunc(real) && real >= -limit && real < limit) {
    return static_cast<std::int64_t>(real);
  }
  fail(ErrorCode::kInvalidValue, op, "fill must be a whole number that ", dtype, " can hold, got ",
       whole != nullptr ? std::to_string(*whole) : std::to_string(real));
}

template <typename Finish>
auto reduce(Reduce reduce, const TensorView& data, const Segmentation& segments,
            const SegmentExtremeOptions& options, const Context& context, const Finish& finish) {
  const std::string_view op = reduce == Reduce::kMean  ? "segment_mean"
                              : reduce == Reduce::kMax ? "segment_max"
                                                       : "segment_min";
  const std::initializer_list<Input> inputs{{"data", &data}, {"segment_ids", &segments.ids}};
  const Input data_input = *inputs.begin();
  if (reduce == Reduce::kMean) ops::require_floats(op, data_input);
  ops::require_floats_or_wide_integers(op, data_input);
  ops::require_ids_for_rows(op, data_input, segments);
  const Scalar fill = fill_for(op, data.dtype(), options.fill);
  const ops::Call call(op, inputs,
                       {data.dtype(), ops::with_rows(data.shape(), segments.count), options.out},
                       context);
  ops::require_groupable(op, segments);
  ops::require_index_result(op, reduce, options.index, call, inputs, context);
  const MutableTensorView* const index = options.index ? &*options.index : nullptr;
  if (std::is_same_v<const Finish, decltype(kRun)>) ops::require_data(op, {"index", index});
  return finish(op, segments, call, [&](const MutableTensorView& result) {
    return core::SegmentReduceProblem{op, data, segments, result, reduce, fill, index};
  });
}

template <typename Finish>
auto mean(const TensorView& data, const Segmentation& segments, const SegmentMeanOptions& options,
          const Context& context, const Finish& finish) {
  return reduce(Reduce::kMean, data, segments, {.fill = options.fill, .out = options.out}, context,
                finish);
}

template <typename Finish>
auto reduce_backward(const TensorView& grad, const Segmentation& segments,
                     const SegmentReduceBackwardOptions& options, const Context& context,
                     const Finish& finish) {
  constexpr std::string_view kOp = "segment_reduce_backward";
  const Input grad_input{"grad", &grad};
  const TensorView* const index = ops::optional_view(options.index);
  ops::require_floats(kOp, grad_input);
  ops::require_groupable(kOp, segments);
  ops::require_rows(kOp, grad_input, segments.count, "segment");
  ops::require_index_input(kOp, options.reduce, index, grad_input);
  const ops::Call call(
      kOp, {grad_input, {"segment_ids", &segments.ids}, {"index", index}},
      {grad.dtype(), ops::with_rows(grad.shape(), segments.ids.size()), options.out}, context);
  return finish(kOp, segments, call, [&](const MutableTensorView& result) {
    return core::SegmentReduceBackwardProblem{kOp, grad, segments, result, options.reduce, index};
  });
}

/// With `grad` it is the backward pass, and `data` is the result of the forward one.
template <typename Finish>
auto softmax(const TensorView* grad, const TensorView& data, const Segmentation& segments,
             const SegmentSoftmaxOptions& options, const Context& context, const Finish& finish) {
  const std::string_view op = grad != nullptr ? "segment_softmax_backward" : "segment_softmax";
  const Input data_input{grad != nullptr ? "y" : "data", &data};
  const Input grad_input{"grad", grad};
  ops::require_floats(op, data_input);
  ops::require_dtype(op, grad_input, {data.dtype()});
  ops::require_same_shape(op, grad_input, data_input);
  ops::require_ids_for_rows(op, data_input, segments);
  ops::require_groupable(op, segments);
  const ops::Call call(op, {grad_input, data_input, {"segment_ids", &segments.ids}},
                       {data.dtype(), data.shape(), options.out}, context);
  return finish(op, segments, call, [&](const MutableTensorView& result) {
    return core::SegmentSoftmaxProblem{op, data, grad, segments, result};
  });
}

}  // namespace

Plan plan_segment_mean(const TensorView& data, const TensorView& segment_ids,
                       std::int64_t num_segments, const SegmentMeanOptions& options,
                       const Context& context) {
  return mean(data, {segment_ids, num_segments, options.out_of_range}, options, context, kPlan);
}

Tensor segment_mean(const TensorView& data, const TensorView& segment_ids,
                    std::int64_t num_segments, const SegmentMeanOptions& options,
                    const Context& context) {
  return mean(data, {segment_ids, num_segments, options.out_of_range}, options, context, kRun);
}

Tensor segment_mean(const TensorView& data, const Segments& segments,
                    const SegmentMeanOptions& options, const Context& context) {
  return mean(data, ops::segmentation_of(segments), options, context, kRun);
}

Plan plan_segment_max(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentExtremeOptions& options,
                      const Context& context) {
  return reduce(Reduce::kMax, data, {segment_ids, num_segments, options.out_of_range}, options,
                context, kPlan);
}

Tensor segment_max(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return reduce(Reduce::kMax, data, {segment_ids, num_segments, options.out_of_range}, options,
                context, kRun);
}

Tensor segment_max(const TensorView& data, const Segments& segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return reduce(Reduce::kMax, data, ops::segmentation_of(segments), options, context, kRun);
}

Plan plan_segment_min(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentExtremeOptions& options,
                      const Context& context) {
  return reduce(Reduce::kMin, data, {segment_ids, num_segments, options.out_of_range}, options,
                context, kPlan);
}

Tensor segment_min(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return reduce(Reduce::kMin, data, {segment_ids, num_segments, options.out_of_range}, options,
                context, kRun);
}

Tensor segment_min(const TensorView& data, const Segments& segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return reduce(Reduce::kMin, data, ops::segmentation_of(segments), options, context, kRun);
}

Plan plan_segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                                  std::int64_t num_segments,
                                  const SegmentReduceBackwardOptions& options,
                                  const Context& context) {
  return reduce_backward(grad, {segment_ids, num_segments, options.out_of_range}, options, context,
                         kPlan);
}

Tensor segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                               std::int64_t num_segments,
                               const SegmentReduceBackwardOptions& options,
                               const Context& context) {
  return reduce_backward(grad, {segment_ids, num_segments, options.out_of_range}, options, context,
                         kRun);
}

Tensor segment_reduce_backward(const TensorView& grad, const Segments& segments,
                               const SegmentReduceBackwardOptions& options,
                               const Context& context) {
  return reduce_backward(grad, ops::segmentation_of(segments), options, context, kRun);
}

Plan plan_segment_softmax(const TensorView& data, const TensorView& segment_ids,
                          std::int64_t num_segments, const SegmentSoftmaxOptions& options,
                          const Context& context) {
  return softmax(nullptr, data, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kPlan);
}

Tensor segment_softmax(const TensorView& data, const TensorView& segment_ids,
                       std::int64_t num_segments, const SegmentSoftmaxOptions& options,
                       const Context& context) {
  return softmax(nullptr, data, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kRun);
}

Tensor segment_softmax(const TensorView& data, const Segments& segments,
                       const SegmentSoftmaxOptions& options, const Context& context) {
  return softmax(nullptr, data, ops::segmentation_of(segments), options, context, kRun);
}

Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                   const TensorView& segment_ids, std::int64_t num_segments,
                                   const SegmentSoftmaxOptions& options, const Context& context) {
  return softmax(&grad, y, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kPlan);
}

Tensor segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                const TensorView& segment_ids, std::int64_t num_segments,
                                const SegmentSoftmaxOptions& options, const Context& context) {
  return softmax(&grad, y, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kRun);
}

Tensor segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                const Segments& segments, const SegmentSoftmaxOptions& options,
                                const Context& context) {
  return softmax(&grad, y, ops::segmentation_of(segments), options, context, kRun);
}

}  // namespace segbin
