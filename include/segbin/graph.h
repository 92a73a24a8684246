// Message passing on a graph, without an array of messages. All of these functions can do without
// scratch memory; see `Context::workspace`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/segment_reductions.h"
#include "segbin/tensor.h"

namespace segbin {

struct GraphOffsetOptions {
  /// If false, the offsets are only the starts, and the last target has all the edges that remain.
  bool includes_end = true;
  /// The edges from this source are dropped, but keep their numbers and their weights' places.
  std::optional<std::int64_t> ignore = std::nullopt;
};

/// Directed edges, checked once and grouped both by target and by source. It keeps a copy of them
/// and never changes. Copies share their memory, which is 24 bytes an edge and 8 a node.
class SEGBIN_API Graph {
 public:
  /// The edges grouped by one of their ends.
  struct Grouping {
    /// Node `n` has the edges `order[offsets[n]]` up to `order[offsets[n + 1]]`.
    TensorView offsets;
    TensorView order;
    /// The other end of each edge of `order`.
    TensorView neighbours;
  };

  /// All that the functions here read of a `Graph`, as dense int32 arrays on the CPU.
  struct Arrays {
    Grouping by_source;
    Grouping by_target;
  };

  /// `edge_index` has shape `(2, edges)` and any integer type, with the sources in row 0 and the
  /// targets in row 1. Edges and nodes each number below 2^31.
  Graph(const TensorView& edge_index, std::int64_t num_nodes, const Context& context = {});

  /// A graph whose sources and targets are numbered separately.
  static Graph bipartite(const TensorView& edge_index, std::int64_t num_sources,
                         std::int64_t num_targets, const Context& context = {});

  /// As `bipartite`, with a choice for an edge that names no node. One that is dropped keeps its
  /// number and its weight's place, and is -1 at both ends in `edge_index()`.
  static Graph from_edges(const TensorView& edge_index, std::int64_t num_sources,
                          std::int64_t num_targets, OutOfRange out_of_range,
                          const Context& context = {});

  /// Target `t` has the edges from `offsets[t]` up to `offsets[t + 1]`, as a bag of embeddings has.
  /// The offsets start at 0, and any edge after the last is dropped. `sources` has each edge's
  /// source, in row-major order.
  ///
  /// It is not grouped by source, so it takes no sort, and no time or memory for each source. Its
  /// `by_source` arrays and `edge_index()` are empty, and `aggregate_backward` refuses it; see
  /// `reversed`. Without `ignore`, its `order` is empty too, as the edges are in order.
  static Graph from_offsets(const TensorView& sources, const TensorView& offsets,
                            std::int64_t num_sources, const GraphOffsetOptions& options = {},
                            const Context& context = {});

  /// Refers to what `arrays()` gave, or to copies of it, which must outlive the result and stay
  /// unchanged. Each call checks that those it reads lead to no access outside an array, in a time
  /// far below that of grouping. It does not check that they agree with each other.
  static Graph view_of(const Arrays& arrays);

  /// The same edges, with the same numbers, from the targets to the sources. `aggregate` on it
  /// gives the gradient of a sum. Like one from `from_offsets`, it is grouped by target alone.
  ///
  /// With `used`, only the sources that have an edge become targets, and it receives those in
  /// ascending order, as int64. No time or memory then goes to the others. A view is refused.
  Graph reversed(Tensor* used = nullptr, const Context& context = {}) const;

  const Arrays& arrays() const noexcept;
  bool is_view() const noexcept;

  /// As dense int32. It is empty after `view_of`.
  const TensorView& edge_index() const noexcept;
  std::int64_t num_edges() const noexcept;
  std::int64_t num_sources() const noexcept;
  std::int64_t num_targets() const noexcept;

 private:
  struct Stored;

  Graph() = default;

  std::shared_ptr<const Stored> stored_;
};

struct AggregateOptions {
  /// Of any float dtype, with shape `(edges)`, or `(edges, heads)` for `x` of `(sources, heads,
  /// ...)`.
  std::optional<TensorView> weight = std::nullopt;
  /// `kSum`, `kMean`, `kMax` or `kMin`.
  Reduce reduce = Reduce::kSum;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// For `kMax` and `kMin`: receives the first edge that gives each extreme, or -1 for a target
  /// without edges. It is int64, with the result's shape.
  std::optional<MutableTensorView> index = std::nullopt;
};

/// Each target reduces `weight[e] * x[source[e]]` over its edges `e`, in their order, and is zero
/// if it has none. `x` holds floats, one row for each source; the result has one for each target.
///
/// The arithmetic is float32 unless `x` is float64. Each product is rounded before it is added, so
/// the bits are those of `segment_sum`, `segment_max` or `segment_min` on the messages, on every
/// instruction set. A mean is that sum over the number of edges.
///
///     const std::vector<int> edges{0, 1, 2,    // sources
///                                  1, 2, 1};   // targets
///     const segbin::Graph graph({edges, {2, 3}}, 3);
///     segbin::aggregate(std::vector{1.F, 2.F, 4.F}, graph).to_vector<float>();  // {0, 5, 2}
SEGBIN_API Tensor aggregate(const TensorView& x, const Graph& graph,
                            const AggregateOptions& options = {}, const Context& context = {});

SEGBIN_API Plan plan_aggregate(const TensorView& x, const Graph& graph,
                               const AggregateOptions& options = {}, const Context& context = {});

struct AggregateBackwardOptions {
  /// These two as they were given to `aggregate`.
  std::optional<TensorView> weight = std::nullopt;
  Reduce reduce = Reduce::kSum;
  /// What `aggregate` gave as `index`. `kMax` and `kMin` need it, and no other takes it.
  std::optional<TensorView> index = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// The gradient of `aggregate` for `x`, from the gradient `grad` of its result.
SEGBIN_API Tensor aggregate_backward(const TensorView& grad, const Graph& graph,
                                     const AggregateBackwardOptions& options = {},
                                     const Context& context = {});

SEGBIN_API Plan plan_aggregate_backward(const TensorView& grad, const Graph& graph,
                                        const AggregateBackwardOptions& options = {},
                                        const Context& context = {});

struct AggregateWeightBackwardOptions {
  /// Whether the weights had shape `(edges, heads)`, as the result then does, and not `(edges)`.
  bool per_head = false;
  Reduce reduce = Reduce::kSum;
  /// What `aggregate` gave as `index`. `kMax` and `kMin` need it, and no other takes it.
  std::optional<TensorView> index = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// The gradient of `aggregate` for `weight`, in the dtype of `x` and `grad`. For `kSum` it is the
/// dot product of `grad[target[e]]` and `x[source[e]]`, whose last bits vary with the instruction
/// set.
SEGBIN_API Tensor aggregate_weight_backward(const TensorView& grad, const TensorView& x,
                                            const Graph& graph,
                                            const AggregateWeightBackwardOptions& options = {},
                                            const Context& context = {});

SEGBIN_API Plan plan_aggregate_weight_backward(const TensorView& grad, const TensorView& x,
                                               const Graph& graph,
                                               const AggregateWeightBackwardOptions& options = {},
                                               const Context& context = {});

}  // namespace segbin
