#include "ops/reduction.h"

#include <limits>
#include <variant>
#include <vector>

#include "ops/extremes.h"

namespace segbin::ops {
namespace {

std::span<const double> fractions_of(std::string_view op, const SegmentReduceOptions& options) {
  static constexpr double kHalf[] = {0.5};
  const bool is_given = !std::holds_alternative<std::monostate>(options.q);
  if (options.reduce != Reduce::kQuantile) {
    if (!is_given) return options.reduce == Reduce::kMedian ? kHalf : std::span<const double>();
    fail(ErrorCode::kInvalidValue, {op, "q"}, "is only for a quantile, but reduce is ",
         name_of(options.reduce));
  }
  if (!is_given) fail(ErrorCode::kInvalidValue, {op, "q"}, "must be given for a quantile");
  const auto* const one = std::get_if<double>(&options.q);
  const std::span<const double> fractions =
      one != nullptr ? std::span(one, 1) : std::span(std::get<std::vector<double>>(options.q));
  for (const double q : fractions) {
    if (q >= 0 && q <= 1) continue;
    fail(ErrorCode::kInvalidValue, {op, "q"}, "must be from 0 to 1, got ", q);
  }
  return fractions;
}

std::string_view cpu_only_part_of(DType data, const SegmentReduceOptions& options,
                                  const Recipe& recipe) {
  const reducers::Traits& traits = recipe.reducer.traits();
  if (!traits.is_sum && !traits.compares && options.reduce != Reduce::kCount) return traits.name;
  if (options.mask || options.missing) return "a reduction with a mask";
  if (recipe.skips_nan && !traits.compares) return "a sum, a mean or a count with skip_nan";
  if (!recipe.is_exact) return "";
  if (options.reduce == Reduce::kMean) return "an exact mean";
  if (recipe.fill) return "an exact sum with a fill";
  return exact_sum_without_kernel(data, recipe.result, options.accumulate);
}

}  // namespace

Request::Request(std::string_view op, DType data, const SegmentReduceOptions& given)
    : options(given),
      recipe(op, data, given),
      fractions(fractions_of(op, given)),
      has_fraction_axis(std::holds_alternative<std::vector<double>>(given.q)) {
  const reducers::Traits& traits = recipe.reducer.traits();
  const bool can_continue = traits.dtype == reducers::ResultDType::kDataOrWider;
  if (options.accumulate && (recipe.fill || !can_continue)) {
    fail(ErrorCode::kInvalidValue, {op, "accumulate"}, "cannot continue ", traits.name,
         can_continue ? " with a fill" : "", " from its result alone");
  }
  if (options.index) with_index(op, options.reduce);
  is_plain_sum = options.reduce == Reduce::kSum && !recipe.fill && !recipe.reducer.has_gaps &&
                 !recipe.is_exact &&
                 (core::is_float(data) || data == DType::kInt32 || data == DType::kInt64);
  cpu_only_part = cpu_only_part_of(data, options, recipe);
  kernels = cpu_only_part.empty() ? Kernels::kCpuAndCuda : Kernels::kCpuOnly;
}

const Dims* Request::shape_of_out(std::optional<Dims>& room) const {
  if (!options.out) return nullptr;
  const Dims& shape = options.out->shape();
  if (!has_fraction_axis || shape.empty()) return &shape;
  return &room.emplace(std::span(shape.begin() + 1, shape.end()));
}

Source::Source(std::string_view op, const TensorView& data, const SegmentIds& ids,
               const Request& request, const Context& context)
    : op_(op),
      data_(data),
      ids_(ids),
      context_(context),
      segments_(op, {ids.data_name(), &data}, request.options.axis, ids,
                request.shape_of_out(out_shape_), context, request.kernels),
      gaps_(op, request.options.mask, request.options.missing, data, segments_),
      rows_(*permuted_.of(&data, segments_.rows())) {}

Call Reduction::checked_call(const Source& source, const Request& request) {
  const SegmentReduceOptions& options = request.options;
  const Segmentation& segments = source.segments_;
  const core::Keys& keys = segments.keys();
  if (!request.recipe.reducer.traits().can_merge) segments.require_groupable();
  // A slot may be many times as large as its row of the result, and its size must fit 64 bits.
  if (segments.width() > (std::int64_t{1} << 48) && keys.batches > 0 && keys.bins > 0) {
    fail(ErrorCode::kOutOfMemory, source.op_, "a result of shape ", segments.result_shape(),
         " is too wide for its tables to be indexed in 64 bits");
  }
  std::optional<Dims> with_fractions;
  if (request.has_fraction_axis) {
    Dims& shape = with_fractions.emplace(Dims{std::ssize(request.fractions)});
    for (const std::int64_t size : segments.result_shape()) append_axis(source.op_, shape, size);
  }
  Call::Output output{request.recipe.result,
                      with_fractions ? *with_fractions : segments.result_shape(), options.out,
                      options.accumulate};
  output.index = options.index ? &*options.index : nullptr;
  if (request.is_plain_sum && request.kernels == Kernels::kCpuAndCuda && keys.ids != nullptr &&
      request.is_alone) {
    // A row of the result may lie in one place, or in one for each column.
    const bool is_together = segments.result_shape()[0] == keys.bins && keys.batches == 1;
    output.writes = is_together ? keys.rows() * (1 + segments.width() / 512) : source.data_.size();
  }
  if (source.ids_.sample != nullptr) source.ids_.sample->check_others(output, source.context_);
  return {source.op_,
          {{source.ids_.data_name(), &source.data_},
           source.ids_.input(),
           {"mask", optional_view(options.mask)},
           {"missing", optional_view(options.missing)}},
          output,
          source.context_,
          request.kernels};
}

Reduction::Reduction(const Source& source, const Request& request)
    : source_(source), request_(request), call_(checked_call(source, request)) {}

reducers::ReduceProblem Reduction::problem(const MutableTensorView& result) {
  const SegmentReduceOptions& options = request_.options;
  const Recipe& recipe = request_.recipe;
  const Segmentation& segments = source_.segments_;
  const core::Keys& keys = segments.keys();
  reducers::Reducer reducer = recipe.reducer;
  if (options.index) reducer.reduce = with_index(source_.op_, options.reduce);
  const DType data = source_.data_.dtype();
  if (keys.length > std::numeric_limits<std::int32_t>::max()) {
    if (reducer.traits().keeps_positions) reducer = reducer.widened();
  } else if (reducer.traits().takes_short_integers && core::is_integer(data) &&
             size_of(data) <= 2) {
    reducer.working = DType::kInt64;
  }
  AxisList order;
  if (request_.has_fraction_axis) order.push_back(0);
  for (const int axis : segments.slots())
    order.push_back(axis + (request_.has_fraction_axis ? 1 : 0));

  reducers::ReduceProblem problem{
      .op = source_.op_,
      .data = source_.rows_,
      .keys = keys,
      .width = segments.width(),
      .reducer = reducer,
      .outputs = reducers::Output{recipe.reducer.traits().result, slots_.of(&result, order),
                                  recipe.fill, options.reduce, options.ddof},
      .precise_width = recipe.is_precise ? keys.batches * segments.width() : 0,
      .accumulate = options.accumulate || call_.starts_as_zeros(result),
      .is_scratch_optional = keys.groups && options.reduce != Reduce::kSum && request_.is_alone,
      .gaps = source_.gaps_.with(recipe.skips_nan),
      .fractions = request_.fractions};
  if (recipe.is_exact) problem.exact = {reducers::ExactFormat::of(data)};
  if (options.index) {
    problem.outputs.push_back({reducers::kPositionField, index_slots_.of(&*options.index, order)});
  }
  return problem;
}

}  // namespace segbin::ops
