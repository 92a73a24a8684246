#include "ge/operator_types.h"

#include <algorithm>
#include <variant>

#include "common/product_rules.h"
#include "ge/failure.h"
#include "graph/operator_factory.h"
#include "segbin/bincount.h"
#include "segbin/segment_sum.h"

namespace ge {
namespace detail {
namespace {

using segbin::cann::require_within_bincount_limit;

constexpr int kMaxSegmentSumRank = 8;
constexpr segbin::cann::Renaming kSegmentSumNames[] = {{"data", "x"}};

Value infer_nothing(const OperatorCall&) { return {}; }

Value infer_identity(const OperatorCall& call) { return call.inputs[0]; }

Value infer_const(const OperatorCall& call) {
  Value value = refer_to(std::get<Tensor>(call.attributes.at("value")), "the attribute value");
  value.origin = Origin::kConstant;
  return value;
}

std::int64_t bin_count(const OperatorCall& call) {
  return segbin::dense_bincount_size(view_of(call.inputs[1]), view_of(call.inputs[0]).dtype());
}

Value infer_dense_bincount(const OperatorCall& call) {
  segbin::cann::require_product_has_dense_bincount();
  const Value& input = call.inputs[0];
  const Value& size = call.inputs[1];
  const Value& weights = call.inputs[2];
  require_type(input, {DT_INT32, DT_INT64}, "input");
  require_type(size, {input.type}, "size, like input,");
  require_type(weights, {DT_FLOAT}, "weights");
  if (size.origin != Origin::kConstant) fail("size must come from a Const node");

  segbin::DenseBincountOptions options;
  if (input.shape) options.weights = view_of(weights);
  const segbin::Plan plan = segbin::plan_dense_bincount(view_of(input), bin_count(call), options);
  require_within_bincount_limit("size", plan.shape.back());
  if (weights.shape) require_within_bincount_limit("weights", *weights.shape);
  if (!input.shape) return {.type = DT_FLOAT};
  require_within_bincount_limit("input", *input.shape);
  require_within_bincount_limit("output", plan.shape);
  return {.type = DT_FLOAT, .shape = plan.shape};
}

segbin::Tensor compute_dense_bincount(const OperatorCall& call) {
  return segbin::dense_bincount(
      view_of(call.inputs[0]), bin_count(call),
      {.weights = view_of(call.inputs[2]),
       .binary_output = std::get<bool>(call.attributes.at("binary_output"))});
}

Value infer_segment_sum(const OperatorCall& call) {
  const Value& x = call.inputs[0];
  const Value& ids = call.inputs[1];
  require_type(x, {DT_FLOAT16, DT_BF16, DT_FLOAT, DT_INT32, DT_INT64}, "x");
  require_type(ids, {DT_INT32, DT_INT64}, "segment_ids");
  const std::optional<std::int64_t> segments = read_integer(call.inputs[2], "num_segments");
  if (segments && *segments < 1) fail("num_segments must be positive, but is ", *segments);
  if (x.shape && (x.shape->empty() || x.shape->size() > kMaxSegmentSumRank)) {
    fail("x must have rank 1 to ", kMaxSegmentSumRank, ", but has rank ", x.shape->size());
  }
  if (!x.shape || !ids.shape) return {.type = x.type};
  // segbin would also take ids of other shapes.
  if (const segbin::Dims rows{(*x.shape)[0]}; *ids.shape != rows) {
    fail("segment_ids must have shape ", segbin::to_string(rows),
         ", one id for each row of x, but has shape ", segbin::to_string(*ids.shape));
  }

  const segbin::Plan plan =
      segbin::plan_segment_sum(view_of(x), view_of(ids), segments.value_or(1));
  if (!segments) return {.type = x.type};
  return {.type = x.type, .shape = plan.shape};
}

segbin::Tensor compute_segment_sum(const OperatorCall& call) {
  return segbin::segment_sum(view_of(call.inputs[0]), view_of(call.inputs[1]),
                             read_integer(call.inputs[2], "num_segments").value());
}

}  // namespace

const OperatorType* find_operator_type(std::string_view name) {
  // Never destroyed, as a static `Session` may be used after this file's statics are gone.
  static const auto& types = *new std::vector<OperatorType>{
      // The session connects `x` to the tensor that it is fed.
      {"Data", {"x"}, "y", {{"index", std::int64_t{0}}}, infer_identity, nullptr},
      {"Const", {}, "y", {{"value", Tensor()}}, infer_const, nullptr},
      {"Identity", {"x"}, "y", {}, infer_identity, nullptr},
      {"NoOp", {}, "", {}, infer_nothing, nullptr},
      {"DenseBincount",
       {"input", "size", "weights"},
       "output",
       {{"binary_output", false}},
       infer_dense_bincount,
       compute_dense_bincount},
      {"UnsortedSegmentSum",
       {"x", "segment_ids", "num_segments"},
       "y",
       {},
       infer_segment_sum,
       compute_segment_sum,
       kSegmentSumNames},
  };
  const auto found = std::ranges::find(types, name, &OperatorType::name);
  return found == types.end() ? nullptr : &*found;
}

}  // namespace detail

bool OperatorFactory::IsExistOp(const detail::Text& type) {
  return detail::find_operator_type(type.value) != nullptr;
}

}  // namespace ge
