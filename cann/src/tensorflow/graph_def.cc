#include "tensorflow/graph_def.h"

#include <algorithm>

#include "ge/failure.h"
#include "tensorflow/wire.h"

namespace ge::detail::tensorflow {
namespace {

// Field numbers, by message.
constexpr Tag kGraphNode = 1, kGraphVersions = 4;
constexpr Tag kVersionsProducer = 1;
constexpr Tag kNodeName = 1, kNodeOp = 2, kNodeInput = 3, kNodeAttr = 5;
constexpr Tag kEntryKey = 1, kEntryValue = 2;
constexpr Tag kAttrBool = 5, kAttrType = 6, kAttrShape = 7, kAttrTensor = 8;

void read_attribute(std::string_view entry, NodeDef& node) {
  const std::string_view key = bytes_field(entry, kEntryKey);
  const std::string_view value = bytes_field(entry, kEntryValue);
  if (key == "dtype") node.dtype = integer_field(value, kAttrType);
  if (key == "binary_output") node.binary_output = integer_field(value, kAttrBool) != 0;
  if (key == "shape") node.shape = bytes_field(value, kAttrShape);
  if (key == "value") node.value = bytes_field(value, kAttrTensor);
}

bool is_name(std::string_view text) {
  return !text.empty() && std::ranges::none_of(text, [](unsigned char code) { return code < ' '; });
}

NodeDef read_node(std::string_view message) {
  NodeDef node;
  for (Reader field = fields_of(message); field.next();) {
    switch (field.tag()) {
      case kNodeName:
        node.name = read_bytes(field);
        break;
      case kNodeOp:
        node.op = read_bytes(field);
        break;
      case kNodeInput:
        node.inputs.push_back(read_bytes(field));
        break;
      case kNodeAttr:
        read_attribute(read_bytes(field), node);
        break;
      default:
        field.skip();
    }
  }
  if (!is_name(node.name) || !is_name(node.op)) {
    fail("it is not a GraphDef: a node has the name ", quote(node.name), " and the operator ",
         quote(node.op));
  }
  return node;
}

}  // namespace

GraphDef read_graph_def(std::string_view message) {
  GraphDef graph;
  for (Reader field = fields_of(message); field.next();) {
    switch (field.tag()) {
      case kGraphNode:
        if (graph.nodes.size() == kMaxNodes) fail("it has more than ", kMaxNodes, " nodes");
        graph.nodes.push_back(read_node(read_bytes(field)));
        break;
      case kGraphVersions:
        graph.producer = integer_field(read_bytes(field), kVersionsProducer);
        break;
      default:
        field.skip();
    }
  }
  if (graph.nodes.empty()) fail("it is empty or not a GraphDef: it has no nodes");
  return graph;
}

}  // namespace ge::detail::tensorflow
