#include "support/group_calls.h"

#include <algorithm>
#include <string>

#include "segbin/segbin.h"

namespace segbin::test {
namespace {

bool is_extreme(Reduce reduce) { return reduce == Reduce::kMax || reduce == Reduce::kMin; }

OutOfRange policy(const Segmented& by) { return by.drop ? OutOfRange::kDrop : OutOfRange::kRaise; }

EdgeList edges_of(const Segmented& by) { return EdgeList::of_segments(by.ids, by.count); }

EdgeList edges_of(const OnGraph& on) {
  return EdgeList::of_graph(on.edge_index, on.sources, on.targets);
}

/// Made within each call, since making it is a call of the library too, and may fail like one.
Graph graph_of(const OnGraph& on, const Context& context) {
  const int threads = std::max(context.threads, 0);  // A bad count is for the call to refuse.
  return Graph::bipartite(view_of(on.edge_index), on.sources, on.targets, {.threads = threads});
}

/// `function(views, context, ids and count, or segments)` runs, and `planner` plans.
template <typename Function, typename Planner>
void bind(Call& call, const Segmented& by, Function function, Planner planner) {
  call.inputs.emplace("segment_ids", by.ids);
  call.run = [=](const Views& views, const Context& context) {
    const TensorView ids = *views["segment_ids"];
    if (!by.prepared) return function(views, context, ids, by.count);
    return function(views, context,
                    Segments(ids, by.count, policy(by), {.threads = context.threads}));
  };
  call.plan = [=](const Views& views, const Context& context) {
    Plan plan = planner(views, context, *views["segment_ids"], by.count);
    if (by.prepared) plan.scratch_bytes = 0;
    return plan;
  };
}

/// Makes `out` receive what `call` would put in the view named "index".
Call giving_index(Call call) {
  const auto plan = call.plan;
  call.plan = [=](const Views& views, const Context& context) {
    Plan planned = plan({views.inputs, std::nullopt}, context);
    planned.dtype = kInt64;
    return planned;
  };
  call.run = [plan, run = call.run](const Views& views, const Context& context) {
    Views inner{views.inputs, std::nullopt};
    Tensor index = views.out ? Tensor(*views.out) : Tensor(kInt64, plan(inner, context).shape);
    inner.inputs.emplace("index", index);
    run(inner, context);
    return index;
  };
  return call;
}

std::optional<MutableTensorView> index_destination(const Views& views) {
  const std::optional<TensorView> index = views["index"];
  if (!index) return std::nullopt;
  return MutableTensorView::from_byte_strides(const_cast<void*>(index->data()), index->dtype(),
                                              index->shape(), index->byte_strides(),
                                              index->byte_order());
}

/// Gives `call` the index that its forward pass would have found, if it needs one.
Array add_index(Call& call, const EdgeList& edges, const Array& x,
                const std::optional<Array>& weight, Reduce reduce) {
  if (!is_extreme(reduce)) return longs({});
  return call.inputs.emplace("index", reduce_messages(edges, x, weight, reduce).index)
      .first->second;
}

}  // namespace

Call Segmented::reduce(const Array& data, Reduce reduce, Scalar fill) const {
  const bool is_max = reduce == Reduce::kMax;
  const std::string name = reduce == Reduce::kMean ? "mean" : is_max ? "max" : "min";
  Call call("segment_" + name, Family::kGroups, {{"data", data}});
  const OutOfRange stray = policy(*this);
  bind(
      call, *this,
      [=](const Views& views, const Context& context, const auto&... by) {
        const TensorView rows = *views["data"];
        if (name == "mean") return segment_mean(rows, by..., {fill, views.out, stray}, context);
        const SegmentExtremeOptions options{fill, views.out, index_destination(views), stray};
        return is_max ? segment_max(rows, by..., options, context)
                      : segment_min(rows, by..., options, context);
      },
      [=](const Views& views, const Context& context, const auto&... by) {
        const TensorView rows = *views["data"];
        if (name == "mean") return plan_segment_mean(rows, by..., {fill, views.out}, context);
        return (is_max ? plan_segment_max : plan_segment_min)(rows, by..., {fill, views.out},
                                                              context);
      });
  const Number value = std::visit([](auto number) { return static_cast<Number>(number); }, fill);
  call.expected = [=, *this] {
    return Expected(reduce_messages(edges_of(*this), data, std::nullopt, reduce, value).result);
  };
  return call;
}

Call Segmented::locate(const Array& data, Reduce reduce) const {
  Call call = giving_index(this->reduce(data, reduce));
  call.expected = [=, *this] {
    return Expected(reduce_messages(edges_of(*this), data, std::nullopt, reduce).index);
  };
  return call;
}

Call Segmented::reduce_backward(const Array& grad, const Array& data, Reduce reduce) const {
  Call call("segment_reduce_backward", Family::kGroups, {{"grad", grad}});
  const Array index = add_index(call, edges_of(*this), data, std::nullopt, reduce);
  const auto options = [reduce, stray = policy(*this)](const Views& views) {
    return SegmentReduceBackwardOptions{reduce, views["index"], views.out, stray};
  };
  bind(
      call, *this,
      [=](const Views& views, const Context& context, const auto&... by) {
        return segment_reduce_backward(*views["grad"], by..., options(views), context);
      },
      [=](const Views& views, const Context& context, const auto&... by) {
        return plan_segment_reduce_backward(*views["grad"], by..., options(views), context);
      });
  call.expected = [=, *this] {
    return Expected(spread_over_rows(edges_of(*this), grad, reduce, index));
  };
  return call;
}

Call Segmented::softmax(const Array& data) const {
  Call call("segment_softmax", Family::kExp, {{"data", data}});
  bind(
      call, *this,
      [stray = policy(*this)](const Views& views, const Context& context, const auto&... by) {
        return segment_softmax(*views["data"], by..., {views.out, stray}, context);
      },
      [](const Views& views, const Context& context, const auto&... by) {
        return plan_segment_softmax(*views["data"], by..., {views.out}, context);
      });
  call.expected = [=, *this] { return test::softmax(edges_of(*this), data); };
  return call;
}

Call Segmented::softmax_backward(const Array& grad, const Array& y) const {
  Call call("segment_softmax_backward", Family::kGroups, {{"grad", grad}, {"y", y}});
  bind(
      call, *this,
      [stray = policy(*this)](const Views& views, const Context& context, const auto&... by) {
        return segment_softmax_backward(*views["grad"], *views["y"], by..., {views.out, stray},
                                        context);
      },
      [](const Views& views, const Context& context, const auto&... by) {
        return plan_segment_softmax_backward(*views["grad"], *views["y"], by..., {views.out},
                                             context);
      });
  call.expected = [=, *this] { return softmax_gradient(edges_of(*this), grad, y); };
  return call;
}

Call OnGraph::aggregate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const {
  Call call("aggregate", Family::kGroups, {{"x", x}});
  if (weight) call.inputs.emplace("weight", *weight);
  const auto calling = [=, on = *this](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["x"], graph_of(on, context),
                      {views["weight"], reduce, views.out, index_destination(views)}, context);
    };
  };
  call.run = calling(segbin::aggregate);
  call.plan = calling(plan_aggregate);
  call.expected = [=, *this] {
    return Expected(reduce_messages(edges_of(*this), x, weight, reduce).result);
  };
  return call;
}

Call OnGraph::locate(const Array& x, const std::optional<Array>& weight, Reduce reduce) const {
  Call call = giving_index(aggregate(x, weight, reduce));
  call.expected = [=, *this] {
    return Expected(reduce_messages(edges_of(*this), x, weight, reduce).index);
  };
  return call;
}

Call OnGraph::backward(const Array& grad, const Array& x, const std::optional<Array>& weight,
                       Reduce reduce) const {
  Call call("aggregate_backward", Family::kGroups, {{"grad", grad}});
  if (weight) call.inputs.emplace("weight", *weight);
  const Array index = add_index(call, edges_of(*this), x, weight, reduce);
  const auto calling = [=, on = *this](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["grad"], graph_of(on, context),
                      {views["weight"], reduce, views["index"], views.out}, context);
    };
  };
  call.run = calling(aggregate_backward);
  call.plan = calling(plan_aggregate_backward);
  call.expected = [=, *this] {
    return Expected(gradient_for_rows(edges_of(*this), grad, weight, reduce, index));
  };
  return call;
}

Call OnGraph::weight_backward(const Array& grad, const Array& x, bool per_head,
                              Reduce reduce) const {
  Call call("aggregate_weight_backward", Family::kExp, {{"grad", grad}, {"x", x}});
  const Array index = add_index(call, edges_of(*this), x, std::nullopt, reduce);
  const auto calling = [=, on = *this](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["grad"], *views["x"], graph_of(on, context),
                      {per_head, reduce, views["index"], views.out}, context);
    };
  };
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
