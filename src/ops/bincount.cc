#include "segbin/bincount.h"

#include <algorithm>

#include "ops/axes.h"
#include "ops/bad_id.h"
#include "ops/call.h"
#include "ops/result_dtypes.h"

namespace segbin {
namespace {

using ops::fail;
using ops::optional_view;

constexpr std::string_view kOp = "bincount";

std::int64_t bins_for_values(const TensorView& x, const BincountOptions& options, DType dtype,
                             std::int64_t batches, const Context& context) {
  const TensorView* const mask = optional_view(options.mask);
  const Device device =
      ops::require_readable(kOp, {{"x", &x}, {"mask", mask}}, context, ops::Kernels::kCpuAndCuda);
  const auto could_fit = [&](core::Int128 bins) {
    return ops::could_fit(kOp, bins * (batches * core::Int128{size_of(dtype)}), device);
  };

  // If even the smallest possible result is too large, fail before the slow read of `x`.
  const bool keeps_an_id =
      x.size() > 0 && mask == nullptr && options.out_of_range == OutOfRange::kRaise;
  const std::int64_t least = std::max<std::int64_t>(options.minlength, keeps_an_id ? 1 : 0);
  if (!could_fit(least)) {
    fail(ErrorCode::kOutOfMemory, kOp, "cannot allocate a result of ", least,
         " or more bins for each row of x, of shape ", x.shape());
  }
  const core::Int128 largest = ops::largest_id(kOp, x, mask, context);
  // One wild id can ask for terabytes, and the user should hear which option prevents that.
  if (!could_fit(largest + 1)) {
    fail(ErrorCode::kOutOfMemory, {kOp, "x"}, "holds the value ", largest,
         ", and a bin for each value up to it does not fit in memory; pass length to fix the "
         "number of bins");
  }
  return std::max(options.minlength, static_cast<std::int64_t>(largest + 1));
}

std::int64_t bin_count(const TensorView& x, const BincountOptions& options, DType dtype,
                       std::int64_t batches, const Context& context) {
  ops::require_not_negative(kOp, "minlength", options.minlength);
  if (!options.length && !options.out) return bins_for_values(x, options, dtype, batches, context);
  if (!options.length) ops::require_rank_at_least(kOp, {"out", &*options.out}, 1);
  const std::int64_t bins = options.length ? *options.length : options.out->shape().back();
  ops::require_not_negative(kOp, "length", bins);
  if (options.minlength > bins) {
    fail(ErrorCode::kInvalidValue, {kOp, "minlength"}, "must be at most ",
         options.length ? "length, " : "the last axis of out, ", bins, ", got ", options.minlength);
  }
  return bins;
}

template <typename Finish>
auto count(const TensorView& x, const BincountOptions& options, const Context& context,
           const Finish& finish) {
  const ops::Input ids{"x", &x};
  const ops::Input weights{"weights", optional_view(options.weights)};
  const ops::Input mask{"mask", optional_view(options.mask)};
  ops::require_ids(kOp, ids);
  const ops::AxisSet counted(kOp, "x", x.rank(), options.axis);
  const DType dtype = ops::bincount_dtype(
      kOp, weights.view != nullptr ? std::optional(weights.view->dtype()) : std::nullopt,
      ops::RequestedDType(options.dtype, options.out));
  ops::require_same_shape(kOp, weights, ids);
  ops::require_mask(kOp, mask.view, ids);

  ops::AxisList order = counted.others();
  Dims shape = order.pick(x.shape());
  const std::int64_t batches = order.product(x.shape());
  const std::int64_t length = counted.axes().product(x.shape());
  const std::int64_t bins = bin_count(x, options, dtype, batches, context);
  ops::append_axis(kOp, shape, bins);
  ops::Call::Output output{dtype, shape, options.out, options.accumulate};
  // Continuing a float32 result would round a large total of integer weights twice.
  if (!options.weights || dtype != DType::kFloat32 || core::is_float(options.weights->dtype())) {
    output.writes = x.size();
  }
  const bool is_exact =
      options.exact && options.weights && core::is_float(options.weights->dtype());
  if (is_exact) {
    ops::require_cpu_for(
        kOp, weights,
        ops::exact_sum_without_kernel(options.weights->dtype(), dtype, options.accumulate));
  }
  const ops::Call call(kOp, {ids, weights, mask}, output, context, ops::Kernels::kCpuAndCuda);

  order.append(counted.axes());
  ops::Permuted permuted[3];
  const core::Keys keys{
      permuted[0].of(&x, order),       batches, length, bins, options.out_of_range,
      permuted[1].of(mask.view, order)};
  return finish(
      call,
      [&](const MutableTensorView& result) {
        return core::BincountProblem{kOp,
                                     keys,
                                     result,
                                     permuted[2].of(weights.view, order),
                                     options.accumulate || call.starts_as_zeros(result),
                                     false,
                                     is_exact};
      },
      [&] {
        ops::report_bad_id(kOp, {ids}, {.end = bins, .is_inferred = !options.length}, context,
                           {.mask = mask.view});
      });
}

}  // namespace

Plan plan_bincount(const TensorView& x, const BincountOptions& options, const Context& context) {
  return count(x, options, context, ops::kPlan);
}

Tensor bincount(const TensorView& x, const BincountOptions& options, const Context& context) {
  return count(x, options, context, ops::kRun);
}

}  // namespace segbin
