#include "ops/segmented.h"
#include "segbin/graph.h"

namespace segbin {
namespace {

using ops::fail;
using ops::Input;
using ops::optional_view;

void require_weight(std::string_view op, const TensorView* weight, Input rows, const Graph& graph) {
  if (weight == nullptr) return;
  ops::require_floats(op, {"weight", weight});
  const Dims plain{graph.num_edges()};
  const Dims& shape = rows.view->shape();
  const bool has_heads = shape.size() > 1;
  const Dims per_head = has_heads ? Dims{graph.num_edges(), shape[1]} : plain;
  if (weight->shape() == plain || weight->shape() == per_head) return;
  fail(ErrorCode::kInvalidShape, op, "weight must have shape ", plain,
       has_heads ? " or " + to_string(per_head) : "", " for ", rows.name, " of shape ", shape,
       ", got ", weight->shape());
}

void require_features(std::string_view op, Input input, std::int64_t nodes, std::string_view unit) {
  ops::require_floats(op, input);
  ops::require_rows(op, input, nodes, unit);
}

ops::Call check(const TensorView& x, const Graph& graph, const AggregateOptions& options,
                const Context& context) {
  constexpr std::string_view kOp = "aggregate";
  const Input x_input{"x", &x};
  const std::initializer_list<Input> inputs{x_input, {"weight", optional_view(options.weight)}};
  require_features(kOp, x_input, graph.num_sources(), "source");
  require_weight(kOp, optional_view(options.weight), x_input, graph);
  const ops::Call call(kOp, inputs,
                       {x.dtype(), ops::with_rows(x.shape(), graph.num_targets()), options.out},
                       context);
  ops::require_index_result(kOp, options.reduce, options.index, call, inputs, context);
  return call;
}

ops::Call check(const TensorView& grad, const Graph& graph, const AggregateBackwardOptions& options,
                const Context& context) {
  constexpr std::string_view kOp = "aggregate_backward";
  const Input grad_input{"grad", &grad};
  const Input weight{"weight", optional_view(options.weight)};
  const Input index{"index", optional_view(options.index)};
  require_features(kOp, grad_input, graph.num_targets(), "target");
  require_weight(kOp, weight.view, grad_input, graph);
  ops::require_index_input(kOp, options.reduce, index.view, grad_input);
  return {kOp,
          {grad_input, weight, index},
          {grad.dtype(), ops::with_rows(grad.shape(), graph.num_sources()), options.out},
          context};
}

ops::Call check(const TensorView& grad, const TensorView& x, const Graph& graph,
                const AggregateWeightBackwardOptions& options, const Context& context) {
  constexpr std::string_view kOp = "aggregate_weight_backward";
  const Input grad_input{"grad", &grad};
  const Input x_input{"x", &x};
  const Input index{"index", optional_view(options.index)};
  require_features(kOp, x_input, graph.num_sources(), "source");
  ops::require_dtype(kOp, grad_input, {x.dtype()});
  if (const Dims shape = ops::with_rows(x.shape(), graph.num_targets()); grad.shape() != shape) {
    fail(ErrorCode::kInvalidShape, kOp, "grad must have shape ", shape, ", got ", grad.shape());
  }
  ops::require_index_input(kOp, options.reduce, index.view, grad_input);
  Dims shape{graph.num_edges()};
  if (options.per_head) {
    ops::require_rank_at_least(kOp, x_input, 2);
    shape.push_back(x.shape()[1]);
  }
  return {kOp, {grad_input, x_input, index}, {x.dtype(), shape, options.out}, context};
}

Plan plan_of(const ops::Call& call) { return {call.layout().dtype(), call.shape(), 0}; }

}  // namespace

Plan plan_aggregate(const TensorView& x, const Graph& graph, const AggregateOptions& options,
                    const Context& context) {
  return plan_of(check(x, graph, options, context));
}

Tensor aggregate(const TensorView& x, const Graph& graph, const AggregateOptions& options,
                 const Context& context) {
  Tensor result = check(x, graph, options, context).obtain_result();
  const MutableTensorView* const index = options.index ? &*options.index : nullptr;
  ops::require_data("aggregate", {"index", index});
  cpu::run(core::AggregateProblem{x, core::StoredGraph::of(graph), optional_view(options.weight),
                                  result, options.reduce, index},
           context);
  return result;
}

Plan plan_aggregate_backward(const TensorView& grad, const Graph& graph,
                             const AggregateBackwardOptions& options, const Context& context) {
  return plan_of(check(grad, graph, options, context));
}

Tensor aggregate_backward(const TensorView& grad, const Graph& graph,
                          const AggregateBackwardOptions& options, const Context& context) {
  Tensor result = check(grad, graph, options, context).obtain_result();
  cpu::run(core::AggregateBackwardProblem{grad, core::StoredGraph::of(graph),
                                          optional_view(options.weight), result, options.reduce,
                                          optional_view(options.index)},
           context);
  return result;
}

Plan plan_aggregate_weight_backward(const TensorView& grad, const TensorView& x, const Graph& graph,
                                    const AggregateWeightBackwardOptions& options,
                                    const Context& context) {
  return plan_of(check(grad, x, graph, options, context));
}

Tensor aggregate_weight_backward(const TensorView& grad, const TensorView& x, const Graph& graph,
                                 const AggregateWeightBackwardOptions& options,
                                 const Context& context) {
  Tensor result = check(grad, x, graph, options, context).obtain_result();
  cpu::run(core::AggregateWeightBackwardProblem{grad, x, core::StoredGraph::of(graph), result,
                                                options.reduce, optional_view(options.index)},
           context);
  return result;
}

}  // namespace segbin
