// The functions of graphs.
#include <optional>

#include "define.h"
#include "groupings.h"
#include "invocation.h"
#include "operators.h"
#include "options.h"

namespace segbin::python {
namespace {

using nb::handle;

/// A tracer has no edges to make a graph of. So its call is checked on an empty graph, with no rows
/// in any array, which leaves the numbers of rows for the real call to check.
class GraphInvocation : public Invocation {
 public:
  using Invocation::Invocation;

  TensorView rows(const char* name, handle value, const char* list_kind = "float") {
    const TensorView view = input(name, value, list_kind);
    if (!has_placeholder() || view.rank() == 0) return view;
    Dims shape = view.shape();
    shape[0] = 0;
    return {nullptr, view.dtype(), shape};
  }

  std::optional<TensorView> optional_rows(const char* name, handle value, const char* list_kind) {
    if (value.is_none()) return std::nullopt;
    return rows(name, value, list_kind);
  }

  Graph graph(handle value) const {
    if (has_placeholder()) return {{nullptr, DType::kInt32, {2, 0}}, 0};
    return to_graph(argument("graph", value));
  }
};

nb::object call_aggregate(handle x_object, handle graph_object, handle weight, handle reduce,
                          handle return_index, handle out) {
  GraphInvocation call("aggregate");
  const TensorView x = call.rows("x", x_object);
  const Graph graph = call.graph(graph_object);
  AggregateOptions options{.weight = call.optional_rows("weight", weight, "float"),
                           .reduce = to_aggregation(call.argument("reduce", reduce))};
  return call.run_indexed(
      out, return_index, options, [&] { return plan_aggregate(x, graph, options, call.context()); },
      [&] { return aggregate(x, graph, options, call.context()); });
}

nb::object call_aggregate_backward(handle grad_object, handle graph_object, handle weight,
                                   handle reduce, handle index, handle out) {
  GraphInvocation call("aggregate_backward");
  const TensorView grad = call.rows("grad", grad_object);
  const Graph graph = call.graph(graph_object);
  AggregateBackwardOptions options{.weight = call.optional_rows("weight", weight, "float"),
                                   .reduce = to_aggregation(call.argument("reduce", reduce)),
                                   .index = call.optional_rows("index", index, "ids")};
  return call.run(
      out, options.out,
      [&] { return plan_aggregate_backward(grad, graph, options, call.context()); },
      [&] { return aggregate_backward(grad, graph, options, call.context()); });
}

nb::object call_aggregate_weight_backward(handle grad_object, handle x_object, handle graph_object,
                                          handle reduce, handle per_head, handle index,
                                          handle out) {
  GraphInvocation call("aggregate_weight_backward");
  const TensorView grad = call.rows("grad", grad_object);
  const TensorView x = call.rows("x", x_object);
  const Graph graph = call.graph(graph_object);
  AggregateWeightBackwardOptions options{.per_head = to_flag(call.argument("per_head", per_head)),
                                         .reduce = to_aggregation(call.argument("reduce", reduce)),
                                         .index = call.optional_rows("index", index, "ids")};
  return call.run(
      out, options.out,
      [&] { return plan_aggregate_weight_backward(grad, x, graph, options, call.context()); },
      [&] { return aggregate_weight_backward(grad, x, graph, options, call.context()); });
}

}  // namespace

void define_aggregates(nb::module_& module) {
  define(module, "aggregate", call_aggregate, "x", "graph", "weight", "reduce", "return_index",
         "out");
  define(module, "aggregate_backward", call_aggregate_backward, "grad", "graph", "weight", "reduce",
         "index", "out");
  define(module, "aggregate_weight_backward", call_aggregate_weight_backward, "grad", "x", "graph",
         "reduce", "per_head", "index", "out");
}

}  // namespace segbin::python
