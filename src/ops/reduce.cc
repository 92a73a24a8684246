// One check for every reduction by segment, driven by its reducer's traits. The named functions
// differ only in their names and defaults.
#include "segbin/reduce.h"

#include <limits>

#include "ops/extremes.h"
#include "ops/result_dtypes.h"
#include "ops/segmentation.h"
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
  const ops::Recipe recipe(op, data.dtype(), options);
  const reducers::Traits& traits = recipe.reducer.traits();
  if (options.accumulate && (recipe.fill || traits.result != 0)) {
    ops::fail(ErrorCode::kInvalidValue, {op, "accumulate"}, "cannot continue ", traits.name,
              traits.has_identity && traits.result == 0 ? " with a fill" : "",
              " from its result alone");
  }
  const MutableTensorView* const index = options.index ? &*options.index : nullptr;
  reducers::Reducer reducer = recipe.reducer;
  if (index != nullptr) reducer.reduce = ops::with_index(op, options.reduce);

  const bool is_plain_sum = options.reduce == Reduce::kSum && !recipe.fill;
  const auto kernels = is_plain_sum ? ops::Kernels::kCpuAndCuda : ops::Kernels::kCpuOnly;
  const ops::Input input{"data", &data};
  const ops::Segmentation segments(op, input, options.axis, ids,
                                   options.out ? &options.out->shape() : nullptr, context, kernels);
  const core::Keys& keys = segments.keys();
  ops::Call::Output output{recipe.result, segments.result_shape(), options.out, options.accumulate};
  output.index = index;
  if (is_plain_sum && keys.ids != nullptr) {
    // A row of the result may lie in one place, or in one for each column.
    const bool is_together = segments.result_shape()[0] == keys.bins && keys.batches == 1;
    output.writes = is_together ? keys.rows() * (1 + segments.width() / 512) : data.size();
  }
  const ops::Call call(op, {input, ids.input()}, output, context, kernels);
  if (reducer.traits().keeps_positions && keys.length > std::numeric_limits<std::int32_t>::max()) {
    reducer = reducer.widened();
  }
  ops::Permuted rows;
  ops::Permuted slots;
  ops::Permuted index_slots;
  const auto make_problem = [&](const MutableTensorView& result) {
    reducers::ReduceProblem problem{
        .op = op,
        .data = *rows.of(&data, segments.rows()),
        .keys = keys,
        .width = segments.width(),
        .reducer = reducer,
        .outputs =
            reducers::Output{traits.result, slots.of(&result, segments.slots()), recipe.fill},
        .precise_width = recipe.is_precise ? keys.batches * segments.width() : 0,
        .accumulate = options.accumulate || call.starts_as_zeros(result),
        .is_scratch_optional = keys.groups && options.reduce != Reduce::kSum};
    if (index != nullptr) {
      problem.outputs.push_back({reducer.traits().result, index_slots.of(index, segments.slots())});
    }
    return problem;
  };
  return finish(call, make_problem, [&] { segments.report_bad_id(); });
}

template <typename Finish>
auto sum(const TensorView& data, const SegmentIds& ids, const SegmentSumOptions& options,
         const Context& context, const Finish& finish) {
  return reduce("segment_sum", data, ids,
                {.axis = options.axis,
                 .dtype = options.dtype,
                 .precise = options.precise,
                 .out = options.out,
                 .accumulate = options.accumulate},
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
                 .out = options.out},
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
                 .index = options.index},
                context, finish);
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
  return extreme(Reduce::kMax, data, {segment_ids, num_segments, options.out_of_range}, options,
                 context, kPlan);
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
  return extreme(Reduce::kMin, data, {segment_ids, num_segments, options.out_of_range}, options,
                 context, kPlan);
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
