// Segments and Graph.
#include "segbin/segments.h"

#include <memory>

#include "ops/bad_id.h"
#include "ops/segmented.h"
#include "segbin/graph.h"

namespace segbin {
namespace {

using ops::fail;

template <typename Stored, typename Make>
std::shared_ptr<const Stored> allocate(std::string_view op, std::int64_t ids, const Make& make) {
  try {
    return std::make_shared<const Stored>(make());
  } catch (const std::exception&) {  // A tensor's `Error`, or the pointer's `std::bad_alloc`.
    fail(ErrorCode::kOutOfMemory, op, "cannot allocate the grouping of ", ids, " ids");
  }
}

MutableTensorView row_of(const TensorView& matrix, int row) {
  auto* data = static_cast<std::byte*>(const_cast<void*>(matrix.data()));
  if (matrix.size() > 0) data += row * matrix.byte_strides()[0];
  return MutableTensorView::from_byte_strides(data, matrix.dtype(), {matrix.shape()[1]},
                                              {matrix.byte_strides()[1]}, matrix.byte_order());
}

}  // namespace

Segments::Segments(const TensorView& segment_ids, std::int64_t num_segments,
                   OutOfRange out_of_range, const Context& context) {
  constexpr std::string_view kOp = "Segments";
  const core::Segmentation segments{segment_ids, num_segments, out_of_range};
  ops::require_groupable(kOp, segments);
  ops::require_readable(kOp, {{"segment_ids", &segment_ids}}, context);

  const std::int64_t size = segment_ids.size();
  stored_ = allocate<core::StoredSegments>(kOp, size, [&] {
    return core::StoredSegments{{DType::kInt32, {size}}, {size, num_segments}};
  });
  const core::GroupingProblem problem{kOp, segments, stored_->ids, stored_->groups};
  if (cpu::run(problem, context) != core::Outcome::kDone) {
    ops::report_bad_segment_id(kOp, segments, context);
  }
}

const TensorView& Segments::segment_ids() const noexcept { return stored_->ids; }

std::int64_t Segments::num_segments() const noexcept { return stored_->groups.view().count; }

Graph::Graph(const TensorView& edge_index, std::int64_t num_nodes, const Context& context)
    : Graph(bipartite(edge_index, num_nodes, num_nodes, context)) {}

Graph Graph::bipartite(const TensorView& edge_index, std::int64_t num_sources,
                       std::int64_t num_targets, const Context& context) {
  constexpr std::string_view kOp = "Graph";
  ops::require_ids(kOp, {"edge_index", &edge_index});
  if (edge_index.rank() != 2 || edge_index.shape()[0] != 2) {
    fail(ErrorCode::kInvalidShape, kOp, "edge_index must have shape (2, edges), got ",
         edge_index.shape());
  }
  const std::int64_t edges = edge_index.shape()[1];
  ops::require_groupable(kOp, "the number of edges", edges);
  ops::require_groupable(kOp, "num_nodes", num_sources);
  ops::require_groupable(kOp, "num_nodes", num_targets);
  ops::require_readable(kOp, {{"edge_index", &edge_index}}, context);

  Graph graph;
  graph.stored_ = allocate<core::StoredGraph>(kOp, edge_index.size(), [&] {
    return core::StoredGraph{
        {DType::kInt32, {2, edges}}, {edges, num_sources}, {edges, num_targets}};
  });
  const core::StoredGraph& stored = *graph.stored_;
  const auto group = [&](int row, std::string_view name, const core::StoredGroups& groups) {
    const TensorView ends = row_of(edge_index, row);
    const core::Segmentation nodes{ends, groups.view().count, OutOfRange::kRaise};
    const MutableTensorView copy = row_of(stored.edge_index, row);
    const core::GroupingProblem problem{kOp, nodes, copy, groups};
    if (cpu::run(problem, context) != core::Outcome::kDone) {
      ops::report_bad_id(kOp, {{name, &ends}}, {nodes.count}, context);
    }
  };
  group(0, "edge_index[0]", stored.by_source.groups);
  group(1, "edge_index[1]", stored.by_target.groups);
  cpu::find_neighbours(stored, context);
  return graph;
}

const TensorView& Graph::edge_index() const noexcept { return stored_->edge_index; }

std::int64_t Graph::num_edges() const noexcept { return stored_->edge_index.shape()[1]; }

std::int64_t Graph::num_sources() const noexcept { return stored_->by_source.groups.view().count; }

std::int64_t Graph::num_targets() const noexcept { return stored_->by_target.groups.view().count; }

}  // namespace segbin
