#include "reductions.h"

#include <optional>

#include "call.h"
#include "groupings.h"
#include "options.h"

namespace segbin::python {
namespace {

/// As `Call::run`. With `return_index`, it also points `options.index` at a new array, and returns
/// both.
template <typename Options, typename PlanFunction, typename ComputeFunction>
nb::object run_indexed(Call& call, handle out, handle return_index, Options& options,
                       const PlanFunction& plan, const ComputeFunction& compute) {
  if (!to_flag(call.argument("return_index", return_index)) || call.has_placeholder()) {
    return call.run(out, options.out, plan, compute);
  }
  const Plan layout{DType::kInt64, plan().shape, 0};
  const char* const operation = call.operation();
  if (const handle like = call.tensor_argument()) {
    const nb::object index = torch::allocate(operation, like, layout);
    options.index = torch::view_of_new(index, layout);
    return nb::make_tuple(call.run(out, options.out, plan, compute), index);
  }
  const Tensor index(layout.dtype, layout.shape);
  options.index = index;
  const nb::object result = call.run(out, options.out, plan, compute);
  return nb::make_tuple(result, numpy::adopt(operation, index));
}

/// A tracer has no edges to make a graph of. So its call is checked on an empty graph, with no rows
/// in any array, which leaves the numbers of rows for the real call to check.
class GraphCall : public Call {
 public:
  using Call::Call;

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

  Graph graph(handle edge_index, handle num_sources, handle num_targets) {
    const TensorView edges = input("edge_index", edge_index, "ids");
    if (has_placeholder()) return {{nullptr, edges.dtype(), {2, 0}}, 0};
    return graph_of(edges, to_integer(argument("num_sources", num_sources)),
                    to_integer(argument("num_targets", num_targets)));
  }
};

nb::object call_segment_extreme(Reduce reduce, handle data_object, handle ids, handle count,
                                handle fill, handle return_index, handle out_of_range, handle out) {
  const bool is_max = reduce == Reduce::kMax;
  Call call(is_max ? "segment_max" : "segment_min");
  const TensorView data = call.input("data", data_object, "any");
  const SegmentArguments segments(call, ids, count, out_of_range);
  SegmentExtremeOptions options{.fill = to_scalar(call.argument("fill", fill)),
                                .out_of_range = segments.out_of_range};
  const auto plan = is_max ? plan_segment_max : plan_segment_min;
  const auto compute = [&](const auto&... by) {
    return is_max ? segment_max(data, by..., options) : segment_min(data, by..., options);
  };
  return run_indexed(
      call, out, return_index, options,
      [&] { return plan(data, segments.ids, segments.count, options, {}); },
      [&] { return segments.apply(compute); });
}

}  // namespace

nb::object call_segment_mean(handle data_object, handle ids, handle count, handle fill,
                             handle out_of_range, handle out) {
  Call call("segment_mean");
  const TensorView data = call.input("data", data_object, "float");
  const SegmentArguments segments(call, ids, count, out_of_range);
  SegmentMeanOptions options{.fill = to_scalar(call.argument("fill", fill)),
                             .out_of_range = segments.out_of_range};
  const auto compute = [&](const auto&... by) { return segment_mean(data, by..., options); };
  return call.run(
      out, options.out,
      [&] { return plan_segment_mean(data, segments.ids, segments.count, options); },
      [&] { return segments.apply(compute); });
}

nb::object call_segment_max(handle data, handle ids, handle count, handle fill, handle return_index,
                            handle out_of_range, handle out) {
  return call_segment_extreme(Reduce::kMax, data, ids, count, fill, return_index, out_of_range,
                              out);
}

nb::object call_segment_min(handle data, handle ids, handle count, handle fill, handle return_index,
                            handle out_of_range, handle out) {
  return call_segment_extreme(Reduce::kMin, data, ids, count, fill, return_index, out_of_range,
                              out);
}

nb::object call_segment_reduce_backward(handle grad_object, handle ids, handle count, handle reduce,
                                        handle index, handle out_of_range, handle out) {
  Call call("segment_reduce_backward");
  const TensorView grad = call.input("grad", grad_object, "float");
  const SegmentArguments segments(call, ids, count, out_of_range);
  SegmentReduceBackwardOptions options{.reduce = to_reduce(call.argument("reduce", reduce)),
                                       .index = call.optional_input("index", index, "ids"),
                                       .out_of_range = segments.out_of_range};
  // A tracer's sizes may be stand-ins, which need not agree with each other.
  const std::int64_t rows =
      call.has_placeholder() && grad.rank() > 0 ? grad.shape()[0] : segments.count;
  const auto compute = [&](const auto&... by) {
    return segment_reduce_backward(grad, by..., options);
  };
  return call.run(
      out, options.out,
      [&] { return plan_segment_reduce_backward(grad, segments.ids, rows, options); },
      [&] { return segments.apply(compute); });
}

nb::object call_segment_softmax(handle data_object, handle ids, handle count, handle out_of_range,
                                handle out) {
  Call call("segment_softmax");
  const TensorView data = call.input("data", data_object, "float");
  const SegmentArguments segments(call, ids, count, out_of_range);
  SegmentSoftmaxOptions options{.out_of_range = segments.out_of_range};
  const auto compute = [&](const auto&... by) { return segment_softmax(data, by..., options); };
  return call.run(
      out, options.out,
      [&] { return plan_segment_softmax(data, segments.ids, segments.count, options); },
      [&] { return segments.apply(compute); });
}

nb::object call_segment_softmax_backward(handle grad_object, handle y_object, handle ids,
                                         handle count, handle out_of_range, handle out) {
  Call call("segment_softmax_backward");
  const TensorView grad = call.input("grad", grad_object, "float");
  const TensorView y = call.input("y", y_object, "float");
  const SegmentArguments segments(call, ids, count, out_of_range);
  SegmentSoftmaxOptions options{.out_of_range = segments.out_of_range};
  const auto compute = [&](const auto&... by) {
    return segment_softmax_backward(grad, y, by..., options);
  };
  return call.run(
      out, options.out,
      [&] { return plan_segment_softmax_backward(grad, y, segments.ids, segments.count, options); },
      [&] { return segments.apply(compute); });
}

nb::object call_aggregate(handle x_object, handle edge_index, handle num_sources,
                          handle num_targets, handle weight, handle reduce, handle return_index,
                          handle out) {
  GraphCall call("aggregate");
  const TensorView x = call.rows("x", x_object);
  const Graph graph = call.graph(edge_index, num_sources, num_targets);
  AggregateOptions options{.weight = call.optional_rows("weight", weight, "float"),
                           .reduce = to_reduce(call.argument("reduce", reduce))};
  return run_indexed(
      call, out, return_index, options, [&] { return plan_aggregate(x, graph, options); },
      [&] { return aggregate(x, graph, options); });
}

nb::object call_aggregate_backward(handle grad_object, handle edge_index, handle num_sources,
                                   handle num_targets, handle weight, handle reduce, handle index,
                                   handle out) {
  GraphCall call("aggregate_backward");
  const TensorView grad = call.rows("grad", grad_object);
  const Graph graph = call.graph(edge_index, num_sources, num_targets);
  AggregateBackwardOptions options{.weight = call.optional_rows("weight", weight, "float"),
                                   .reduce = to_reduce(call.argument("reduce", reduce)),
                                   .index = call.optional_rows("index", index, "ids")};
  return call.run(
      out, options.out, [&] { return plan_aggregate_backward(grad, graph, options); },
      [&] { return aggregate_backward(grad, graph, options); });
}

nb::object call_aggregate_weight_backward(handle grad_object, handle x_object, handle edge_index,
                                          handle num_sources, handle num_targets, handle reduce,
                                          handle per_head, handle index, handle out) {
  GraphCall call("aggregate_weight_backward");
  const TensorView grad = call.rows("grad", grad_object);
  const TensorView x = call.rows("x", x_object);
  const Graph graph = call.graph(edge_index, num_sources, num_targets);
  AggregateWeightBackwardOptions options{.per_head = to_flag(call.argument("per_head", per_head)),
                                         .reduce = to_reduce(call.argument("reduce", reduce)),
                                         .index = call.optional_rows("index", index, "ids")};
  return call.run(
      out, options.out, [&] { return plan_aggregate_weight_backward(grad, x, graph, options); },
      [&] { return aggregate_weight_backward(grad, x, graph, options); });
}

}  // namespace segbin::python
