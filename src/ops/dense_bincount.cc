#include "core/elements.h"
#include "ops/call.h"
#include "segbin/bincount.h"

namespace segbin {
namespace {

using ops::fail;

constexpr std::string_view kOp = "dense_bincount";

const TensorView* present_weights(const DenseBincountOptions& options) {
  return options.weights && options.weights->size() > 0 ? &*options.weights : nullptr;
}

ops::Call check(const TensorView& input, std::int64_t size, const DenseBincountOptions& options,
                const Context& context) {
  const ops::Input ids{"input", &input};
  const ops::Input weights{"weights", ops::optional_view(options.weights)};
  ops::require_dtype(kOp, ids, {DType::kInt32, DType::kInt64});
  if (input.rank() != 1 && input.rank() != 2) {
    fail(ErrorCode::kInvalidShape, kOp, "input must have rank 1 or 2, got shape ", input.shape());
  }
  ops::require_not_negative(kOp, "size", size);
  ops::require_dtype(kOp, weights, {DType::kFloat32});
  if (options.weights && options.weights->rank() > 2) {
    fail(ErrorCode::kInvalidShape, kOp, "weights must have rank 2 or less, got shape ",
         options.weights->shape());
  }
  if (present_weights(options) != nullptr && options.weights->size() != input.size()) {
    fail(ErrorCode::kInvalidShape, kOp, "weights must be empty or have input's ", input.size(),
         " elements, got shape ", options.weights->shape());
  }
  Dims shape = input.shape();
  shape[input.rank() - 1] = size;
  return {kOp,
          {ids, weights},
          {DType::kFloat32, shape, options.out},
          context,
          ops::Kernels::kCpuAndCuda};
}

auto problem_maker(const TensorView& input, const DenseBincountOptions& options) {
  return [&](const MutableTensorView& result) {
    const std::int64_t batches = input.rank() == 2 ? input.shape()[0] : 1;
    return core::BincountProblem{
        .op = kOp,
        .ids = input,
        .result = result,
        .batches = batches,
        .length = input.shape().back(),
        .bins = result.shape().back(),
        .weights = options.binary_output ? nullptr : present_weights(options),
        .out_of_range = OutOfRange::kDrop,
        .is_binary = options.binary_output,
        .folds_negative_ids = batches > 1};
  };
}

}  // namespace

Plan plan_dense_bincount(const TensorView& input, std::int64_t size,
                         const DenseBincountOptions& options, const Context& context) {
  return check(input, size, options, context).plan(problem_maker(input, options));
}

Tensor dense_bincount(const TensorView& input, std::int64_t size,
                      const DenseBincountOptions& options, const Context& context) {
  return check(input, size, options, context).run(problem_maker(input, options));
}

std::int64_t dense_bincount_size(const TensorView& size, DType input_dtype) {
  if (input_dtype != DType::kInt32 && input_dtype != DType::kInt64) {
    fail(ErrorCode::kInvalidDType, kOp, "input must be int32 or int64, got ", input_dtype);
  }
  if (size.dtype() != input_dtype) {
    fail(ErrorCode::kInvalidDType, kOp, "size must have input's dtype, ", input_dtype, ", got ",
         size.dtype());
  }
  if (size.rank() > 1 || size.size() != 1) {
    fail(ErrorCode::kInvalidShape, kOp, "size must have shape () or (1,), got ", size.shape());
  }
  if (size.device() != Device()) {
    fail(ErrorCode::kInvalidDevice, kOp, "size must be on the CPU, got ", size.device());
  }
  ops::require_data(kOp, {"size", &size});
  std::int64_t value = 0;
  core::Elements(size).read({0, 1}, &value);
  ops::require_not_negative(kOp, "size", value);
  return value;
}

}  // namespace segbin
