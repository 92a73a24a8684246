#include "segbin/graph.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "ops/bad_id.h"
#include "ops/groupings.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "Graph";

TensorView row_of(const TensorView& matrix, int row) {
  const auto* data = static_cast<const std::byte*>(matrix.data());
  if (matrix.size() > 0) data += row * matrix.byte_strides()[0];
  return TensorView::from_byte_strides(data, matrix.dtype(), {matrix.shape()[1]},
                                       {matrix.byte_strides()[1]}, matrix.byte_order());
}

/// Fills the arrays of `grouping`, which are the graph's own.
void group(const TensorView& ends, const TensorView& other_ends, const Graph::Grouping& grouping,
           const Context& context) {
  const auto writable = [](const TensorView& view) {
    return static_cast<std::uint32_t*>(const_cast<void*>(view.data()));
  };
  std::uint32_t* const order = writable(grouping.order);
  std::uint32_t* const neighbours = writable(grouping.neighbours);
  const core::Groups groups = ops::groups_of(grouping.offsets, &grouping.order);
  cpu::group(kOp, {&ends, 1, ends.size(), groups.count, OutOfRange::kDrop}, order,
             writable(grouping.offsets), core::with_free_threads(context));
  cpu::find_neighbours(groups, other_ends.values<std::int32_t>().data(), neighbours, context);
  // The arrays keep a place for each dropped edge, as their length is the number of edges.
  const std::int64_t kept = groups.entries().size;
  std::fill(order + kept, order + ends.size(), 0);
  std::fill(neighbours + kept, neighbours + ends.size(), 0);
}

/// Moves the edges that are not from `ignore` to the front, and makes `offsets` count only those.
void drop_source(std::int64_t ignore, std::span<std::int32_t> offsets,
                 std::span<std::int32_t> order, std::int32_t* sources) {
  std::int32_t kept = 0;
  std::int32_t edge = 0;
  for (std::int32_t& end : offsets) {
    for (const std::int32_t old_end = end; edge < old_end; ++edge) {
      const std::int32_t source = sources[edge];
      order[kept] = edge;
      sources[kept] = source;
      kept += static_cast<std::int32_t>(source != ignore);
    }
    end = kept;
  }
  std::ranges::fill(order.subspan(kept), 0);
}

}  // namespace

struct Graph::Stored {
  /// Allocates `by_target` arrays of these sizes, and leaves `by_source` empty.
  static Stored by_target_alone(std::int64_t offsets, std::int64_t order, std::int64_t neighbours,
                                std::int64_t num_sources) {
    const TensorView none(nullptr, DType::kInt32, {0});
    std::vector<Tensor> memory;
    for (const std::int64_t size : {offsets, order, neighbours}) {
      memory.emplace_back(DType::kInt32, Dims{size});
    }
    const Arrays arrays{{none, none, none}, {memory[0], memory[1], memory[2]}};
    return {.arrays = arrays, .num_sources = num_sources, .memory = std::move(memory)};
  }

  Arrays arrays;
  std::int64_t num_sources;
  TensorView edge_index{nullptr, DType::kInt32, {2, 0}};
  std::vector<Tensor> memory = {};  // None for a view.
};

Graph::Graph(const TensorView& edge_index, std::int64_t num_nodes, const Context& context)
    : Graph(bipartite(edge_index, num_nodes, num_nodes, context)) {}

Graph Graph::bipartite(const TensorView& edge_index, std::int64_t num_sources,
                       std::int64_t num_targets, const Context& context) {
  return from_edges(edge_index, num_sources, num_targets, OutOfRange::kRaise, context);
}

Graph Graph::from_edges(const TensorView& edge_index, std::int64_t num_sources,
                        std::int64_t num_targets, OutOfRange out_of_range, const Context& context) {
  ops::require_ids(kOp, {"edge_index", &edge_index});
  if (edge_index.rank() != 2 || edge_index.shape()[0] != 2) {
    ops::fail(ErrorCode::kInvalidShape, {kOp, "edge_index"}, "must have shape (2, edges), got ",
              edge_index.shape());
  }
  const std::int64_t edges = edge_index.shape()[1];
  ops::require_groupable(kOp, "the number of edges", edges);
  ops::require_groupable(kOp, "num_nodes", num_sources);
  ops::require_groupable(kOp, "num_nodes", num_targets);
  ops::require_readable(kOp, {{"edge_index", &edge_index}}, context);

  Graph graph;
  graph.stored_ = ops::allocate_grouping(kOp, edge_index.size(), [&] {
    std::vector<Tensor> memory;
    const auto array = [&](const Dims& shape) -> TensorView {
      return memory.emplace_back(DType::kInt32, shape);
    };
    const TensorView copy = array({2, edges});
    const Arrays arrays{{array({num_sources + 1}), array({edges}), array({edges})},
                        {array({num_targets + 1}), array({edges}), array({edges})}};
    return std::make_shared<const Stored>(Stored{arrays, num_sources, copy, std::move(memory)});
  });
  const Stored& stored = *graph.stored_;
  std::int32_t* const copy = stored.memory[0].values<std::int32_t>().data();
  for (const int row : {0, 1}) {
    const TensorView ends = row_of(edge_index, row);
    const core::Keys keys{&ends, 1, edges, row == 0 ? num_sources : num_targets, out_of_range};
    if (cpu::copy_ids(keys, copy + row * edges, context) == core::Outcome::kDone) continue;
    ops::report_bad_id(kOp, {{row == 0 ? "edge_index[0]" : "edge_index[1]", &ends}}, {keys.bins},
                       context);
  }
  for (std::int64_t edge = 0; out_of_range == OutOfRange::kDrop && edge < edges; ++edge) {
    if (copy[edge] < 0 || copy[edges + edge] < 0) copy[edge] = copy[edges + edge] = -1;
  }
  const TensorView sources = row_of(stored.edge_index, 0);
  const TensorView targets = row_of(stored.edge_index, 1);
  group(sources, targets, stored.arrays.by_source, context);
  group(targets, sources, stored.arrays.by_target, context);
  return graph;
}

Graph Graph::from_offsets(const TensorView& sources, const TensorView& offsets,
                          std::int64_t num_sources, const GraphOffsetOptions& options,
                          const Context& context) {
  const ops::Input sources_input{"sources", &sources};
  const ops::Input offsets_input{"offsets", &offsets};
  const std::int64_t edges = sources.size();
  ops::require_ids(kOp, sources_input);
  ops::require_ids(kOp, offsets_input);
  if (options.include_last_offset || offsets.rank() != 1)
    ops::require_shape_of_offsets(kOp, offsets);
  ops::require_groupable(kOp, "the number of edges", edges);
  ops::require_groupable(kOp, "offsets' size", offsets.size());
  ops::require_groupable(kOp, "num_sources", num_sources);
  ops::require_readable(kOp, {sources_input, offsets_input}, context);

  Graph graph;
  graph.stored_ = ops::allocate_grouping(kOp, edges, [&] {
    return std::make_shared<const Stored>(
        Stored::by_target_alone(offsets.size() + (options.include_last_offset ? 0 : 1),
                                options.ignore ? edges : 0, edges, num_sources));
  });
  const auto array = [&](int i) { return graph.stored_->memory[i].values<std::int32_t>(); };
  // Copies `input`, and checks that its first `used` values are below `end`.
  const auto copy = [&](ops::Input input, std::int64_t end, std::int64_t used,
                        std::span<std::int32_t> to) {
    const std::int64_t size = input.view->size();
    core::Keys keys{.ids = input.view, .length = size, .bins = end};
    if (cpu::copy_ids(keys, to.data(), context) == core::Outcome::kDone) return;
    keys.out_of_range = OutOfRange::kDrop;
    cpu::copy_ids(keys, to.data(), context);
    if (std::ranges::count(to.first(used), -1) > 0)
      ops::report_bad_id(kOp, {input}, {end}, context);
    std::ranges::fill(to.subspan(used), 0);
  };
  array(0).back() = static_cast<std::int32_t>(offsets.size() > 0 ? edges : 0);
  copy(offsets_input, edges + 1, offsets.size(), array(0));
  ops::require_offsets(kOp, graph.arrays().by_target.offsets, edges, true);
  copy(sources_input, num_sources, array(0).back(), array(2));
  if (options.ignore) drop_source(*options.ignore, array(0), array(1), array(2).data());
  return graph;
}

Graph Graph::reversed(Tensor* used, const Context& context) const {
  if (is_view()) ops::fail(ErrorCode::kInvalidValue, kOp, "a view cannot be reversed");
  const Grouping& by_target = arrays().by_target;
  const std::int64_t edges = num_edges();
  const std::int64_t most = used != nullptr ? edges : num_sources();
  const auto stored = ops::allocate_grouping(kOp, edges, [&] {
    return std::make_shared<Stored>(Stored::by_target_alone(most + 1, edges, edges, num_targets()));
  });
  const Tensor found = ops::allocate_grouping(
      kOp, edges, [&] { return Tensor(DType::kInt32, {used != nullptr ? edges : 0}); });
  const cpu::ReversedEdges result{
      ops::writable_numbers(stored->memory[0]), ops::writable_numbers(stored->memory[1]),
      ops::writable_numbers(stored->memory[2]),
      used != nullptr && edges > 0 ? ops::writable_numbers(found) : nullptr};
  const core::Edges given = ops::edges_of(by_target);
  const std::int64_t count = cpu::reverse(kOp, given, edges > 0 ? num_sources() : most, result,
                                          core::with_free_threads(context));
  const std::int64_t kept = given.groups.entries().size;
  std::fill(result.order + kept, result.order + edges, 0);
  std::fill(result.neighbours + kept, result.neighbours + edges, 0);
  stored->arrays.by_target.offsets = TensorView(result.starts, DType::kInt32, {count + 1});
  if (used != nullptr) {
    *used = ops::allocate_grouping(kOp, edges, [&] { return Tensor(DType::kInt64, {count}); });
    std::copy_n(result.used, count, used->values<std::int64_t>().data());
  }
  Graph graph;
  graph.stored_ = stored;
  return graph;
}

Graph Graph::view_of(const Arrays& arrays) {
  for (const Grouping* grouping : {&arrays.by_source, &arrays.by_target}) {
    ops::require_numbers(kOp, "offsets", grouping->offsets);
    ops::require_shape_of_offsets(kOp, grouping->offsets);
    for (const ops::Input input :
         {ops::Input{"order", &grouping->order}, ops::Input{"neighbours", &grouping->neighbours}}) {
      ops::require_numbers(kOp, input.name, *input.view);
      ops::require_same_shape(kOp, input, {"the sources' order", &arrays.by_source.order});
    }
  }
  Graph graph;
  graph.stored_ = ops::allocate_grouping(kOp, 0, [&] {
    return std::make_shared<const Stored>(Stored{arrays, arrays.by_source.offsets.size() - 1});
  });
  return graph;
}

const Graph::Arrays& Graph::arrays() const noexcept { return stored_->arrays; }

bool Graph::is_view() const noexcept { return stored_->memory.empty(); }

const TensorView& Graph::edge_index() const noexcept { return stored_->edge_index; }

std::int64_t Graph::num_edges() const noexcept { return arrays().by_target.neighbours.size(); }

std::int64_t Graph::num_sources() const noexcept { return stored_->num_sources; }

std::int64_t Graph::num_targets() const noexcept { return arrays().by_target.offsets.size() - 1; }

}  // namespace segbin
