#include "tensorflow/import.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "ge/evaluate.h"
#include "ge/failure.h"
#include "ge/node.h"
#include "ge/program.h"
#include "op_proto/array_ops.h"
#include "tensorflow/segment_sum.h"
#include "tensorflow/tensor_proto.h"
#include "tensorflow/wire.h"

namespace ge::detail::tensorflow {
namespace {

constexpr std::string_view kSupported[] = {"Placeholder", "Const",         "Identity",
                                           "NoOp",        "DenseBincount", "UnsortedSegmentSum"};

/// Before this version of the format, a Placeholder wrote an unknown shape as a scalar's.
constexpr std::int64_t kFirstVersionWithScalarPlaceholders = 22;

/// Runs `body`, and blames any fault on the node.
template <typename Body>
void at(const NodeDef& node, const Body& body) {
  at_node(node.name, node.op, [&] {
    try {
      body();
    } catch (const protozero::exception&) {
      fail("its attributes are damaged");
    }
  });
}

/// Names several operators at once, to spare the user an attempt for each.
void require_supported(const GraphDef& definition) {
  constexpr std::size_t kMostNamed = 10;
  std::set<std::string_view> seen;
  std::string unsupported;
  for (const NodeDef& node : definition.nodes) {
    if (std::ranges::count(kSupported, node.op) > 0 || !seen.insert(node.op).second) continue;
    if (seen.size() > kMostNamed) {
      unsupported += " and more";
      break;
    }
    unsupported +=
        concat(seen.size() > 1 ? ", " : "", quote(node.op), " (node ", quote(node.name), ")");
  }
  if (unsupported.empty()) return;
  std::string supported;
  for (const std::string_view op : kSupported)
    supported += concat(supported.empty() ? "" : ", ", op);
  fail("unsupported operator ", unsupported, "; supported are ", supported);
}

/// Comes before any constant is allocated, so that a refusal is quick.
void require_bounded_constants(const GraphDef& definition) {
  std::int64_t room = kMaxExpandedMebibytes << 20;
  for (const NodeDef& node : definition.nodes) {
    if (node.op != "Const") continue;
    at(node, [&] {
      const std::int64_t bytes = expanded_size(node.value);
      if (bytes > room) {
        fail("it would expand to ", bytes, " bytes, but a file's constants may expand to ",
             kMaxExpandedMebibytes, " MiB in all");
      }
      room -= bytes;
    });
  }
}

Operator make_placeholder(const NodeDef& node, std::int64_t producer, std::size_t index) {
  Shape shape = node.shape ? read_shape(*node.shape) : Shape{UNKNOWN_DIM_NUM};
  if (shape.GetDimNum() == 0 && producer < kFirstVersionWithScalarPlaceholders) {
    shape = Shape{UNKNOWN_DIM_NUM};
  }
  const TensorDesc desc(shape, FORMAT_ND, to_data_type(node.dtype));
  op::Data data{std::string(node.name)};
  data.set_attr_index(static_cast<std::int64_t>(index));
  data.update_input_desc_x(desc);
  data.update_output_desc_y(desc);
  return data;
}

Operator make_operator(const NodeDef& node) {
  Operator op(std::string(node.name), std::string(node.op));
  // Not through SetAttr, which would copy the tensor.
  if (node.op == "Const") Access::node(op).attributes["value"] = read_tensor(node.value);
  if (node.op == "DenseBincount") op.SetAttr("binary_output", node.binary_output);
  if (node.op == "UnsortedSegmentSum") Access::node(op).type = &segment_sum_type();
  return op;
}

/// Splits "name:output" or "name", which means output 0.
std::pair<std::string_view, std::uint32_t> split_tensor_name(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {text, 0};
  std::uint32_t output = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, output);
  if (error != std::errc() || stop != end) return {text, 0};
  return {text.substr(0, colon), output};
}

class Importer {
 public:
  explicit Importer(const GraphDef& definition) : definition_(definition) {}

  Graph build() {
    // All nodes exist before any is connected, as a file need not be sorted.
    for (const NodeDef& node : definition_.nodes) at(node, [&] { add(node); });
    for (const NodeDef& node : definition_.nodes) at(node, [&] { connect(node); });

    std::vector<Operator> outputs;
    for (const NodeDef& node : definition_.nodes) {
      const Entry& entry = entries_.at(node.name);
      if (entry.op.GetOutputsSize() > 0 && !entry.is_read) outputs.push_back(entry.op);
    }
    // No output depends on a closed loop of nodes, so compiling alone would not find one.
    in_dependency_order(Access::state(graph_).kept);
    if (outputs.empty()) fail("no node has an output");
    return graph_.SetInputs(inputs_).SetOutputs(outputs);
  }

 private:
  struct Entry {
    Operator op;
    bool is_read = false;
  };

  void add(const NodeDef& node) {
    const bool is_input = node.op == "Placeholder";
    const Operator op =
        is_input ? make_placeholder(node, definition_.producer.value_or(0), inputs_.size())
                 : make_operator(node);
    if (!entries_.try_emplace(node.name, Entry{op}).second) fail("an earlier node has its name");
    if (is_input) inputs_.push_back(op);
    graph_.AddOp(op);
  }

  Entry& source(std::string_view name) {
    const auto found = entries_.find(name);
    if (found == entries_.end()) fail("it reads ", quote(name), ", but there is no such node");
    return found->second;
  }

  void connect(const NodeDef& node) {
    Operator& op = entries_.at(node.name).op;
    std::uint32_t count = 0;
    for (const std::string_view input : node.inputs) {
      if (input.starts_with('^')) {
        op.AddControlInput(source(input.substr(1)).op);
      } else {
        const auto [name, output] = split_tensor_name(input);
        Entry& entry = source(name);
        entry.is_read = true;
        op.SetInput(count++, entry.op, output);
      }
    }
    const std::size_t expected = node.op == "Placeholder" ? 0 : op.GetInputsSize();
    if (count != expected) fail("it must have ", expected, " input(s), but has ", count);
  }

  const GraphDef& definition_;
  std::unordered_map<std::string_view, Entry> entries_;
  std::vector<Operator> inputs_;
  Graph graph_;
};

}  // namespace

Graph import_graph(const GraphDef& definition) {
  require_supported(definition);
  require_bounded_constants(definition);
  const Graph graph = Importer(definition).build();
  check(compile(Access::state(graph)), {});
  return graph;
}

}  // namespace ge::detail::tensorflow
