#include "ops/dense_bincount.h"

#include "core/elements.h"
#include "ops/call.h"
#include "segbin/bincount.h"

namespace segbin {
namespace {

using ops::fail;

constexpr std::string_view kOp = "dense_bincount";

template <typename Finish>
auto count(const TensorView& input, std::int64_t size, const DenseBincountOptions& options,
           const Context& context, const Finish& finish) {
  const ops::DenseInput dense(input, size, options.weights, options.binary_output);
  Dims shape = input.shape();
  shape[input.rank() - 1] = size;
  ops::Call::Output output{DType::kFloat32, shape, options.out};
  if (!options.binary_output && dense.keys.fold == core::Fold::kNone) output.writes = input.size();
  const ops::Call call(kOp, {{"input", &input}, {"weights", ops::optional_view(options.weights)}},
                       output, context, ops::Kernels::kCpuAndCuda);
  return finish(call, [&](const MutableTensorView& result) {
    return core::BincountProblem{.op = kOp,
                                 .keys = dense.keys,
                                 .result = result,
                                 .weights = dense.weights,
                                 .accumulate = call.starts_as_zeros(result),
                                 .is_binary = options.binary_output};
  });
}

}  // namespace

ops::DenseInput::DenseInput(const TensorView& input, std::int64_t size,
                            const std::optional<TensorView>& given_weights, bool is_binary) {
  require_dtype(kOp, {"input", &input}, {DType::kInt32, DType::kInt64});
  if (input.rank() != 1 && input.rank() != 2) {
    fail(ErrorCode::kInvalidShape, {kOp, "input"}, "must have rank 1 or 2, got shape ",
         input.shape());
  }
  require_not_negative(kOp, "size", size);
  require_dtype(kOp, {"weights", optional_view(given_weights)}, {DType::kFloat32});
  if (given_weights && given_weights->rank() > 2) {
    fail(ErrorCode::kInvalidShape, {kOp, "weights"}, "must have rank 2 or less, got shape ",
         given_weights->shape());
  }
  if (given_weights && given_weights->size() > 0) {
    if (given_weights->size() != input.size()) {
      fail(ErrorCode::kInvalidShape, {kOp, "weights"}, "must be empty or have input's ",
           input.size(), " elements, got shape ", given_weights->shape());
    }
    if (!is_binary) weights = &*given_weights;
  }
  const std::int64_t batches = input.rank() == 2 ? input.shape()[0] : 1;
  keys = {.ids = &input,
          .batches = batches,
          .length = input.shape().back(),
          .bins = size,
          .out_of_range = OutOfRange::kDrop,
          .fold = batches > 1 ? core::Fold::kWithin : core::Fold::kNone};
}

Plan plan_dense_bincount(const TensorView& input, std::int64_t size,
                         const DenseBincountOptions& options, const Context& context) {
  return count(input, size, options, context, ops::kPlan);
}

Tensor dense_bincount(const TensorView& input, std::int64_t size,
                      const DenseBincountOptions& options, const Context& context) {
  return count(input, size, options, context, ops::kRun);
}

std::int64_t dense_bincount_size(const TensorView& size, DType input_dtype) {
  if (input_dtype != DType::kInt32 && input_dtype != DType::kInt64) {
    fail(ErrorCode::kInvalidDType, {kOp, "input"}, "must be int32 or int64, got ", input_dtype);
  }
  if (size.dtype() != input_dtype) {
    fail(ErrorCode::kInvalidDType, {kOp, "size"}, "must have input's dtype, ", input_dtype,
         ", got ", size.dtype());
  }
  if (size.rank() > 1 || size.size() != 1) {
    fail(ErrorCode::kInvalidShape, {kOp, "size"}, "must have shape () or (1,), got ", size.shape());
  }
  if (size.device() != Device()) {
    fail(ErrorCode::kInvalidDevice, {kOp, "size"}, "must be on the CPU, got ", size.device());
  }
  ops::require_data(kOp, {"size", &size});
  std::int64_t value = 0;
  core::Elements(size).read({0, 1}, &value);
  ops::require_not_negative(kOp, "size", value);
  return value;
}

}  // namespace segbin
