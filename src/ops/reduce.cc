// `segment_reduce`; the named functions, which differ from it only in their names and defaults; and
// `binned_reduce`, which differs only in its keys.
#include "segbin/reduce.h"

#include <algorithm>

#include "ops/reduction.h"
#include "segbin/histogram.h"
#include "segbin/segment_reductions.h"
#include "segbin/segment_sum.h"

namespace segbin {
namespace {

using ops::kPlan;
using ops::kRun;
using ops::SegmentIds;

template <typename Finish>
auto reduce(std::string_view op, const TensorView& data, const SegmentIds& ids,
            const SegmentReduceOptions& options, const Context& context, const Finish& finish) {
  ops::Request request(op, data.dtype(), options);
  if (ids.sample != nullptr) {
    request.kernels = ops::Kernels::kCpuOnly;
  } else {
    ops::require_cpu_for(op, {"data", &data}, request.cpu_only_part);
  }
  const ops::Source source(op, data, ids, request, context);
  ops::Reduction reduction(source, request);
  return finish(
      reduction.call(), [&](const MutableTensorView& result) { return reduction.problem(result); },
      [&] { source.report_bad_id(); });
}

template <typename Finish>
auto sum(const TensorView& data, const SegmentIds& ids, const SegmentSumOptions& options,
         const Context& context, const Finish& finish) {
  return reduce("segment_sum", data, ids,
                {.axis = options.axis,
                 .dtype = options.dtype,
                 .precise = options.precise,
                 .out = options.out,
                 .accumulate = options.accumulate,
                 .skip_nan = options.skip_nan,
                 .exact = options.exact},
                context, finish);
}

template <typename Finish>
auto mean(const TensorView& data, const SegmentIds& ids, const SegmentMeanOptions& options,
          const Context& context, const Finish& finish) {
  return reduce("segment_mean", data, ids,
                {.reduce = Reduce::kMean,
                 .axis = options.axis,
                 .fill = options.fill,
                 .dtype = options.dtype,
                 .out = options.out,
                 .skip_nan = options.skip_nan,
                 .exact = options.exact},
                context, finish);
}

template <typename Finish>
auto extreme(Reduce which, const TensorView& data, const SegmentIds& ids,
             const SegmentExtremeOptions& options, const Context& context, const Finish& finish) {
  return reduce(which == Reduce::kMax ? "segment_max" : "segment_min", data, ids,
                {.reduce = which,
                 .axis = options.axis,
                 .fill = options.fill,
                 .out = options.out,
                 .index = options.index,
                 .skip_nan = options.skip_nan},
                context, finish);
}

/// Leaves room for an `index` that is not given. Callers allocate it from the plan's shape, and the
/// workspace that 0.1.0 planned served a call with or without one.
Plan plan_extreme(Reduce which, const TensorView& data, const SegmentIds& ids,
                  SegmentExtremeOptions options, const Context& context) {
  Plan plan = extreme(which, data, ids, options, context, kPlan);
  if (options.index) return plan;
  options.index = MutableTensorView(nullptr, DType::kInt64, plan.shape).on(plan.device);
  const Plan with_index = extreme(which, data, ids, options, context, kPlan);
  plan.scratch_bytes = std::max(plan.scratch_bytes, with_index.scratch_bytes);
  return plan;
}

template <typename Finish>
auto by_bins(std::span<const Coordinate> x, const TensorView& values,
             const SegmentReduceOptions& options, const Context& context, const Finish& finish) {
  constexpr std::string_view kBinned = "binned_reduce";
  ops::Sample sample(kBinned, "x", x);
  ops::require_reals(kBinned, {"values", &values});
  return reduce(kBinned, values, SegmentIds(sample), options, context, finish);
}

constexpr std::string_view kOp = "segment_reduce";

constexpr auto kReductions = [] {
  std::array<Reduce, reducers::kAllTraits.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Reduce>(i);
  return all;
}();
static_assert(std::ranges::equal(kReductions, reducers::kAllTraits, {}, {},
                                 &reducers::Traits::reduce),
              "reducers::All must be in the order of Reduce");

}  // namespace

std::span<const Reduce> all_reductions() noexcept { return kReductions; }

std::string_view name_of(Reduce reduce) noexcept {
  return reducers::is_known(reduce) ? reducers::traits_of(reduce).name : "";
}

bool can_merge(Reduce reduce) noexcept {
  return reducers::is_known(reduce) && reducers::traits_of(reduce).can_merge;
}

std::int64_t infer_num_segments(const TensorView& segment_ids, const Context& context) {
  constexpr std::string_view kInfer = "infer_num_segments";
  ops::require_ids(kInfer, {"segment_ids", &segment_ids});
  return ops::count_segments(kInfer, segment_ids, 0, context, ops::Kernels::kCpuAndCuda);
}

Plan plan_segment_reduce(const TensorView& data, const TensorView& segment_ids,
                         std::optional<std::int64_t> num_segments,
                         const SegmentReduceOptions& options, const Context& context) {
  return reduce(kOp, data, {segment_ids, num_segments, options.out_of_range}, options, context,
                kPlan);
}

Plan plan_segment_reduce(const TensorView& data, const Segments& segments,
                         const SegmentReduceOptions& options, const Context& context) {
  return reduce(kOp, data, SegmentIds(segments), options, context, kPlan);
}

Tensor segment_reduce(const TensorView& data, const TensorView& segment_ids,
                      std::optional<std::int64_t> num_segments, const SegmentReduceOptions& options,
                      const Context& context) {
  return reduce(kOp, data, {segment_ids, num_segments, options.out_of_range}, options, context,
                kRun);
}

Tensor segment_reduce(const TensorView& data, const Segments& segments,
                      const SegmentReduceOptions& options, const Context& context) {
  return reduce(kOp, data, SegmentIds(segments), options, context, kRun);
}

Plan plan_binned_reduce(std::span<const Coordinate> x, const TensorView& values,
                        const SegmentReduceOptions& options, const Context& context) {
  return by_bins(x, values, options, context, kPlan);
}

Tensor binned_reduce(std::span<const Coordinate> x, const TensorView& values,
                     const SegmentReduceOptions& options, const Context& context) {
  return by_bins(x, values, options, context, kRun);
}

Plan plan_segment_sum(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentSumOptions& options,
                      const Context& context) {
  return sum(data, {segment_ids, num_segments, options.out_of_range}, options, context, kPlan);
}

Plan plan_segment_sum(const TensorView& data, const Segments& segments,
                      const SegmentSumOptions& options, const Context& context) {
  return sum(data, SegmentIds(segments), options, context, kPlan);
}

Tensor segment_sum(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentSumOptions& options, const Context& context) {
  return sum(data, {segment_ids, num_segments, options.out_of_range}, options, context, kRun);
}

Tensor segment_sum(const TensorView& data, const Segments& segments,
                   const SegmentSumOptions& options, const Context& context) {
  return sum(data, SegmentIds(segments), options, context, kRun);
}

Plan plan_segment_mean(const TensorView& data, const TensorView& segment_ids,
                       std::int64_t num_segments, const SegmentMeanOptions& options,
                       const Context& context) {
  return mean(data, {segment_ids, num_segments, options.out_of_range}, options, context, kPlan);
}

Tensor segment_mean(const TensorView& data, const TensorView& segment_ids,
                    std::int64_t num_segments, const SegmentMeanOptions& options,
                    const Context& context) {
  return mean(data, {segment_ids, num_segments, options.out_of_range}, options, context, kRun);
}

Tensor segment_mean(const TensorView& data, const Segments& segments,
                    const SegmentMeanOptions& options, const Context& context) {
  return mean(data, SegmentIds(segments), options, context, kRun);
}

Plan plan_segment_max(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentExtremeOptions& options,
                      const Context& context) {
  return plan_extreme(Reduce::kMax, data, {segment_ids, num_segments, options.out_of_range},
                      options, context);
}

Tensor segment_max(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return extreme(Reduce::kMax, data, {segment_ids, num_segments, options.out_of_range}, options,
                 context, kRun);
}

Tensor segment_max(const TensorView& data, const Segments& segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return extreme(Reduce::kMax, data, SegmentIds(segments), options, context, kRun);
}

Plan plan_segment_min(const TensorView& data, const TensorView& segment_ids,
                      std::int64_t num_segments, const SegmentExtremeOptions& options,
                      const Context& context) {
  return plan_extreme(Reduce::kMin, data, {segment_ids, num_segments, options.out_of_range},
                      options, context);
}

Tensor segment_min(const TensorView& data, const TensorView& segment_ids, std::int64_t num_segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return extreme(Reduce::kMin, data, {segment_ids, num_segments, options.out_of_range}, options,
                 context, kRun);
}

Tensor segment_min(const TensorView& data, const Segments& segments,
                   const SegmentExtremeOptions& options, const Context& context) {
  return extreme(Reduce::kMin, data, SegmentIds(segments), options, context, kRun);
}

}  // namespace segbin
