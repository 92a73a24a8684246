#include "ops/extremes.h"
#include "ops/segmentation.h"
#include "segbin/segment_reductions.h"

namespace segbin {
namespace {

using ops::fail;
using ops::kPlan;
using ops::kRun;
using ops::SegmentIds;

constexpr std::string_view kOp = "segment_reduce_backward";

/// The least shape of data that the ids fit, and whose reduction has the shape of `grad`.
Dims infer_data_shape(const TensorView& grad, const SegmentIds& ids, const Axes& axis) {
  const Dims ids_shape = ids.is_offsets() ? Dims{ids.grouped_rows} : ids.given.shape();
  const std::optional<Dims>& listed = axis.listed();
  if (!listed) return ids_shape;
  const int rank = grad.rank() - 1 + listed->size();
  if (rank > kMaxRank || (ids_shape.size() != listed->size() && ids_shape.size() != rank)) {
    fail(ErrorCode::kInvalidShape, {kOp, "segment_ids"}, "must have rank ", listed->size(),
         rank != listed->size() ? " or " + std::to_string(rank) : "", ", got shape ", ids_shape);
  }
  const ops::AxisSet reduced(kOp, "data", rank, axis);
  Dims shape;
  int seen = 0;  // Of the reduced axes.
  for (int i = 0; i < rank; ++i) {
    if (reduced.contains(i)) {
      shape.push_back(ids_shape[ids_shape.size() == rank ? i : seen]);
      ++seen;
    } else {
      // The axis of segments stands for all the reduced ones, or comes first if there are none.
      const bool is_after_segments = seen > 0 || listed->empty();
      shape.push_back(grad.shape()[i - seen + (is_after_segments ? 1 : 0)]);
    }
  }
  return shape;
}

template <typename Finish>
auto backward(const TensorView& grad, const SegmentIds& ids,
              const SegmentReduceBackwardOptions& options, const Context& context,
              const Finish& finish) {
  const ops::Input grad_input{"grad", &grad};
  const TensorView* const index = ops::optional_view(options.index);
  ops::require_floats(kOp, grad_input);
  ops::require_rank_at_least(kOp, grad_input, 1);
  ops::require_index_input(kOp, options.reduce, index, grad_input);
  const Dims shape = options.shape ? *options.shape
                     : options.out ? options.out->shape()
                                   : infer_data_shape(grad, ids, options.axis);
  for (const std::int64_t size : shape) ops::require_not_negative(kOp, "shape", size);
  const ops::Call call(kOp, {grad_input, ids.input(), {"index", index}},
                       {grad.dtype(), shape, options.out}, context, ops::Kernels::kCpuAndCuda);
  const std::string_view shape_owner = options.out ? "out" : "data";
  const ops::Segmentation segments(kOp, {shape_owner, &call.layout()}, options.axis, ids, nullptr,
                                   context, ops::Kernels::kCpuAndCuda);
  segments.require_groupable();
  if (grad.shape() != segments.result_shape()) {
    fail(ErrorCode::kInvalidShape, {kOp, "grad"}, "must have shape ", segments.result_shape(),
         ", a row for each segment of ", shape_owner, " with shape ", shape, ", got ",
         grad.shape());
  }
  ops::Permuted permuted[3];
  const auto make_problem = [&](const MutableTensorView& result) {
    return reducers::ReduceBackwardProblem{kOp,
                                           *permuted[0].of(&grad, segments.slots()),
                                           permuted[1].of(index, segments.slots()),
                                           segments.keys(),
                                           segments.width(),
                                           options.reduce == Reduce::kMean,
                                           *permuted[2].of(&result, segments.rows())};
  };
  return finish(call, make_problem, [&] { segments.report_bad_id(); });
}

}  // namespace

Plan plan_segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                                  std::int64_t num_segments,
                                  const SegmentReduceBackwardOptions& options,
                                  const Context& context) {
  return backward(grad, {segment_ids, num_segments, options.out_of_range}, options, context, kPlan);
}

Plan plan_segment_reduce_backward(const TensorView& grad, const Segments& segments,
                                  const SegmentReduceBackwardOptions& options,
                                  const Context& context) {
  return backward(grad, SegmentIds(segments), options, context, kPlan);
}

Tensor segment_reduce_backward(const TensorView& grad, const TensorView& segment_ids,
                               std::int64_t num_segments,
                               const SegmentReduceBackwardOptions& options,
                               const Context& context) {
  return backward(grad, {segment_ids, num_segments, options.out_of_range}, options, context, kRun);
}

Tensor segment_reduce_backward(const TensorView& grad, const Segments& segments,
                               const SegmentReduceBackwardOptions& options,
                               const Context& context) {
  return backward(grad, SegmentIds(segments), options, context, kRun);
}

}  // namespace segbin
