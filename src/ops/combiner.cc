#include "segbin/combiner.h"

#include <limits>
#include <new>

#include "core/overlap.h"
#include "ops/dense_bincount.h"
#include "ops/gaps.h"
#include "ops/result_dtypes.h"
#include "ops/segmentation.h"

namespace segbin {
namespace {

using ops::fail;
using reducers::ExactPartialProblem;
using reducers::Outputs;
using reducers::PartialProblem;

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

/// Checks that no field overlaps another, or one of `inputs`. Returns the first field's `Call`.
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

/// A `Call` needs an input to take its device from. This serves the methods that have none.
const TensorView& nothing() {
  static const TensorView empty(nullptr, DType::kInt64, {0});
  return empty;
}

[[noreturn]] void fail_for_lack_of_memory(std::string_view op) {
  fail(ErrorCode::kOutOfMemory, op, "cannot allocate the list of a partial result's fields");
}

}  // namespace

/// What a partial result keeps: some parts of a reducer's slot, or else the state of an exact sum.
struct Combiner::Fields {
  explicit Fields(const Combiner& combiner)
      : op(combiner.function_),
        reducer{combiner.reduce_, combiner.working_dtype_, combiner.has_gaps_} {
    if (combiner.is_exact_) {
      count = exact.emplace(reducers::ExactFormat::of(*combiner.data_dtype_)).fields();
    } else {
      const bool needs_count = combiner.fill_ || reducer.traits().result < 0;
      count = reducer.fields().count + (needs_count && !reducer.has_gaps ? 1 : 0);
    }
  }

  reducers::Part part(int field) const {
    return field < reducer.fields().count ? field : reducers::kCount;
  }

  DType dtype(int field) const {
    return exact || part(field) == reducers::kCount ? DType::kInt64
                                                    : reducer.fields().dtypes[field];
  }

  /// Checks a partial result on its own. Gives its fields as outputs, unless the sum is exact.
  Outputs check(std::string_view name, Partial partial, const Context& context) const {
    if (std::ssize(partial) != count) {
      fail(ErrorCode::kInvalidValue, {op, name}, "must have ", count, " fields, got ",
           partial.size());
    }
    Outputs outputs;
    for (int i = 0; i < count; ++i) {
      const ops::Input field{name, &partial[i]};
      ops::require_dtype(op, field, {dtype(i)});
      ops::require_same_shape(op, field, {"its first field", partial.data()});
      ops::require_readable(op, {field}, context);
      if (!exact) outputs.push_back({part(i), &partial[i]});
    }
    return outputs;
  }

  std::string_view op;
  reducers::Reducer reducer;
  std::optional<reducers::ExactFormat> exact;
  int count;
};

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
  combiner.is_exact_ = recipe.is_exact;
  combiner.has_gaps_ = recipe.reducer.has_gaps;
  combiner.skips_nan_ = recipe.skips_nan;
  return combiner;
}

Combiner Combiner::for_counts(std::optional<DType> weights, std::optional<DType> dtype,
                              bool exact) {
  const bool has_float_weights = weights && core::is_float(*weights);
  Combiner combiner;
  combiner.function_ = "bincount";
  combiner.reduce_ = has_float_weights ? Reduce::kSum : Reduce::kCount;
  combiner.working_dtype_ = has_float_weights ? DType::kFloat64 : DType::kInt64;
  combiner.result_dtype_ =
      ops::bincount_dtype("bincount", weights, ops::RequestedDType(dtype, std::nullopt));
  if (exact && has_float_weights) {
    combiner.data_dtype_ = weights;
    combiner.is_exact_ = combiner.has_gaps_ = true;
  }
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

std::vector<DType> Combiner::field_dtypes() const try {
  const Fields fields(*this);
  std::vector<DType> dtypes(fields.count);
  for (int i = 0; i < fields.count; ++i) dtypes[i] = fields.dtype(i);
  return dtypes;
} catch (const std::bad_alloc&) {
  fail_for_lack_of_memory(function_);
}

std::optional<std::size_t> Combiner::position_field() const noexcept {
  if (!reducers::traits_of(reduce_).keeps_positions) return std::nullopt;
  return reducers::kPositionField;
}

void Combiner::start(Partial partial, const Context& context) const {
  const Fields kept(*this);
  const Outputs fields = kept.check("partial", partial, context);
  const std::int64_t size = partial[0].size();
  const ops::Call call =
      require_writable(function_, partial, partial[0].shape(), {{"", &nothing()}}, context);
  kept.exact ? call.solve(ExactPartialProblem{{*kept.exact, partial}, size})
             : call.solve(PartialProblem{kept.reducer, size, nullptr, nullptr, fields});
}

void Combiner::add(Partial partial, const TensorView& data, const TensorView& segment_ids,
                   const PieceOptions& options, const Context& context) const try {
  if (!data_dtype_) {
    fail(ErrorCode::kInvalidValue, function_, "this Combiner is not for segment_reduce");
  }
  const Fields kept(*this);
  Outputs fields = kept.check("partial", partial, context);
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
  std::vector<MutableTensorView> slots;
  slots.reserve(partial.size());
  for (const MutableTensorView& field : partial)
    slots.push_back(*ops::Permuted().of(&field, segments.slots()));
  for (int i = 0; i < fields.size(); ++i) fields[i].view = &slots[i];
  const auto make_problem = [&](const MutableTensorView& /*first*/) {
    return reducers::ReduceProblem{
        .op = function_,
        .data = *rows.of(&data, segments.rows()),
        .keys = keys,
        .width = segments.width(),
        .reducer = kept.reducer,
        .outputs = fields,
        .precise_width = is_precise_ ? keys.batches * segments.width() : 0,
        .accumulate = true,
        .first_position = options.first_position,
        .gaps = gaps.with(skips_nan_),
        .exact =
            kept.exact ? std::optional(reducers::Exactness{*kept.exact, slots}) : std::nullopt};
  };
  call.run(make_problem, [&] { segments.report_bad_id(); });
} catch (const std::bad_alloc&) {
  fail_for_lack_of_memory(function_);
}

void Combiner::add_dense_bincount(Partial partial, const TensorView& input,
                                  const std::optional<TensorView>& weights,
                                  const Context& context) const {
  if (function_ != "dense_bincount") {
    fail(ErrorCode::kInvalidValue, function_, "this Combiner is not for dense_bincount");
  }
  Fields(*this).check("partial", partial, context);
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
                     const Context& context) const try {
  const Fields kept(*this);
  const Outputs fields = kept.check("partial", partial, context);
  const std::vector<MutableTensorView> later_views = as_partial(later);
  const Outputs later_fields = kept.check("later", later_views, context);
  ops::require_same_shape(function_, {"later", later.data()}, {"partial", partial.data()});
  for (const TensorView& field : partial) {
    for (const TensorView& other : later)
      require_apart(function_, {"partial", &field}, "later", other);
  }
  const std::int64_t size = partial[0].size();
  const ops::Call call =
      require_writable(function_, partial, partial[0].shape(), {{"", &nothing()}}, context);
  if (kept.exact) {
    call.solve(ExactPartialProblem{{*kept.exact, partial}, size, later_views});
    return;
  }
  call.run([&](const MutableTensorView& /*first*/) {
    return PartialProblem{kept.reducer, size, &fields, &later_fields, fields};
  });
} catch (const std::bad_alloc&) {
  fail_for_lack_of_memory(function_);
}

Tensor Combiner::finish(std::span<const TensorView> partial,
                        const std::optional<MutableTensorView>& out, const Context& context) const {
  return finish_or_continue(partial, out, false, context);
}

Tensor Combiner::finish_onto(std::span<const TensorView> partial, const MutableTensorView& out,
                             const Context& context) const {
  if (!is_exact_ || fill_) {
    fail(ErrorCode::kInvalidValue, function_,
         "this Combiner is not for an exact sum without a fill");
  }
  return finish_or_continue(partial, out, true, context);
}

Tensor Combiner::finish_or_continue(std::span<const TensorView> partial,
                                    const std::optional<MutableTensorView>& out, bool accumulate,
                                    const Context& context) const try {
  const Fields kept(*this);
  const std::vector<MutableTensorView> views = as_partial(partial);
  const Outputs fields = kept.check("partial", views, context);
  const ops::Call call(function_, {{"partial", partial.data()}},
                       {result_dtype_, partial[0].shape(), out}, context);
  for (const TensorView& field : partial) {
    if (out && out->data() != nullptr) require_apart(function_, {"out", &*out}, "partial", field);
  }
  const auto output = [&](const MutableTensorView& result) {
    return reducers::Output{kept.reducer.traits().result, &result, fill_, reduce_, ddof_};
  };
  if (kept.exact) {
    return call.run([&](const MutableTensorView& result) {
      return ExactPartialProblem{{*kept.exact}, result.size(), views, output(result), accumulate};
    });
  }
  return call.run([&](const MutableTensorView& result) {
    return PartialProblem{kept.reducer, result.size(),  &fields,
                          nullptr,      output(result), is_binary_};
  });
} catch (const std::bad_alloc&) {
  fail_for_lack_of_memory(function_);
}

}  // namespace segbin
