// Positions sorted by segment: what `Segments` and `Graph` keep, and what back ends read of them.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"
#include "segbin/graph.h"
#include "segbin/segments.h"
#include "segbin/tensor.h"

namespace segbin::core {

/// Group `g` holds the positions from `order[starts[g]]` up to `order[starts[g + 1]]`, ascending.
/// Invalid ids are in no group. An index into `order` is called an entry.
struct Groups {
  std::int64_t size_of(std::int64_t group) const { return starts[group + 1] - starts[group]; }
  std::int64_t entry_count() const { return starts[count]; }
  Range entries_of(Range groups) const {
    return {starts[groups.first], starts[groups.end()] - starts[groups.first]};
  }

  const std::uint32_t* order;
  const std::uint32_t* starts;
  std::int64_t count;
};

/// Edges grouped by one of their ends, with the other end of each entry.
struct Edges {
  Groups groups;
  const std::uint32_t* neighbours;
};

/// The memory behind a `Groups`.
struct StoredGroups {
  StoredGroups(std::int64_t ids, std::int64_t groups)
      : order(DType::kUInt32, {ids}), starts(DType::kUInt32, {groups + 1}) {}

  Groups view() const {
    return {static_cast<const std::uint32_t*>(order.data()),
            static_cast<const std::uint32_t*>(starts.data()), starts.size() - 1};
  }

  Tensor order;
  Tensor starts;
};

struct StoredSegments {
  static const StoredSegments& of(const Segments& segments) { return *segments.stored_; }

  Tensor ids;
  StoredGroups groups;
};

/// The memory behind an `Edges`.
struct StoredEdges {
  StoredEdges(std::int64_t edges, std::int64_t nodes)
      : groups(edges, nodes), neighbours(DType::kUInt32, {edges}) {}

  Edges view() const {
    return {groups.view(), static_cast<const std::uint32_t*>(neighbours.data())};
  }

  StoredGroups groups;
  Tensor neighbours;
};

struct StoredGraph {
  static const StoredGraph& of(const Graph& graph) { return *graph.stored_; }

  Tensor edge_index;
  StoredEdges by_source;
  StoredEdges by_target;
};

}  // namespace segbin::core
