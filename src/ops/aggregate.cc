#include "core/shape.h"
#include "ops/extremes.h"
#include "ops/groupings.h"
#include "segbin/graph.h"

namespace segbin {
namespace {

using ops::fail;
using ops::Input;
using ops::kPlan;
using ops::kRun;
using ops::optional_view;

void require_weight(std::string_view op, const TensorView* weight, Input rows, const Graph& graph) {
  if (weight == nullptr) return;
  ops::require_floats(op, {"weight", weight});
  const Dims plain{graph.num_edges()};
  const Dims& shape = rows.view->shape();
  const bool has_heads = shape.size() > 1;
  const Dims per_head = has_heads ? Dims{graph.num_edges(), shape[1]} : plain;
  const Dims& given = weight->shape();
  if (given == plain || given == per_head || given == Dims{graph.num_edges(), 1}) return;
  fail(ErrorCode::kInvalidShape, {op, "weight"}, "must have shape ", plain,
       has_heads ? " or " + to_string(per_head) : "", " for ", rows.name, " of shape ", shape,
       ", got ", weight->shape());
}

void require_features(std::string_view op, Input input, std::int64_t nodes, std::string_view unit) {
  ops::require_floats(op, input);
  ops::require_rows(op, input, nodes, unit);
}

Dims with_rows(Dims shape, std::int64_t rows) {
  shape[0] = rows;
  return shape;
}

std::int64_t width_of(const TensorView& rows) {
  return core::product(rows.shape(), 1, rows.rank());
}

/// A graph from `view_of` is unchecked, so this checks the arrays that the call will read. A plan
/// reads none. `others` is the number of nodes at the edges' other end.
template <typename Finish>
core::Edges edges_of(std::string_view op, const Graph& graph, const Graph::Grouping& grouping,
                     std::int64_t others, bool reads_order, const Context& context) {
  const core::Edges edges = ops::edges_of(grouping);
  if (graph.is_view() && std::is_same_v<const Finish, decltype(kRun)>) {
    ops::require_offsets(op, grouping.offsets, graph.num_edges(), true);
    const auto kept = [&](const TensorView& all) {
      return TensorView(all.data(), DType::kInt32, {edges.groups.entries().size});
    };
    ops::require_below(op, "neighbours", kept(grouping.neighbours), others, context);
    if (reads_order)
      ops::require_below(op, "order", kept(grouping.order), graph.num_edges(), context);
  }
  return edges;
}

/// The edges in their original order, if the graph kept them. They are reduced by
/// `edge_index[row]`.
std::optional<reducers::EdgesInOrder> in_order(const Graph& graph, int row) {
  if (graph.edge_index().size() == 0) return std::nullopt;
  const std::int64_t edges = graph.num_edges();
  const auto* const both = static_cast<const std::uint32_t*>(graph.edge_index().data());
  return {{{both + row * edges, DType::kInt32, {edges}}, both + (1 - row) * edges}};
}

template <typename Finish>
auto forward(const TensorView& x, const Graph& graph, const AggregateOptions& options,
             const Context& context, const Finish& finish) {
  constexpr std::string_view kOp = "aggregate";
  const Input x_input{"x", &x};
  const TensorView* const weight = optional_view(options.weight);
  const MutableTensorView* const index = options.index ? &*options.index : nullptr;
  require_features(kOp, x_input, graph.num_sources(), "source");
  require_weight(kOp, weight, x_input, graph);
  ops::require_sum_mean_or_extreme(kOp, options.reduce);
  const reducers::Traits& traits = reducers::traits_of(options.reduce);
  const reducers::Reducer reducer{
      index != nullptr ? ops::with_index(kOp, options.reduce) : options.reduce,
      core::working_dtype(x.dtype())};
  const ops::Call call(
      kOp, {x_input, {"weight", weight}},
      {x.dtype(), with_rows(x.shape(), graph.num_targets()), options.out, false, "out", index},
      context);
  const core::Edges edges = edges_of<Finish>(kOp, graph, graph.arrays().by_target,
                                             graph.num_sources(), weight != nullptr, context);
  return finish(call, [&](const MutableTensorView& result) {
    reducers::Output output{traits.result, &result};
    if (!traits.is_sum) output.fill = 0.0;
    reducers::AggregateProblem problem{kOp, x, width_of(x), edges, weight, reducer, output};
    problem.in_order = in_order(graph, 1);
    if (index != nullptr) problem.outputs.push_back({reducer.traits().result, index});
    return problem;
  });
}

template <typename Finish>
auto backward(const TensorView& grad, const Graph& graph, const AggregateBackwardOptions& options,
              const Context& context, const Finish& finish) {
  constexpr std::string_view kOp = "aggregate_backward";
  const Input grad_input{"grad", &grad};
  const Input weight{"weight", optional_view(options.weight)};
  const Input index{"index", optional_view(options.index)};
  require_features(kOp, grad_input, graph.num_targets(), "target");
  require_weight(kOp, weight.view, grad_input, graph);
  ops::require_index_input(kOp, options.reduce, index.view, grad_input);
  const ops::Call call(kOp, {grad_input, weight, index},
                       {grad.dtype(), with_rows(grad.shape(), graph.num_sources()), options.out},
                       context);
  const auto& [by_source, by_target] = graph.arrays();
  if (by_source.offsets.size() == 0) {
    fail(ErrorCode::kInvalidValue, {kOp, "graph"},
         "must be grouped by source, which one from from_offsets or reversed is not");
  }
  const core::Edges edges =
      edges_of<Finish>(kOp, graph, by_source, graph.num_targets(), weight.view != nullptr, context);
  std::optional<core::Groups> divisors;
  if (options.reduce == Reduce::kMean) divisors = ops::groups_of(by_target.offsets, nullptr);
  return finish(call, [&](const MutableTensorView& result) {
    return reducers::AggregateProblem{.op = kOp,
                                      .data = grad,
                                      .width = width_of(grad),
                                      .edges = edges,
                                      .weight = weight.view,
                                      .reducer = {Reduce::kSum, core::working_dtype(grad.dtype())},
                                      .outputs = reducers::Output{0, &result},
                                      .divisors = divisors,
                                      .index = index.view,
                                      .in_order = in_order(graph, 0)};
  });
}

template <typename Finish>
auto weight_backward(const TensorView& grad, const TensorView& x, const Graph& graph,
                     const AggregateWeightBackwardOptions& options, const Context& context,
                     const Finish& finish) {
  constexpr std::string_view kOp = "aggregate_weight_backward";
  const Input grad_input{"grad", &grad};
  const Input x_input{"x", &x};
  const Input index{"index", optional_view(options.index)};
  require_features(kOp, x_input, graph.num_sources(), "source");
  ops::require_dtype(kOp, grad_input, {x.dtype()});
  ops::require_shape(kOp, grad_input, with_rows(x.shape(), graph.num_targets()));
  ops::require_index_input(kOp, options.reduce, index.view, grad_input);
  Dims shape{graph.num_edges()};
  if (options.per_head) {
    ops::require_rank_at_least(kOp, x_input, 2);
    shape.push_back(x.shape()[1]);
  }
  const ops::Call call(kOp, {grad_input, x_input, index}, {x.dtype(), shape, options.out}, context);
  const core::Edges edges =
      edges_of<Finish>(kOp, graph, graph.arrays().by_target, graph.num_sources(), true, context);
  return finish(call, [&](const MutableTensorView& result) {
    return reducers::AggregateWeightBackwardProblem{
        grad, x, edges, result, options.reduce == Reduce::kMean, index.view};
  });
}

}  // namespace

Plan plan_aggregate(const TensorView& x, const Graph& graph, const AggregateOptions& options,
                    const Context& context) {
  return forward(x, graph, options, context, kPlan);
}

Tensor aggregate(const TensorView& x, const Graph& graph, const AggregateOptions& options,
                 const Context& context) {
  return forward(x, graph, options, context, kRun);
}

Plan plan_aggregate_backward(const TensorView& grad, const Graph& graph,
                             const AggregateBackwardOptions& options, const Context& context) {
  return backward(grad, graph, options, context, kPlan);
}

Tensor aggregate_backward(const TensorView& grad, const Graph& graph,
                          const AggregateBackwardOptions& options, const Context& context) {
  return backward(grad, graph, options, context, kRun);
}

Plan plan_aggregate_weight_backward(const TensorView& grad, const TensorView& x, const Graph& graph,
                                    const AggregateWeightBackwardOptions& options,
                                    const Context& context) {
  return weight_backward(grad, x, graph, options, context, kPlan);
}

Tensor aggregate_weight_backward(const TensorView& grad, const TensorView& x, const Graph& graph,
                                 const AggregateWeightBackwardOptions& options,
                                 const Context& context) {
  return weight_backward(grad, x, graph, options, context, kRun);
}

}  // namespace segbin
