#include "ge/program.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>

#include "ge/data_types.h"
#include "ge/failure.h"

namespace ge::detail {
namespace {

using Positions = std::unordered_map<const Node*, std::size_t>;

/// The attributes that the operator reads, with defaults for those that were not set.
Attributes complete_attributes(const Node& node) {
  constexpr std::string_view kKinds[] = {"a bool",   "an integer", "a float",
                                         "a string", "a Tensor",   "a list of integers"};
  static_assert(std::size(kKinds) == std::variant_size_v<Attribute>);
  Attributes attributes = node.type->defaults;
  for (auto& [name, value] : attributes) {
    const auto given = node.attributes.find(name);
    if (given == node.attributes.end()) {
      if (std::holds_alternative<Tensor>(value)) fail("its attribute ", name, " is not set");
    } else if (given->second.index() != value.index()) {
      fail("its attribute ", name, " must be ", kKinds[value.index()], ", but is ",
           kKinds[given->second.index()]);
    } else {
      value = given->second;
    }
  }
  return attributes;
}

Program::Step make_step(const Node& node, const Positions& positions) {
  if (!node.mistake.empty()) fail(node.mistake);
  Program::Step step{node.name, node.type, complete_attributes(node), {}};
  if (node.output_desc) require_row_major(node.output_desc->GetFormat(), "its output");
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Node::Input& input = node.inputs[i];
    const std::string what = "its input " + std::string(node.type->inputs[i]);
    if (input.desc) require_row_major(input.desc->GetFormat(), what);
    if (node.is_data()) {
      if (input.source) fail(what, " is connected, but RunGraph feeds it");
      step.declared = node.output_desc ? node.output_desc : input.desc;
    } else {
      if (!input.source) fail(what, " is not connected");
      step.inputs.push_back(positions.at(input.source));
    }
  }
  return step;
}

/// The `Data` nodes among the graph's inputs, each once.
std::vector<const Node*> data_nodes(const GraphState& graph) {
  std::vector<const Node*> nodes;
  std::unordered_set<const Node*> seen;
  for (const Operator& op : graph.inputs) {
    const Node& node = Access::node(op);
    if (node.type_name == "Const") continue;
    if (!node.is_data()) {
      fail("SetInputs takes Data nodes, but node ", quote(node.name), " is of type ",
           node.type_name);
    }
    if (seen.insert(&node).second) nodes.push_back(&node);
  }
  return nodes;
}

/// Puts `Data` nodes in the order of the tensors that they are fed; see `Graph::SetInputs`.
std::vector<const Node*> in_feed_order(const std::vector<const Node*>& nodes) {
  std::vector<const Node*> order(nodes.size());
  std::vector<const Node*> rest;
  for (const Node* node : nodes) {
    const auto attribute = node->attributes.find("index");
    if (attribute == node->attributes.end()) {
      rest.push_back(node);
      continue;
    }
    const std::int64_t index = std::get<std::int64_t>(attribute->second);
    at_node(node->name, node->type_name, [&] {
      if (index < 0 || index >= std::ssize(order)) {
        fail("its index is ", index, ", but the graph has ", order.size(), " Data node(s)");
      }
      if (index > 0 && order[index]) {
        fail("its index is ", index, ", as is that of node ", quote(order[index]->name));
      }
    });
    if (order[index]) {
      rest.push_back(node);
    } else {
      order[index] = node;
    }
  }
  auto next = rest.begin();
  for (const Node*& node : order) {
    if (!node) node = *next++;
  }
  return order;
}

void add_steps(Program& program, Positions& positions, const std::vector<const Node*>& nodes) {
  std::unordered_set<std::string_view> names;
  for (const Node* node : nodes) {
    if (node->type_name.empty()) fail("an input or output of the graph is an empty Operator");
    if (!node->type) {
      fail("node ", quote(node->name), " is of the unsupported type ", quote(node->type_name));
    }
    if (!names.insert(node->name).second) fail("two nodes are named ", quote(node->name));
    const std::size_t position = program.steps.size();
    program.steps.push_back(
        at_node(node->name, node->type_name, [&] { return make_step(*node, positions); }));
    for (const std::size_t input : program.steps.back().inputs) {
      program.steps[input].last_use = position;
    }
    positions[node] = position;
  }
}

}  // namespace

Program compile(const GraphState& graph) {
  if (!graph.outputs_mistake.empty()) fail(graph.outputs_mistake);
  if (graph.outputs.empty()) fail("the graph has no outputs; name them with SetOutputs");
  std::vector<Operator> roots = graph.inputs;
  roots.insert(roots.end(), graph.outputs.begin(), graph.outputs.end());
  const std::vector<const Node*> nodes = in_dependency_order(roots);

  Program program;
  Positions positions;
  add_steps(program, positions, nodes);

  for (const Node* node : in_feed_order(data_nodes(graph))) {
    program.steps[positions.at(node)].feed = program.feeds.size();
    program.feeds.push_back(positions.at(node));
  }
  for (const Node* node : nodes) {
    if (node->is_data() && !program.steps[positions.at(node)].feed) {
      fail("Data node ", quote(node->name), " is missing from SetInputs");
    }
  }
  for (const Operator& op : graph.outputs) {
    const Node& node = Access::node(op);
    if (!node.has_output()) fail("node ", quote(node.name), " has no output");
    program.steps[positions.at(&node)].last_use = program.steps.size();
    program.outputs.push_back(positions.at(&node));
  }
  return program;
}

}  // namespace ge::detail
