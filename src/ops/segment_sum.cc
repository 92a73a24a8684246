#include "segbin/segment_sum.h"

#include "core/dtypes.h"
#include "ops/segmented.h"

namespace segbin {
namespace {

using ops::fail;

constexpr std::string_view kOp = "segment_sum";

DType result_dtype(DType data, const SegmentSumOptions& options) {
  const DType dtype = options.dtype.value_or(options.out ? options.out->dtype() : data);
  const bool is_same_kind = core::is_float(data) ? core::is_float(dtype) : dtype == DType::kInt64;
  if (dtype != data && !(is_same_kind && size_of(dtype) > size_of(data))) {
    fail(ErrorCode::kInvalidDType, kOp, options.dtype ? "dtype" : "out", " must be data's ", data,
         " or a wider dtype of the same kind, got ", dtype);
  }
  return dtype;
}

ops::Call check(const TensorView& data, const core::Segmentation& segments,
                const SegmentSumOptions& options, const Context& context) {
  const ops::Input data_input{"data", &data};
  ops::require_floats_or_wide_integers(kOp, data_input);
  ops::require_ids_for_rows(kOp, data_input, segments);
  return {kOp,
          {data_input, {"segment_ids", &segments.ids}},
          {result_dtype(data.dtype(), options), ops::with_rows(data.shape(), segments.count),
           options.out, options.accumulate},
          context,
          ops::Kernels::kCpuAndCuda};
}

auto problem_maker(const TensorView& data, const core::Segmentation& segments,
                   const SegmentSumOptions& options) {
  return [&](const MutableTensorView& result) {
    return core::SegmentSumProblem{kOp,
                                   data,
                                   segments.ids,
                                   result,
                                   options.accumulate,
                                   options.precise,
                                   segments.out_of_range,
                                   segments.groups};
  };
}

Plan plan(const TensorView& data, const core::Segmentation& segments,
          const SegmentSumOptions& options, const Context& context) {
  return check(data, segments, options, context).plan(problem_maker(data, segments, options));
}

Tensor run(const TensorView& data, const core::Segmentation& segments,
           const SegmentSumOptions& options, const Context& context) {
  return check(data, segments, options, context).run(problem_maker(data, segments, options), [&] {
    ops::report_bad_segment_id(kOp, segments, context);
  });
}

}  // namespace

Plan plan_segment_sum(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentSumOptions& options,
                      const Context& context) {
  return plan(data, {segment_ids, num_segments, options.out_of_range}, options, context);
}

Plan plan_segment_sum(const TensorView& data, const Segments& segments,
                      const SegmentSumOptions& options, const Context& context) {
  return plan(data, ops::segmentation_of(segments), options, context);
}

Tensor segment_sum(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentSumOptions& options, const Context& context) {
  return run(data, {segment_ids, num_segments, options.out_of_range}, options, context);
}

Tensor segment_sum(const TensorView& data, const Segments& segments,
                   const SegmentSumOptions& options, const Context& context) {
  return run(data, ops::segmentation_of(segments), options, context);
}

}  // namespace segbin
