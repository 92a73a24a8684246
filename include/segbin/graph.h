// Message passing on a graph, without storing a message for each edge. Scratch memory is optional
// for all of these functions; see `Context::workspace`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/segment_reductions.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `Graph::from_offsets`.
struct GraphOffsetOptions {
  /// Whether the last offset is the end of the last target's edges. If false, the offsets are only
  /// the starts, and the last target has all the edges that remain.
  bool include_last_offset = true;
  /// A source whose edges are dropped, like an embedding's padding id. The other edges keep their
  /// numbers, so an array of weights still has an entry for every edge.
  std::optional<std::int64_t> ignore = std::nullopt;
};

/// Directed edges, checked once and grouped both by target and by source, for any number of calls.
/// It keeps a copy of the edges and never changes. Copies share their memory, which is 24 bytes for
/// each edge and 8 for each node.
class SEGBIN_API Graph {
 public:
  /// The edges grouped by one of their two ends, in compressed sparse row form.
  struct Grouping {
    /// The edges of node `n` are the entries of `order` from `offsets[n]` up to, but not including,
    /// `offsets[n + 1]`.
    TensorView offsets;
    /// The numbers of the edges, sorted by node.
    TensorView order;
    /// For each entry of `order`, the node at the edge's other end.
    TensorView neighbours;
  };

  /// Everything that `aggregate` and its gradients need of a `Graph`, as dense int32 arrays on the
  /// CPU. `view_of` makes a graph from them again.
  struct Arrays {
    Grouping by_source;
    Grouping by_target;
  };

  /// `edge_index` has shape `(2, edges)` and any integer type, with the sources in row 0 and the
  /// targets in row 1. There must be fewer than 2^31 edges, and fewer than 2^31 nodes.
  Graph(const TensorView& edge_index, std::int64_t num_nodes, const Context& context = {});

  /// A graph whose sources and targets are numbered separately.
  static Graph bipartite(const TensorView& edge_index, std::int64_t num_sources,
                         std::int64_t num_targets, const Context& context = {});

  /// Like `bipartite`, but `out_of_range` says what to do with an edge that has an end outside the
  /// nodes. A dropped edge becomes -1 at both ends in `edge_index()`. All edges keep their numbers,
  /// so an array of weights still has an entry for each.
  static Graph from_edges(const TensorView& edge_index, std::int64_t num_sources,
                          std::int64_t num_targets, OutOfRange out_of_range,
                          const Context& context = {});

  /// A graph whose edges are sorted by target already, as the ids of embedding bags are. `sources`
  /// has the source of each edge, in row-major order. Target `t` has the edges from `offsets[t]` up
  /// to, but not including, `offsets[t + 1]`. The offsets start at 0, and edges after the last
  /// offset are dropped.
  ///
  /// The result is grouped by target only, so it needs no sort, and its cost does not depend on
  /// `num_sources`. Its `by_source` arrays and `edge_index()` are empty, and `aggregate_backward`
  /// refuses it: use `reversed` for gradients. Without `ignore`, its `order` is empty too.
  static Graph from_offsets(const TensorView& sources, const TensorView& offsets,
                            std::int64_t num_sources, const GraphOffsetOptions& options = {},
                            const Context& context = {});

  /// A graph that refers to the arrays that `arrays()` returned, or to copies of them. They must
  /// outlive the graph and stay unchanged.
  ///
  /// Each call on it checks that the arrays that it reads cannot cause an access out of bounds,
  /// which is far faster than grouping again. Nothing checks that the arrays agree with each other.
  static Graph view_of(const Arrays& arrays);

  /// The graph with every edge turned round, and with the same edge numbers. `aggregate` on it
  /// gives the gradient of a sum. Like a graph from `from_offsets`, it is grouped by target only. A
  /// graph from `view_of` cannot be reversed.
  ///
  /// If `used` is not null, only the sources that have an edge become targets, so the others cost
  /// no time or memory. `*used` then receives those sources in ascending order, as int64.
  Graph reversed(Tensor* used = nullptr, const Context& context = {}) const;

  /// The grouped edges, for storing them or for `view_of`.
  const Arrays& arrays() const noexcept;
  /// Whether the graph came from `view_of`.
  bool is_view() const noexcept;

  /// The edges, as dense int32 of shape `(2, edges)`. It is empty for a graph from `view_of`,
  /// `from_offsets` or `reversed`.
  const TensorView& edge_index() const noexcept;
  /// The number of edges, including any that were dropped.
  std::int64_t num_edges() const noexcept;
  std::int64_t num_sources() const noexcept;
  std::int64_t num_targets() const noexcept;

 private:
  struct Stored;

  Graph() = default;

  std::shared_ptr<const Stored> stored_;
};

/// The optional arguments of `aggregate`.
struct AggregateOptions {
  /// A factor for each edge, of any float dtype. Its shape is `(edges)`, or `(edges, heads)` if `x`
  /// has shape `(sources, heads, ...)`.
  std::optional<TensorView> weight = std::nullopt;
  /// How a target combines its messages: `kSum`, `kMean`, `kMax` or `kMin`.
  Reduce reduce = Reduce::kSum;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// For `kMax` and `kMin`: receives the first edge that gives each extreme, or -1 for a target
  /// without edges. It is int64, with the result's shape.
  std::optional<MutableTensorView> index = std::nullopt;
};

/// Sends the message `weight[e] * x[source[e]]` along each edge `e`, and reduces the messages at
/// each target, in the order of the edges. A target without edges gets zero. `x` holds floats, with
/// a row for each source, and the result has a row for each target.
///
/// The arithmetic is float32 unless `x` is float64. Each product is rounded before it is added, so
/// the result equals that of `segment_sum`, `segment_max` or `segment_min` on the messages, bit for
/// bit and on every instruction set. A mean is that sum divided by the number of edges.
///
///     const std::vector<int> edges{0, 1, 2,    // sources
///                                  1, 2, 1};   // targets
///     const segbin::Graph graph({edges, {2, 3}}, 3);
///     segbin::aggregate(std::vector{1.F, 2.F, 4.F}, graph).to_vector<float>();  // {0, 5, 2}
SEGBIN_API Tensor aggregate(const TensorView& x, const Graph& graph,
                            const AggregateOptions& options = {}, const Context& context = {});

/// The `Plan` of `aggregate`.
SEGBIN_API Plan plan_aggregate(const TensorView& x, const Graph& graph,
                               const AggregateOptions& options = {}, const Context& context = {});

/// The optional arguments of `aggregate_backward`.
struct AggregateBackwardOptions {
  /// The weights that were given to `aggregate`.
  std::optional<TensorView> weight = std::nullopt;
  /// The reduction that was given to `aggregate`.
  Reduce reduce = Reduce::kSum;
  /// The `index` that `aggregate` wrote. It is required for `kMax` and `kMin`, and refused
  /// otherwise.
  std::optional<TensorView> index = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// The gradient of `aggregate` with respect to `x`, given the gradient `grad` of its result.
SEGBIN_API Tensor aggregate_backward(const TensorView& grad, const Graph& graph,
                                     const AggregateBackwardOptions& options = {},
                                     const Context& context = {});

/// The `Plan` of `aggregate_backward`.
SEGBIN_API Plan plan_aggregate_backward(const TensorView& grad, const Graph& graph,
                                        const AggregateBackwardOptions& options = {},
                                        const Context& context = {});

/// The optional arguments of `aggregate_weight_backward`.
struct AggregateWeightBackwardOptions {
  /// Whether the weights had shape `(edges, heads)` rather than `(edges)`. The result has the same
  /// shape.
  bool per_head = false;
  /// The reduction that was given to `aggregate`.
  Reduce reduce = Reduce::kSum;
  /// The `index` that `aggregate` wrote. It is required for `kMax` and `kMin`, and refused
  /// otherwise.
  std::optional<TensorView> index = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// The gradient of `aggregate` with respect to `weight`, in the dtype of `x` and `grad`. For `kSum`
/// it is the dot product of `grad[target[e]]` and `x[source[e]]`. Its last bits vary with the
/// instruction set.
SEGBIN_API Tensor aggregate_weight_backward(const TensorView& grad, const TensorView& x,
                                            const Graph& graph,
                                            const AggregateWeightBackwardOptions& options = {},
                                            const Context& context = {});

/// The `Plan` of `aggregate_weight_backward`.
SEGBIN_API Plan plan_aggregate_weight_backward(const TensorView& grad, const TensorView& x,
                                               const Graph& graph,
                                               const AggregateWeightBackwardOptions& options = {},
                                               const Context& context = {});

}  // namespace segbin
