#include "segbin/histogram.h"

#include "core/bin_edges.h"
#include "ops/axes.h"
#include "ops/call.h"
#include "ops/result_dtypes.h"
#include "ops/sample.h"

namespace segbin {
namespace {

using ops::optional_view;

template <typename Finish>
auto count(std::string_view op, std::string_view name, std::span<const Coordinate> coordinates,
           const HistogramOptions& options, const Context& context, const Finish& finish) {
  ops::Sample sample(op, name, coordinates);
  const ops::Input values = sample.input();
  const ops::Input weights{"weights", optional_view(options.weights)};
  const ops::Input mask{"mask", optional_view(options.mask)};
  const Dims& given = values.view->shape();
  const ops::AxisSet counted(op, name, given.size(), options.axis);
  const DType dtype = ops::bincount_dtype(
      op, weights.view != nullptr ? std::optional(weights.view->dtype()) : std::nullopt,
      ops::RequestedDType(options.dtype, options.out));
  ops::require_same_shape(op, weights, values);
  ops::require_mask(op, mask.view, values);

  ops::AxisList order = counted.others();
  Dims shape = order.pick(given);
  for (const std::int64_t bins : sample.grid()) ops::append_axis(op, shape, bins);
  const ops::Call::Output output{dtype, shape, options.out, options.accumulate};
  const ops::Call call(op, {values, weights, mask}, output, context);
  sample.check_others(output, context);

  core::Keys keys{nullptr, order.product(given), counted.axes().product(given), sample.bins(),
                  OutOfRange::kDrop};
  order.append(counted.axes());
  ops::Permuted permuted[2];
  keys.mask = permuted[0].of(mask.view, order);
  sample.attach(keys, [&](const TensorView& view) { return *ops::Permuted().of(&view, order); });
  return finish(call, [&](const MutableTensorView& result) {
    return core::BincountProblem{
        op,    keys,         result, permuted[1].of(weights.view, order), options.accumulate,
        false, options.exact};
  });
}

template <typename Finish>
auto find_ids(const TensorView& x, const Bins& bins, const BinIdsOptions& options,
              const Context& context, const Finish& finish) {
  constexpr std::string_view kOp = "bin_ids";
  const ops::Input values{"x", &x};
  ops::require_reals(kOp, values);
  const ops::Call call(kOp, {values}, {DType::kInt64, x.shape(), options.out}, context);
  return finish(call, [&](const MutableTensorView& result) {
    return core::BinIdsProblem{{&x, &core::BinEdges::of(bins)}, result};
  });
}

}  // namespace

Tensor histogram(const TensorView& a, const Bins& bins, const HistogramOptions& options,
                 const Context& context) {
  const Coordinate only[] = {{a, bins}};
  return count("histogram", "a", only, options, context, ops::kRun);
}

Plan plan_histogram(const TensorView& a, const Bins& bins, const HistogramOptions& options,
                    const Context& context) {
  const Coordinate only[] = {{a, bins}};
  return count("histogram", "a", only, options, context, ops::kPlan);
}

Tensor histogramdd(std::span<const Coordinate> sample, const HistogramOptions& options,
                   const Context& context) {
  return count("histogramdd", "sample", sample, options, context, ops::kRun);
}

Plan plan_histogramdd(std::span<const Coordinate> sample, const HistogramOptions& options,
                      const Context& context) {
  return count("histogramdd", "sample", sample, options, context, ops::kPlan);
}

Tensor value_range(const TensorView& a, const Context& context) {
  constexpr std::string_view kOp = "value_range";
  const ops::Input values{"a", &a};
  ops::require_reals(kOp, values);
  const DType dtype = size_of(a.dtype()) == 8 ? a.dtype() : DType::kFloat64;
  Tensor ends = ops::Call(kOp, {values}, {dtype, {a.size() > 0 ? 2 : 0}, std::nullopt}, context)
                    .obtain_result();
  if (a.size() > 0) cpu::find_value_range(a, ends, core::with_free_threads(context));
  return ends;
}

Tensor bin_ids(const TensorView& x, const Bins& bins, const BinIdsOptions& options,
               const Context& context) {
  return find_ids(x, bins, options, context, ops::kRun);
}

Plan plan_bin_ids(const TensorView& x, const Bins& bins, const BinIdsOptions& options,
                  const Context& context) {
  return find_ids(x, bins, options, context, ops::kPlan);
}

}  // namespace segbin
