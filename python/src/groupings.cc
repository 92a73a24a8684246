#include "groupings.h"

#include <nanobind/ndarray.h>

#include <unordered_map>
#include <vector>

#include "options.h"

namespace segbin::python {
namespace {

const TensorView& ids_of(const Segments& segments) { return segments.segment_ids(); }
const TensorView& ids_of(const Graph& graph) { return graph.edge_index(); }

/// By the address of their ids. The GIL guards it. It is never destroyed, as an array may outlive
/// the statics.
template <typename Grouping>
std::unordered_map<const void*, Grouping>& live() {
  static auto* const groupings = new std::unordered_map<const void*, Grouping>;
  return *groupings;
}

template <typename Grouping>
nb::object keep_alive_in_array(const Grouping& grouping) {
  const TensorView& ids = ids_of(grouping);
  void* const data = const_cast<void*>(ids.data());
  const nb::capsule owner(data, [](void* address) noexcept { live<Grouping>().erase(address); });
  live<Grouping>().emplace(data, grouping);
  const std::vector<std::size_t> shape(ids.shape().begin(), ids.shape().end());
  return nb::ndarray<nb::numpy, std::int32_t>(data, shape.size(), shape.data(), owner).cast();
}

template <typename Grouping>
const Grouping* find(const TensorView& ids) {
  const auto found = live<Grouping>().find(ids.data());
  if (found == live<Grouping>().end()) return nullptr;
  const TensorView& own = ids_of(found->second);
  const bool is_same = ids.is_dense() && ids.dtype() == own.dtype() && ids.shape() == own.shape();
  return is_same ? &found->second : nullptr;
}

}  // namespace

nb::object call_group_ids(nb::handle segment_ids, nb::handle num_segments,
                          nb::handle out_of_range) {
  Call call("Segments");
  const TensorView ids = call.input("segment_ids", segment_ids, "ids");
  const std::int64_t count = to_integer(call.argument("num_segments", num_segments));
  const OutOfRange policy = to_out_of_range(call.argument("out_of_range", out_of_range));
  return keep_alive_in_array(without_gil([&] { return Segments(ids, count, policy); }));
}

nb::object call_group_edges(nb::handle edge_index, nb::handle num_sources, nb::handle num_targets) {
  Call call("Graph");
  const TensorView edges = call.input("edge_index", edge_index, "ids");
  const std::int64_t sources = to_integer(call.argument("num_nodes", num_sources));
  const std::int64_t targets = to_integer(call.argument("num_nodes", num_targets));
  return keep_alive_in_array(
      without_gil([&] { return Graph::bipartite(edges, sources, targets); }));
}

SegmentArguments::SegmentArguments(Call& call, nb::handle segment_ids, nb::handle num_segments,
                                   nb::handle policy)
    : ids(call.input("segment_ids", segment_ids, "ids")),
      count(to_size(call.argument("num_segments", num_segments))),
      out_of_range(to_out_of_range(call.argument("out_of_range", policy))) {
  // A grouping may have dropped ids, which only a call that drops them too can take.
  if (out_of_range != OutOfRange::kDrop) return;
  const Segments* const found = find<Segments>(ids);
  if (found != nullptr && found->num_segments() == count) segments_ = found;
}

Graph graph_of(const TensorView& edge_index, std::int64_t num_sources, std::int64_t num_targets) {
  const Graph* const found = find<Graph>(edge_index);
  if (found != nullptr && found->num_sources() == num_sources &&
      found->num_targets() == num_targets) {
    return *found;
  }
  return without_gil([&] { return Graph::bipartite(edge_index, num_sources, num_targets); });
}

}  // namespace segbin::python
