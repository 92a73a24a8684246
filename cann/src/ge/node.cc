#include "ge/node.h"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "ge/failure.h"

namespace ge::detail {

/// Owns a set of connected nodes. If each node owned its inputs, a cycle would leak and a long
/// chain would overflow the stack as it was destroyed.
struct NodePool : std::enable_shared_from_this<NodePool> {
  std::vector<std::unique_ptr<Node>> nodes;
  /// The pool that took over the nodes, for the operators that still hold this one.
  std::shared_ptr<NodePool> successor;
};

std::shared_ptr<Node> make_node(const std::string& name, const std::string& type_name) {
  static std::atomic<std::uint64_t> unnamed_count = 0;
  const auto pool = std::make_shared<NodePool>();
  Node& node = *pool->nodes.emplace_back(std::make_unique<Node>());
  node.name = name.empty() && !type_name.empty() ? concat(type_name, '#', unnamed_count++) : name;
  node.type_name = type_name;
  node.type = find_operator_type(type_name);
  if (node.type) node.inputs.resize(node.type->inputs.size());
  node.pool = pool.get();
  return {pool, &node};
}

void tie_lifetimes(const Node& a, const Node& b) {
  // Threads that build separate graphs may share a node that they only read.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  NodePool* larger = a.pool;
  NodePool* smaller = b.pool;
  if (larger == smaller) return;
  // Merging by size keeps both the work and the chains of successors logarithmic.
  if (larger->nodes.size() < smaller->nodes.size()) std::swap(larger, smaller);
  smaller->successor = larger->shared_from_this();
  for (; !smaller->nodes.empty(); smaller->nodes.pop_back()) {
    larger->nodes.push_back(std::move(smaller->nodes.back()));
    larger->nodes.back()->pool = larger;
  }
}

std::vector<const Node*> in_dependency_order(std::span<const Operator> roots) {
  struct Visit {
    const Node* node;
    std::size_t next_edge;
  };
  std::vector<const Node*> order;
  std::unordered_map<const Node*, bool> finished;
  std::vector<Visit> path;  // In place of recursion, as a chain may be of any length.

  const auto enter = [&](const Node* node) {
    if (!node) return;
    const auto [entry, is_new] = finished.try_emplace(node, false);
    if (is_new) {
      path.push_back({node, 0});
    } else if (!entry->second) {
      fail("the graph has a cycle: node ", quote(node->name), " depends on itself through node ",
           quote(path.back().node->name));
    }
  };

  for (const Operator& root : roots) {
    enter(&Access::node(root));
    while (!path.empty()) {
      const Node& node = *path.back().node;
      const std::size_t edge = path.back().next_edge++;
      if (edge < node.inputs.size()) {
        enter(node.inputs[edge].source);
      } else if (edge - node.inputs.size() < node.control_inputs.size()) {
        enter(node.control_inputs[edge - node.inputs.size()]);
      } else {
        finished[&node] = true;
        order.push_back(&node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace ge::detail
