#include "segbin/byte_histogram.h"

#include "ops/call.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "byte_histogram";

ops::Call check(const TensorView& data, const ByteHistogramOptions& options,
                const Context& context) {
  const ops::Input bytes{"data", &data};
  const ops::Input mask{"mask", ops::optional_view(options.mask)};
  ops::require_dtype(kOp, bytes, {DType::kUInt8});
  ops::require_mask(kOp, mask.view, bytes);
  return {kOp,
          {bytes, mask},
          {DType::kInt64, {256}, options.out, options.accumulate},
          context,
          ops::Kernels::kCpuAndCuda};
}

auto problem_maker(const TensorView& data, const ByteHistogramOptions& options) {
  return [&](const MutableTensorView& result) {
    return core::ByteHistogramProblem{kOp, data, ops::optional_view(options.mask), result,
                                      options.accumulate};
  };
}

}  // namespace

Plan plan_byte_histogram(const TensorView& data, const ByteHistogramOptions& options,
                         const Context& context) {
  return check(data, options, context).plan(problem_maker(data, options));
}

Tensor byte_histogram(const TensorView& data, const ByteHistogramOptions& options,
                      const Context& context) {
  return check(data, options, context).run(problem_maker(data, options));
}

}  // namespace segbin
