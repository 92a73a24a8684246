#include "ops/segmentation.h"
#include "segbin/segment_reductions.h"

namespace segbin {
namespace {

using ops::kPlan;
using ops::kRun;
using ops::SegmentIds;

/// With `grad` it is the backward pass, and `data` is the result of the forward one.
template <typename Finish>
auto softmax(const TensorView* grad, const TensorView& data, const SegmentIds& ids,
             const SegmentSoftmaxOptions& options, const Context& context, const Finish& finish) {
  const std::string_view op = grad != nullptr ? "segment_softmax_backward" : "segment_softmax";
  const ops::Input data_input{grad != nullptr ? "y" : "data", &data};
  const ops::Input grad_input{"grad", grad};
  ops::require_floats(op, data_input);
  ops::require_dtype(op, grad_input, {data.dtype()});
  ops::require_same_shape(op, grad_input, data_input);
  const ops::Segmentation segments(op, data_input, options.axis, ids, nullptr, context);
  segments.require_groupable();
  const ops::Call call(op, {grad_input, data_input, ids.input()},
                       {data.dtype(), data.shape(), options.out}, context);
  ops::Permuted permuted[3];
  const auto make_problem = [&](const MutableTensorView& result) {
    return reducers::SoftmaxProblem{op,
                                    *permuted[0].of(&data, segments.rows()),
                                    permuted[1].of(grad, segments.rows()),
                                    segments.keys(),
                                    segments.width(),
                                    *permuted[2].of(&result, segments.rows())};
  };
  return finish(call, make_problem, [&] { segments.report_bad_id(); });
}

}  // namespace

Plan plan_segment_softmax(const TensorView& data, const TensorView& segment_ids,
                          std::int64_t num_segments, const SegmentSoftmaxOptions& options,
                          const Context& context) {
  return softmax(nullptr, data, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kPlan);
}

Plan plan_segment_softmax(const TensorView& data, const Segments& segments,
                          const SegmentSoftmaxOptions& options, const Context& context) {
  return softmax(nullptr, data, SegmentIds(segments), options, context, kPlan);
}

Tensor segment_softmax(const TensorView& data, const TensorView& segment_ids,
                       std::int64_t num_segments, const SegmentSoftmaxOptions& options,
                       const Context& context) {
  return softmax(nullptr, data, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kRun);
}

Tensor segment_softmax(const TensorView& data, const Segments& segments,
                       const SegmentSoftmaxOptions& options, const Context& context) {
  return softmax(nullptr, data, SegmentIds(segments), options, context, kRun);
}

Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                   const TensorView& segment_ids, std::int64_t num_segments,
                                   const SegmentSoftmaxOptions& options, const Context& context) {
  return softmax(&grad, y, {segment_ids, num_segments, options.out_of_range}, options, context,
                 kPlan);
}

Plan plan_segment_softmax_backward(const TensorView& grad, const TensorView& y,
                                   const Segments& segments, const SegmentSoftmaxOptions& options,
                                   const Context& context) {
  return softmax(&grad, y, SegmentIds(segments), options, context, kPlan);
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
  return softmax(&grad, y, SegmentIds(segments), options, context, kRun);
}

}  // namespace segbin
