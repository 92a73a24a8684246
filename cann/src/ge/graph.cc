#include "graph/graph.h"

#include <cstring>
#include <fstream>
#include <string_view>

#include "ge/failure.h"
#include "ge/ge_ir_build.h"
#include "ge/node.h"

namespace ge {
namespace {

using detail::Access;
using detail::fail;
using detail::GraphState;
using detail::guard;
using detail::Node;
using detail::quote;

/// False if another operator has the name.
bool keep(GraphState& graph, const Operator& op) {
  const auto [entry, is_new] = graph.kept_positions.try_emplace(op.GetName(), graph.kept.size());
  if (is_new) graph.kept.push_back(op);
  return &Access::node(graph.kept[entry->second]) == &Access::node(op);
}

void write_node(std::ostream& out, const Node& node) {
  out << quote(node.name) << " = " << node.type_name << '(';
  std::string_view separator;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i].source) continue;
    out << std::exchange(separator, ", ") << node.type->inputs[i] << ": "
        << quote(node.inputs[i].source->name);
  }
  for (const Node* source : node.control_inputs) {
    out << std::exchange(separator, ", ") << "after: " << quote(source->name);
  }
  out << ")\n";
}

}  // namespace

Graph::Graph() : Graph("") {}

Graph::Graph(const detail::Text& name) : state_(std::make_shared<GraphState>()) {
  state_->name = name.value;
}

Graph& Graph::SetInputs(const std::vector<Operator>& inputs) {
  state_->inputs = inputs;
  for (const Operator& op : inputs) keep(*state_, op);
  return *this;
}

Graph& Graph::SetOutputs(const std::vector<Operator>& outputs) {
  state_->outputs = outputs;
  state_->outputs_mistake.clear();
  for (const Operator& op : outputs) keep(*state_, op);
  return *this;
}

Graph& Graph::SetOutputs(
    const std::vector<std::pair<Operator, std::vector<std::size_t>>>& outputs) {
  std::vector<Operator> operators;
  std::string mistake;
  for (const auto& [op, positions] : outputs) {
    if (positions.empty()) operators.push_back(op);
    for (const std::size_t position : positions) {
      if (position > 0) {
        mistake = detail::concat("node ", quote(op.GetName()), " has no output ", position);
      }
      operators.push_back(op);
    }
  }
  SetOutputs(operators);
  state_->outputs_mistake = mistake;
  return *this;
}

graphStatus Graph::AddOp(const Operator& op) {
  return guard("AddOp", [&] {
    if (op.IsEmpty()) fail("the operator is empty");
    if (!keep(*state_, op)) fail("two nodes are named ", quote(op.GetName()));
  });
}

graphStatus Graph::FindOpByName(const detail::Text& name, Operator& op) const {
  return guard("FindOpByName", [&] {
    const auto found = state_->kept_positions.find(name.value);
    if (found == state_->kept_positions.end()) fail("no node is named ", quote(name.value));
    op = state_->kept[found->second];
  });
}

graphStatus Graph::GetAllOpName(std::vector<AscendString>& names) const {
  return guard("GetAllOpName", [&] {
    names.clear();
    for (const Operator& op : state_->kept) names.emplace_back(op.GetName().c_str());
  });
}

std::string Graph::GetName() const { return state_->name; }

graphStatus Graph::GetName(AscendString& name) const {
  name = state_->name.c_str();
  return GRAPH_SUCCESS;
}

bool Graph::IsValid() const { return !state_->kept.empty(); }

graphStatus aclgrphDumpGraph(const Graph& graph, const char* file, std::size_t length) {
  return guard("aclgrphDumpGraph", [&] {
    if (!file) fail("file is null");
    const GraphState& state = Access::state(graph);
    const std::vector<const Node*> nodes = detail::in_dependency_order(state.kept);
    const std::string path = std::string(file, strnlen(file, length)) + ".txt";
    std::ofstream out(path);
    for (const Node* node : nodes) write_node(out, *node);
    for (const Operator& op : state.outputs) out << "output " << quote(op.GetName()) << '\n';
    if (!out.flush()) fail("cannot write ", quote(path));
  });
}

}  // namespace ge
