#include "groupings.h"

#include <initializer_list>
#include <limits>

#include "define.h"
#include "options.h"
#include "segbin/reduce.h"

namespace segbin::python {
namespace {

using nb::handle;

// Never released, because a static's destructor runs after the interpreter has gone.
struct Classes {
  handle segments;
  handle graph;
  handle checked_name;
};

// Initialised under the GIL. A static initialiser's lock could deadlock with a thread that waits
// for the GIL.
const Classes& classes() {
  static Classes found;
  if (!found.graph) {
    const nb::object module = nb::module_::import_("segbin._groupings");
    found = {nb::object(module.attr("Segments")).release(),
             nb::object(module.attr("Graph")).release(), intern("_checked")};
  }
  return found;
}

bool is_instance(handle value, handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

/// Gives `(checked, arrays)`. The arrays keep `checked`, which owns their memory, alive.
nb::tuple with_arrays(const nb::object& checked,
                      std::initializer_list<std::optional<TensorView>> views) {
  nb::list arrays;
  for (const auto& view : views) arrays.append(view ? numpy::borrow(*view, checked) : nb::none());
  return nb::make_tuple(checked, nb::tuple(arrays));
}

nb::tuple with_arrays(const Segments& segments) {
  const auto& [offsets, segment_ids, order] = segments.arrays();
  return with_arrays(nb::cast(segments), {offsets, segment_ids, order});
}

nb::tuple with_arrays(const Graph& graph) {
  const auto& [by_source, by_target] = graph.arrays();
  return with_arrays(nb::cast(graph),
                     {by_source.offsets, by_source.order, by_source.neighbours, by_target.offsets,
                      by_target.order, by_target.neighbours, graph.edge_index()});
}

/// Reads the arrays of a grouping that has no checked object, in the order of `with_arrays`.
class StoredArrays {
 public:
  explicit StoredArrays(const Argument& grouping)
      : grouping_(grouping), arrays_(grouping.value.attr("_arrays")) {}

  TensorView operator[](int i) const { return torch::view(at(i)); }

  std::optional<TensorView> optional(int i) const { return unless_none(torch::view, at(i)); }

 private:
  Argument at(int i) const { return {grouping_.operation, grouping_.name, arrays_[i]}; }

  Argument grouping_;
  nb::tuple arrays_;
};

Segments to_segments(const Argument& segments, const Context& context) {
  const nb::object checked = checked_of(segments.value);
  if (!checked.is_none()) return nb::cast<const Segments&>(checked);
  const StoredArrays stored(segments);
  const Segments::Arrays arrays{stored[0], stored.optional(1), stored.optional(2)};
  if (arrays.offsets.device() != Device()) {
    const nb::object before = segments.value.attr("_checked_before")();
    if (!before.is_none()) return nb::cast<const Segments&>(before);
  }
  return without_gil([&] { return Segments::view_of(arrays, context); });
}

/// An array of a `Segments` on a GPU, in torch's memory. The Python object keeps it alive.
struct DeviceArray {
  DeviceArray(const Invocation& call, const Dims& shape, Device device)
      : tensor(call.allocate({DType::kInt32, shape, 0, device}, view)) {}

  std::optional<MutableTensorView> view;
  nb::object tensor;
};

nb::tuple group_ids_on_gpu(const Invocation& call, const TensorView& ids, std::int64_t count,
                           OutOfRange policy) {
  const DeviceArray offsets(call, {count + 1}, ids.device());
  const DeviceArray copy(call, ids.shape(), ids.device());
  const DeviceArray order(call, {ids.size()}, ids.device());
  const Segments segments = call.compute([&] {
    return Segments::from_ids_into(ids, {*offsets.view, *copy.view, *order.view}, policy,
                                   call.context());
  });
  return nb::make_tuple(segments, nb::make_tuple(offsets.tensor, copy.tensor, order.tensor));
}

/// Spares allocating GPU arrays for a count that the library will refuse.
bool is_groupable(std::int64_t count) {
  return count >= 0 && count <= std::numeric_limits<std::int32_t>::max();
}

nb::tuple group_ids(handle segment_ids, handle num_segments, handle out_of_range) {
  Invocation call("Segments");
  const TensorView ids = call.input("segment_ids", segment_ids, "ids");
  const auto given = unless_none(to_integer, call.argument("num_segments", num_segments));
  const OutOfRange policy = to_out_of_range(call.argument("out_of_range", out_of_range));
  const std::int64_t count =
      given ? *given : call.compute([&] { return infer_num_segments(ids, call.context()); });
  if (ids.device() != Device() && is_groupable(count) && is_groupable(ids.size())) {
    return group_ids_on_gpu(call, ids, count, policy);
  }
  return with_arrays(call.compute([&] { return Segments(ids, count, policy, call.context()); }));
}

nb::tuple group_offsets(handle offsets_object) {
  Invocation call("Segments.from_offsets");
  const TensorView offsets = call.input("offsets", offsets_object, "ids");
  if (offsets.device() != Device() && is_groupable(offsets.size())) {
    const DeviceArray copy(call, offsets.shape(), offsets.device());
    const Segments segments = call.compute(
        [&] { return Segments::from_offsets_into(offsets, *copy.view, call.context()); });
    return nb::make_tuple(segments, nb::make_tuple(copy.tensor, nb::none(), nb::none()));
  }
  return with_arrays(call.compute([&] { return Segments::from_offsets(offsets, call.context()); }));
}

nb::tuple group_edges(handle edge_index, handle num_sources, handle num_targets,
                      handle out_of_range) {
  Invocation call("Graph");
  const TensorView edges = call.input("edge_index", edge_index, "ids");
  const std::int64_t sources = to_integer(call.argument("num_nodes", num_sources));
  const std::int64_t targets = to_integer(call.argument("num_nodes", num_targets));
  const OutOfRange policy = to_out_of_range(call.argument("out_of_range", out_of_range));
  return with_arrays(call.compute(
      [&] { return Graph::from_edges(edges, sources, targets, policy, call.context()); }));
}

nb::tuple with_arrays_by_target(const Graph& graph) {
  const auto& [offsets, order, neighbours] = graph.arrays().by_target;
  return with_arrays(nb::cast(graph), {offsets, order, neighbours});
}

nb::tuple group_bags(handle sources_object, handle offsets_object, handle num_sources,
                     handle includes_end, handle ignore) {
  Invocation call("Graph");
  const TensorView sources = call.input("sources", sources_object, "ids");
  const TensorView offsets = call.input("offsets", offsets_object, "ids");
  const std::int64_t count = to_integer(call.argument("num_sources", num_sources));
  const GraphOffsetOptions options{to_flag(call.argument("includes_end", includes_end)),
                                   unless_none(to_integer, call.argument("ignore", ignore))};
  return with_arrays_by_target(call.compute(
      [&] { return Graph::from_offsets(sources, offsets, count, options, call.context()); }));
}

/// Returns the reversed graph, and with `only_used` the sources that became its targets.
nb::tuple reverse_bags(handle graph_object, handle only_used) {
  const Invocation call("Graph");
  const Graph graph = to_graph(call.argument("graph", graph_object));
  Tensor used(DType::kInt64, {0});
  Tensor* const wanted = to_flag(call.argument("only_used", only_used)) ? &used : nullptr;
  const Graph reversed = call.compute([&] { return graph.reversed(wanted, call.context()); });
  return nb::make_tuple(with_arrays_by_target(reversed), numpy::adopt(call.operation(), used));
}

}  // namespace

void define_groupings(nb::module_& module) {
  nb::class_<Segments>(module, "CheckedSegments");  // NOLINT(bugprone-unused-raii): it registers.
  nb::class_<Graph>(module, "CheckedGraph");        // NOLINT(bugprone-unused-raii)
  define(module, "group_ids", group_ids, "segment_ids", "num_segments", "out_of_range");
  define(module, "group_offsets", group_offsets, "offsets");
  define(module, "group_bags", group_bags, "sources", "offsets", "num_sources", "includes_end",
         "ignore");
  define(module, "reverse_bags", reverse_bags, "graph", "only_used");
  define(module, "group_edges", group_edges, "edge_index", "num_sources", "num_targets",
         "out_of_range");
}

bool is_grouping(handle value) {
  return is_instance(value, classes().segments) || is_instance(value, classes().graph);
}

nb::object checked_of(handle grouping) { return nb::getattr(grouping, classes().checked_name); }

const Segments* checked_segments(handle value) {
  if (!is_instance(value, classes().segments)) return nullptr;
  const nb::object checked = checked_of(value);
  if (checked.is_none()) return nullptr;
  const auto& segments = nb::cast<const Segments&>(checked);
  return segments.arrays().offsets.device() == Device() ? &segments : nullptr;
}

SegmentArguments::SegmentArguments(Invocation& call, handle segment_ids, handle num_segments,
                                   handle out_of_range) {
  const Argument count = call.argument("num_segments", num_segments);
  if (numpy::is_plain_array(segment_ids) || !is_instance(segment_ids, classes().segments)) {
    ids_ = call.input("segment_ids", segment_ids, "ids");
    count_ = unless_none(to_size, count);
    if (!count_ && call.has_placeholder()) count_ = 1;  // There are no ids to read.
  } else if (num_segments.is_none()) {
    segments_ = to_segments(call.argument("segment_ids", segment_ids), call.context());
  } else {
    count.refuse(ErrorCode::kInvalidDType, "must be left out where Segments are given");
  }
  out_of_range_ = to_out_of_range(call.argument("out_of_range", out_of_range));
}

Graph to_graph(const Argument& graph) {
  if (!is_instance(graph.value, classes().graph)) {
    graph.refuse(ErrorCode::kInvalidDType,
                 "must be a segbin.Graph, got " + describe(graph.value.type().attr("__name__")));
  }
  const nb::object checked = checked_of(graph.value);
  if (!checked.is_none()) return nb::cast<const Graph&>(checked);
  const StoredArrays stored(graph);
  return Graph::view_of({{stored[0], stored[1], stored[2]}, {stored[3], stored[4], stored[5]}});
}

}  // namespace segbin::python
