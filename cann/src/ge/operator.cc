#include "graph/operator.h"

#include <algorithm>
#include <optional>

#include "ge/failure.h"
#include "ge/node.h"

namespace ge {
namespace {

using detail::Attribute;
using detail::concat;
using detail::fail;
using detail::Node;
using detail::quote;

std::optional<std::uint32_t> find_input(const Node& node, const std::string& name) {
  if (!node.type) return std::nullopt;
  const auto found = std::ranges::find(node.type->inputs, name);
  if (found == node.type->inputs.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - node.type->inputs.begin());
}

bool is_output(const Node& node, const std::string& name) {
  return node.has_output() && node.type->output == name;
}

void note_mistake(Node& node, const std::string& mistake) {
  if (node.mistake.empty()) node.mistake = mistake;
}

/// Keeps the caller from changing a tensor that a node, or a graph built from it, holds.
Attribute unshared(const Attribute& value) {
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor ? Attribute(tensor->Clone()) : value;
}

template <typename Body>
graphStatus guard_node(std::string_view entry_point, const Node& node, const Body& body) {
  return detail::guard(entry_point, [&] { detail::at_node(node.name, node.type_name, body); });
}

}  // namespace

Operator::Operator() : Operator("", "") {}

Operator::Operator(const detail::Text& name, const detail::Text& type)
    : node_(detail::make_node(name.value, type.value)) {}

bool Operator::IsEmpty() const { return node_->type_name.empty(); }

std::string Operator::GetName() const { return node_->name; }

graphStatus Operator::GetName(AscendString& name) const {
  name = node_->name.c_str();
  return GRAPH_SUCCESS;
}

std::string Operator::GetOpType() const { return node_->type_name; }

graphStatus Operator::GetOpType(AscendString& type) const {
  type = node_->type_name.c_str();
  return GRAPH_SUCCESS;
}

std::size_t Operator::GetInputsSize() const { return node_->inputs.size(); }

std::size_t Operator::GetOutputsSize() const { return node_->has_output() ? 1 : 0; }

Operator& Operator::SetInput(std::uint32_t input, const Operator& source, std::uint32_t output) {
  if (input >= GetInputsSize()) {
    note_mistake(*node_, concat("it has no input ", input));
  } else if (source.IsEmpty()) {
    note_mistake(*node_, concat("its input ", input, " was set to an empty Operator"));
  } else if (source.node_->type && output >= source.GetOutputsSize()) {
    note_mistake(*node_, concat("node ", quote(source.GetName()), " has no output ", output));
  } else {
    // A source of an unsupported type is connected too, so that the message is about that node.
    detail::tie_lifetimes(*node_, *source.node_);
    node_->inputs[input].source = source.node_.get();
  }
  return *this;
}

Operator& Operator::SetInput(const detail::Text& input, const Operator& source,
                             std::uint32_t output) {
  if (const auto index = find_input(*node_, input.value)) return SetInput(*index, source, output);
  note_mistake(*node_, concat("it has no input ", quote(input.value)));
  return *this;
}

Operator& Operator::SetInput(const detail::Text& input, const Operator& source,
                             const detail::Text& output) {
  if (!source.node_->type || is_output(*source.node_, output.value)) return SetInput(input, source);
  note_mistake(*node_,
               concat("node ", quote(source.GetName()), " has no output ", quote(output.value)));
  return *this;
}

Operator& Operator::AddControlInput(const Operator& source) {
  if (source.IsEmpty()) {
    note_mistake(*node_, "a control input was set to an empty Operator");
  } else {
    detail::tie_lifetimes(*node_, *source.node_);
    node_->control_inputs.push_back(source.node_.get());
  }
  return *this;
}

Operator& Operator::set_attribute(const std::string& name, const Attribute& value) {
  node_->attributes.insert_or_assign(name, unshared(value));
  return *this;
}

graphStatus Operator::get_attribute(const std::string& name, Attribute& value) const {
  return guard_node("GetAttr", *node_, [&] {
    const bool use_default = node_->type && !node_->attributes.contains(name);
    const detail::Attributes& attributes = use_default ? node_->type->defaults : node_->attributes;
    const auto found = attributes.find(name);
    if (found == attributes.end()) fail("it has no attribute ", quote(name));
    if (found->second.index() != value.index()) {
      fail("its attribute ", quote(name), " is of another type");
    }
    value = unshared(found->second);
  });
}

graphStatus Operator::UpdateInputDesc(const detail::Text& name, const TensorDesc& desc) {
  return guard_node("UpdateInputDesc", *node_, [&] {
    const auto index = find_input(*node_, name.value);
    if (!index) fail("it has no input ", quote(name.value));
    node_->inputs[*index].desc = desc;
  });
}

graphStatus Operator::UpdateOutputDesc(const detail::Text& name, const TensorDesc& desc) {
  return guard_node("UpdateOutputDesc", *node_, [&] {
    if (!is_output(*node_, name.value)) fail("it has no output ", quote(name.value));
    node_->output_desc = desc;
  });
}

TensorDesc Operator::GetInputDescByName(const detail::Text& name) const {
  const auto index = find_input(*node_, name.value);
  return index ? GetInputDesc(*index) : TensorDesc();
}

TensorDesc Operator::GetOutputDescByName(const detail::Text& name) const {
  return is_output(*node_, name.value) ? GetOutputDesc(0) : TensorDesc();
}

TensorDesc Operator::GetInputDesc(std::uint32_t index) const {
  return index < GetInputsSize() ? node_->inputs[index].desc.value_or(TensorDesc()) : TensorDesc();
}

TensorDesc Operator::GetOutputDesc(std::uint32_t index) const {
  return index < GetOutputsSize() ? node_->output_desc.value_or(TensorDesc()) : TensorDesc();
}

}  // namespace ge
