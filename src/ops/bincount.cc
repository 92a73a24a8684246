#include "segbin/bincount.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/memory.h"
#include "core/shape.h"
#include "ops/bad_id.h"
#include "ops/call.h"

namespace segbin {
namespace {

using ops::fail;
using ops::optional_view;

constexpr std::string_view kOp = "bincount";

DType result_dtype(const BincountOptions& options) {
  const bool has_float_weights = options.weights && core::is_float(options.weights->dtype());
  if (options.weights && !has_float_weights && !core::is_integer(options.weights->dtype())) {
    fail(ErrorCode::kInvalidDType, kOp,
         "weights must be integers, bools or floats of 16 bits or more, got ",
         options.weights->dtype());
  }
  const DType natural = has_float_weights ? options.weights->dtype() : DType::kInt64;
  const DType dtype = options.dtype.value_or(options.out ? options.out->dtype() : natural);
  if (dtype == natural || dtype == DType::kFloat32 || dtype == DType::kFloat64) return dtype;
  if (dtype == DType::kInt32 && !has_float_weights) return dtype;
  fail(ErrorCode::kInvalidDType, kOp, options.dtype ? "dtype" : "out", " must be ",
       has_float_weights ? "the dtype of the float weights" : "int32, int64",
       ", float32 or float64, got ", dtype);
}

std::int64_t batch_count(const TensorView& x) { return core::product(x.shape(), 0, x.rank() - 1); }

std::int64_t bins_for_values(const TensorView& x, const BincountOptions& options, DType dtype,
                             const Context& context) {
  const TensorView* const mask = optional_view(options.mask);
  const Device device =
      ops::require_readable(kOp, {{"x", &x}, {"mask", mask}}, context, ops::Kernels::kCpuAndCuda);
  const bool is_on_cuda = device.kind == DeviceKind::kCuda;
  const auto could_fit = [&](core::Int128 bins) {
    // Asking the system takes a call, which results that plainly fit are spared.
    const core::Int128 bytes = bins * (batch_count(x) * core::Int128{size_of(dtype)});
    return bytes <= (64 << 20) || bytes <= (is_on_cuda ? cuda::total_memory_bytes(kOp, device)
                                                       : core::total_memory_bytes());
  };

  // What is bound to fail does so before `x` is read, which may take long.
  const bool keeps_an_id =
      x.size() > 0 && mask == nullptr && options.out_of_range == OutOfRange::kRaise;
  const std::int64_t least = std::max<std::int64_t>(options.minlength, keeps_an_id ? 1 : 0);
  if (!could_fit(least)) {
    fail(ErrorCode::kOutOfMemory, kOp, "cannot allocate a result of ", least,
         " or more bins for each row of x, of shape ", x.shape());
  }
  const core::Int128 largest =
      is_on_cuda ? cuda::largest_id(kOp, x, mask, context) : cpu::largest_id(x, mask, context);
  // One stray id can ask for terabytes, and the user should hear which option prevents that.
  if (!could_fit(largest + 1)) {
    fail(ErrorCode::kOutOfMemory, kOp, "x holds the value ", largest,
         ", and a bin for each value up to it does not fit in memory; pass length to fix the "
         "number of bins");
  }
  return std::max(options.minlength, static_cast<std::int64_t>(largest + 1));
}

std::int64_t bin_count(const TensorView& x, const BincountOptions& options, DType dtype,
                       const Context& context) {
  ops::require_not_negative(kOp, "minlength", options.minlength);
  if (!options.length && !options.out) return bins_for_values(x, options, dtype, context);
  if (!options.length) ops::require_rank_at_least(kOp, {"out", &*options.out}, 1);
  const std::int64_t bins = options.length ? *options.length : options.out->shape().back();
  ops::require_not_negative(kOp, "length", bins);
  if (options.minlength > bins) {
    fail(ErrorCode::kInvalidValue, kOp, "minlength must be at most ",
         options.length ? "length, " : "the last axis of out, ", bins, ", got ", options.minlength);
  }
  return bins;
}

ops::Call check(const TensorView& x, const BincountOptions& options, const Context& context) {
  const ops::Input ids{"x", &x};
  const ops::Input weights{"weights", optional_view(options.weights)};
  const ops::Input mask{"mask", optional_view(options.mask)};
  ops::require_ids(kOp, ids);
  ops::require_rank_at_least(kOp, ids, 1);
  const DType dtype = result_dtype(options);
  ops::require_same_shape(kOp, weights, ids);
  ops::require_mask(kOp, mask.view, ids);
  Dims shape = x.shape();
  shape[x.rank() - 1] = bin_count(x, options, dtype, context);
  return {kOp,
          {ids, weights, mask},
          {dtype, shape, options.out, options.accumulate},
          context,
          ops::Kernels::kCpuAndCuda};
}

auto problem_maker(const TensorView& x, const BincountOptions& options) {
  return [&](const MutableTensorView& result) {
    return core::BincountProblem{.op = kOp,
                                 .ids = x,
                                 .result = result,
                                 .batches = batch_count(x),
                                 .length = x.shape().back(),
                                 .bins = result.shape().back(),
                                 .weights = optional_view(options.weights),
                                 .mask = optional_view(options.mask),
                                 .accumulate = options.accumulate,
                                 .out_of_range = options.out_of_range};
  };
}

}  // namespace

Plan plan_bincount(const TensorView& x, const BincountOptions& options, const Context& context) {
  return check(x, options, context).plan(problem_maker(x, options));
}

Tensor bincount(const TensorView& x, const BincountOptions& options, const Context& context) {
  const ops::Call call = check(x, options, context);
  return call.run(problem_maker(x, options), [&] {
    ops::report_bad_id(kOp, {{"x", &x}},
                       {.end = call.shape().back(), .is_inferred = !options.length}, context,
                       {.mask = optional_view(options.mask)});
  });
}

}  // namespace segbin
