#include "segbin/segment_sum.h"

#include "core/dtypes.h"
#include "ops/bad_id.h"
#include "ops/call.h"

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

ops::Call check(const TensorView& data, const TensorView& ids, std::int64_t num_segments,
                const SegmentSumOptions& options, const Context& context) {
  const ops::Input data_input{"data", &data};
  const ops::Input ids_input{"segment_ids", &ids};
  ops::require_dtype(kOp, data_input,
                     {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64,
                      DType::kInt32, DType::kInt64});
  ops::require_ids(kOp, ids_input);
  ops::require_rank_at_least(kOp, data_input, 1);
  if (ids.rank() != 1 || ids.size() != data.shape()[0]) {
    fail(ErrorCode::kInvalidShape, kOp, "segment_ids must have shape ", Dims{data.shape()[0]},
         ", one id for each row of data, got ", ids.shape());
  }
  ops::require_not_negative(kOp, "num_segments", num_segments);
  Dims shape = data.shape();
  shape[0] = num_segments;
  return {kOp,
          {data_input, ids_input},
          {result_dtype(data.dtype(), options), shape, options.out, options.accumulate},
          context};
}

auto problem_maker(const TensorView& data, const TensorView& ids,
                   const SegmentSumOptions& options) {
  return [&](const MutableTensorView& result) {
    return core::SegmentSumProblem{
        kOp, data, ids, result, options.accumulate, options.precise, options.out_of_range};
  };
}

}  // namespace

Plan plan_segment_sum(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentSumOptions& options,
                      const Context& context) {
  return check(data, segment_ids, num_segments, options, context)
      .plan(problem_maker(data, segment_ids, options));
}

Tensor segment_sum(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentSumOptions& options, const Context& context) {
  return check(data, segment_ids, num_segments, options, context)
      .run(problem_maker(data, segment_ids, options), [&] {
        ops::report_bad_id(kOp, {{"segment_ids", &segment_ids}}, num_segments);
      });
}

}  // namespace segbin
