// What lies behind `Operator` and `Graph`.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ge/operator_types.h"
#include "graph/graph.h"
#include "graph/operator.h"

namespace ge::detail {

struct NodePool;

struct Node {
  struct Input {
    const Node* source = nullptr;
    std::optional<TensorDesc> desc;
  };

  std::string name;
  std::string type_name;
  /// Null if `type_name` is not supported.
  const OperatorType* type = nullptr;
  std::vector<Input> inputs;
  std::vector<const Node*> control_inputs;
  std::optional<TensorDesc> output_desc;
  /// Those that were set. Nothing changes a tensor in here, so it can be shared.
  Attributes attributes;
  /// The first mistake in a call that could not report it.
  std::string mistake;
  NodePool* pool = nullptr;

  bool has_output() const { return type && !type->output.empty(); }
  bool is_data() const { return type_name == "Data"; }
};

std::shared_ptr<Node> make_node(const std::string& name, const std::string& type_name);

/// Makes two nodes live as long as each other, so that either may point to the other.
void tie_lifetimes(const Node& a, const Node& b);

/// `roots` and all that they depend on, each after its inputs. Fails on a cycle.
std::vector<const Node*> in_dependency_order(std::span<const Operator> roots);

struct GraphState {
  std::string name;
  std::vector<Operator> inputs;
  std::vector<Operator> outputs;
  /// What is wrong with the latest call of `SetOutputs`, if anything.
  std::string outputs_mistake;
  /// For look-up by name.
  std::vector<Operator> kept;
  std::unordered_map<std::string, std::size_t> kept_positions;
};

struct Access {
  static Node& node(const Operator& op) { return *op.node_; }
  static GraphState& state(const Graph& graph) { return *graph.state_; }
};

}  // namespace ge::detail
