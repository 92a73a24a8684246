#include "support/graph_calls.h"

#include <algorithm>

#include "segbin/segbin.h"

namespace segbin::test {
namespace {

EdgeList edges_of(const OnGraph& on) {
  return EdgeList::of_graph(on.edge_index, on.sources, on.targets);
}

/// Made within each call, since making it is a call of the library too, and may fail like one.
Graph graph_of(const OnGraph& on, const Context& context) {
  return Graph::bipartite(view_of(on.edge_index), on.sources, on.targets, threads_of(context));
}

/// Gives `call` the index that its forward pass would have found, if it needs one.
Array add_index(TestCall& call, const EdgeList& edges, const Array& x,
                const std::optional<Array>& weight, Reduce reduce) {
  if (!is_extreme(reduce)) return longs({});
  return call.inputs.emplace("index", reduce_messages(edges, x, weight, reduce).index)
      .first->second;
}

}  // namespace

TestCall OnGraph::aggregate(const Array& x, const std::optional<Array>& weight,
                            Reduce reduce) const {
  TestCall call("aggregate", Family::kGraph, {{"x", x}});
  if (weight) call.inputs.emplace("weight", *weight);
  const auto calling = [=, on = *this](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["x"], graph_of(on, context),
                      {views["weight"], reduce, views.out, index_destination(views)}, context);
    };
  };
  call.can_do_without_scratch = true;
  call.run = calling(segbin::aggregate);
  call.plan = calling(plan_aggregate);
  call.expected = [=, *this] {
    return Expected(reduce_messages(edges_of(*this), x, weight, reduce).result);
  };
  return call;
}

TestCall OnGraph::locate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const {
  return giving_index(aggregate(x, weight, reduce),
                      reduce_messages(edges_of(*this), x, weight, reduce).index);
}

TestCall OnGraph::backward(const Array& grad, const Array& x, const std::optional<Array>& weight,
                           Reduce reduce) const {
  TestCall call("aggregate_backward", Family::kGraph, {{"grad", grad}});
  if (weight) call.inputs.emplace("weight", *weight);
  const Array index = add_index(call, edges_of(*this), x, weight, reduce);
  const auto calling = [=, on = *this](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["grad"], graph_of(on, context),
                      {views["weight"], reduce, views["index"], views.out}, context);
    };
  };
  call.can_do_without_scratch = true;
  call.run = calling(aggregate_backward);
  call.plan = calling(plan_aggregate_backward);
  call.expected = [=, *this] {
    return Expected(gradient_for_rows(edges_of(*this), grad, weight, reduce, index));
  };
  return call;
}

TestCall OnGraph::weight_backward(const Array& grad, const Array& x, bool per_head,
                                  Reduce reduce) const {
  TestCall call("aggregate_weight_backward", Family::kExp, {{"grad", grad}, {"x", x}});
  const Array index = add_index(call, edges_of(*this), x, std::nullopt, reduce);
  const auto calling = [=, on = *this](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["grad"], *views["x"], graph_of(on, context),
                      {per_head, reduce, views["index"], views.out}, context);
    };
  };
  call.can_do_without_scratch = true;
  call.run = calling(aggregate_weight_backward);
  call.plan = calling(plan_aggregate_weight_backward);
  call.expected = [=, *this] {
    Dims shape{edge_index.shape()[1]};
    if (per_head) shape.push_back(x.shape()[1]);
    return gradient_for_weights(edges_of(*this), grad, x, shape, reduce, index);
  };
  return call;
}

}  // namespace segbin::test
