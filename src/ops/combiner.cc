#include "segbin/combiner.h"

#include <array>
#include <limits>

#include "core/overlap.h"
#include "ops/dense_bincount.h"
#include "ops/gaps.h"
#include "ops/result_dtypes.h"
#include "ops/segmentation.h"

namespace segbin {
namespace {

using ops::fail;
using reducers::Outputs;

/// The parts of a slot that a partial result keeps, in the order of its fields.
struct Parts {
  Parts(reducers::Reducer reducer, bool has_fill) {
    const reducers::Fields fields = reducer.fields();
    for (; count < fields.count; ++count) {
      parts[count] = count;
      dtypes[count] = fields.dtypes[count];
    }
    if (reducer.has_gaps || (!has_fill && reducer.traits().result >= 0)) return;
    parts[count] = reducers::kCount;
    dtypes[count++] = DType::kInt64;
  }

  int count = 0;
  std::array<reducers::Part, reducers::kMaxOutputs> parts{};
  std::array<DType, reducers::kMaxOutputs> dtypes{};
};

/// Checks a partial result on its own, and gives its fields as outputs.
Outputs fields_of(std::string_view op, std::string_view name, Partial partial, const Parts& parts,
                  const Context& context) {
  if (std::ssize(partial) != parts.count) {
    fail(ErrorCode::kInvalidValue, {op, name}, "must have ", parts.count, " fields, got ",
         partial.size());
  }
  Outputs outputs;
  for (int i = 0; i < parts.count; ++i) {
    const ops::Input field{name, &partial[i]};
    ops::require_dtype(op, field, {parts.dtypes[i]});
    ops::require_same_shape(op, field, {"its first field", &partial[0]});
    ops::require_readable(op, {field}, context);
    outputs.push_back({parts.parts[i], &partial[i]});
  }
  return outputs;
}

/// For fields that are only read.
std::vector<MutableTensorView> as_partial(std::span<const TensorView> fields) {
  std::vector<MutableTensorView> partial;
  partial.reserve(fields.size());
  for (const TensorView& field : fields)
    partial.push_back(ops::restrided(field, field.shape(), field.byte_strides()));
  return partial;
}

void require_apart(std::string_view op, ops::Input written, std::string_view name,
                   const TensorView& other) {
  if (!core::overlap(*written.view, other)) return;
  fail(ErrorCode::kInvalidValue, {op, written.name}, "must not overlap ", name);
}

/// Checks that each field can be written without harm to the others or to `inputs`. The `Call` is
/// that of the first.
ops::Call require_writable(std::string_view op, Partial partial, const Dims& shape,
                           std::initializer_list<ops::Input> inputs, const Context& context) {
  const auto call_for = [&](const MutableTensorView& field) {
    return ops::Call(op, inputs, {field.dtype(), shape, field, false, "partial"}, context);
  };
  for (std::size_t i = 1; i < partial.size(); ++i) {
    call_for(partial[i]);
    for (std::size_t j = 0; j < i; ++j) {
      require_apart(op, {"partial", &partial[i]}, "itself", partial[j]);
    }
  }
  return call_for(partial[0]);
}

/// Stands for the inputs of a call that has none.
const TensorView& nothing() {
  static const TensorView empty(nullptr, DType::kInt64, {0});
  return empty;
}

}  // namespace

Combiner Combiner::for_segment_reduce(DType data, const SegmentReduceOptions& options) {
  Combiner combiner;
  combiner.function_ = "segment_reduce";
  SegmentReduceOptions without_out = options;
  without_out.out.reset();
  const ops::Recipe recipe(combiner.function_, data, without_out);
  if (!can_merge(options.reduce)) {
    fail(ErrorCode::kInvalidValue, {combiner.function_, "reduce"}, "cannot be ",
         name_of(options.reduce), " where the reduced axes come in pieces, as that needs all of a ",
         "segment's elements at once; cut the data along its other axes only, and reduce each ",
         "piece on its own");
  }
  const bool keeps_positions = recipe.reducer.traits().keeps_positions;
  combiner.reduce_ = options.reduce;
  combiner.data_dtype_ = data;
  combiner.working_dtype_ = (keeps_positions ? recipe.reducer.widened() : recipe.reducer).working;
  combiner.result_dtype_ = recipe.result;
  combiner.fill_ = recipe.fill;
  combiner.ddof_ = options.ddof;
  combiner.is_precise_ = recipe.is_precise;
  combiner.has_gaps_ = recipe.reducer.has_gaps;
  combiner.skips_nan_ = recipe.skips_nan;
  return combiner;
}

Combiner Combiner::for_counts(std::optional<DType> weights, std::optional<DType> dtype) {
  const bool has_float_weights = weights && core::is_float(*weights);
  Combiner combiner;
  combiner.function_ = "bincount";
  combiner.reduce_ = has_float_weights ? Reduce::kSum : Reduce::kCount;
  combiner.working_dtype_ = has_float_weights ? DType::kFloat64 : DType::kInt64;
  combiner.result_dtype_ =
      ops::bincount_dtype("bincount", weights, ops::RequestedDType(dtype, std::nullopt));
  return combiner;
}

Combiner Combiner::for_dense_bincount(bool has_weights, bool binary_output) {
  Combiner combiner =
      for_counts(has_weights && !binary_output ? std::optional(DType::kFloat32) : std::nullopt,
                 DType::kFloat32);
  combiner.function_ = "dense_bincount";
  combiner.is_binary_ = binary_output;
  return combiner;
}

std::vector<DType> Combiner::field_dtypes() const {
  const Parts parts({reduce_, working_dtype_, has_gaps_}, fill_.has_value());
  return {parts.dtypes.begin(), parts.dtypes.begin() + parts.count};
}

std::optional<std::size_t> Combiner::position_field() const noexcept {
  if (!reducers::traits_of(reduce_).keeps_positions) return std::nullopt;
  return reducers::kPositionField;
}

void Combiner::start(Partial partial, const Context& context) const {
  const reducers::Reducer reducer{reduce_, working_dtype_, has_gaps_};
  const Outputs fields =
      fields_of(function_, "partial", partial, {reducer, fill_.has_value()}, context);
  require_writable(function_, partial, partial[0].shape(), {{"", &nothing()}}, context)
      .run([&](const MutableTensorView& first) {
        return reducers::PartialProblem{reducer, first.size(), nullptr, nullptr, fields};
      });
}

void Combiner::add(Partial partial, const TensorView& data, const TensorView& segment_ids,
                   const PieceOptions& options, const Context& context) const {
  if (!data_dtype_) {
    fail(ErrorCode::kInvalidValue, function_, "this Combiner is not for segment_reduce");
  }
  const reducers::Reducer reducer{reduce_, working_dtype_, has_gaps_};
  Outputs fields = fields_of(function_, "partial", partial, {reducer, fill_.has_value()}, context);
  const ops::Input input{"data", &data};
  ops::require_dtype(function_, input, {*data_dtype_});
  ops::require_not_negative(function_, "first_position", options.first_position);
  const ops::SegmentIds ids(segment_ids, std::nullopt, options.out_of_range);
  const ops::Segmentation segments(function_, input, options.axis, ids, &partial[0].shape(),
                                   context);
  const core::Keys& keys = segments.keys();
  if (options.first_position > std::numeric_limits<std::int64_t>::max() - keys.length) {
    fail(ErrorCode::kInvalidValue, {function_, "first_position"}, "leaves no room for the piece");
  }
  if (!has_gaps_ && (options.mask || options.missing)) {
    fail(ErrorCode::kInvalidValue, {function_, options.mask ? "mask" : "missing"},
         "needs a Combiner whose options had one");
  }
  const ops::CheckedGaps gaps(function_, options.mask, options.missing, data, segments);
  const ops::Call call = require_writable(function_, partial, segments.result_shape(),
                                          {input,
                                           ids.input(),
                                           {"mask", ops::optional_view(options.mask)},
                                           {"missing", ops::optional_view(options.missing)}},
                                          context);
  ops::Permuted rows;
  ops::Permuted slots[reducers::kMaxOutputs];
  for (int i = 0; i < fields.size(); ++i)
    fields[i].view = slots[i].of(fields[i].view, segments.slots());
  const auto make_problem = [&](const MutableTensorView& /*first*/) {
    return reducers::ReduceProblem{
        .op = function_,
        .data = *rows.of(&data, segments.rows()),
        .keys = keys,
        .width = segments.width(),
        .reducer = reducer,
        .outputs = fields,
        .precise_width = is_precise_ ? keys.batches * segments.width() : 0,
        .accumulate = true,
        .first_position = options.first_position,
        .gaps = gaps.with(skips_nan_)};
  };
  call.run(make_problem, [&] { segments.report_bad_id(); });
}

void Combiner::add_dense_bincount(Partial partial, const TensorView& input,
                                  const std::optional<TensorView>& weights,
                                  const Context& context) const {
  if (function_ != "dense_bincount") {
    fail(ErrorCode::kInvalidValue, function_, "this Combiner is not for dense_bincount");
  }
  fields_of(function_, "partial", partial, {{reduce_, working_dtype_, has_gaps_}, false}, context);
  ops::require_rank_at_least(function_, {"partial", partial.data()}, 1);
  const std::int64_t size = partial[0].shape().back();
  ops::DenseInput dense(input, size, weights, is_binary_);
  if (input.size() > 0 && (dense.weights != nullptr) != (reduce_ == Reduce::kSum)) {
    fail(ErrorCode::kInvalidValue, {function_, "weights"},
         "must be given if this Combiner has weights, and only then");
  }
  if (input.rank() == 2) dense.keys.fold = core::Fold::kFromAbove;
  const Dims shape = input.rank() == 2 ? Dims{dense.keys.slot_batches(), size} : Dims{size};
  const ops::Call call = require_writable(function_, partial, shape,
                                          {{"input", &input}, {"weights", dense.weights}}, context);
  if (input.size() == 0) return;
  call.run([&](const MutableTensorView& totals) {
    return core::BincountProblem{function_, dense.keys, totals, dense.weights, true};
  });
}

void Combiner::merge(Partial partial, std::span<const TensorView> later,
                     const Context& context) const {
  const reducers::Reducer reducer{reduce_, working_dtype_, has_gaps_};
  const Parts parts(reducer, fill_.has_value());
  const Outputs fields = fields_of(function_, "partial", partial, parts, context);
  const std::vector<MutableTensorView> later_views = as_partial(later);
  const Outputs later_fields = fields_of(function_, "later", later_views, parts, context);
  ops::require_same_shape(function_, {"later", later.data()}, {"partial", partial.data()});
  for (const TensorView& field : partial) {
    for (const TensorView& other : later)
      require_apart(function_, {"partial", &field}, "later", other);
  }
  require_writable(function_, partial, partial[0].shape(), {{"", &nothing()}}, context)
      .run([&](const MutableTensorView& first) {
        return reducers::PartialProblem{reducer, first.size(), &fields, &later_fields, fields};
      });
}

Tensor Combiner::finish(std::span<const TensorView> partial,
                        const std::optional<MutableTensorView>& out, const Context& context) const {
  const reducers::Reducer reducer{reduce_, working_dtype_, has_gaps_};
  const std::vector<MutableTensorView> views = as_partial(partial);
  const Outputs fields =
      fields_of(function_, "partial", views, {reducer, fill_.has_value()}, context);
  const ops::Call call(function_, {{"partial", partial.data()}},
                       {result_dtype_, partial[0].shape(), out}, context);
  for (const TensorView& field : partial) {
    if (out && out->data() != nullptr) require_apart(function_, {"out", &*out}, "partial", field);
  }
  return call.run([&](const MutableTensorView& result) {
    const reducers::Output output{reducer.traits().result, &result, fill_, reduce_, ddof_};
    return reducers::PartialProblem{reducer, result.size(), &fields, nullptr, output, is_binary_};
  });
}

}  // namespace segbin
