#include "tensorflow/exercise.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "ge/ge_api.h"
#include "parser/tensorflow_parser.h"

namespace ge::test {
namespace {

void require(bool promise, const std::string& text) {
  if (!promise) throw std::logic_error(text + "; the latest error is: " + GEGetErrorMsg());
}

/// Zeros of the declared type, in the declared shape with its sizes cut down.
Tensor small_input(TensorDesc desc) {
  constexpr std::int64_t kMostElements = 4096;
  std::vector<std::int64_t> dims = desc.GetShape().GetDims();
  std::int64_t count = 1;
  for (std::int64_t& size : dims) {
    size = std::min(size < 0 ? 2 : size, kMostElements / std::max<std::int64_t>(count, 1));
    count *= size;
  }
  desc.SetShape(Shape(dims));
  return {desc, std::vector<std::uint8_t>(count * GetSizeByDataType(desc.GetDataType()))};
}

std::vector<Tensor> small_inputs(const Graph& graph) {
  std::vector<AscendString> names;
  graph.GetAllOpName(names);
  std::vector<Tensor> inputs;
  for (const AscendString& name : names) {
    Operator node;
    require(graph.FindOpByName(name, node) == GRAPH_SUCCESS, "a listed node was not found");
    if (node.GetOpType() == "Data") inputs.push_back(small_input(node.GetOutputDesc(0)));
  }
  return inputs;
}

}  // namespace

graphStatus parse_bytes(std::string_view bytes, Graph& graph) {
  std::FILE* file = std::tmpfile();
  require(file != nullptr, "cannot make a temporary file");
  require(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file) == 1, "cannot write");
  std::rewind(file);
  const graphStatus status =
      aclgrphParseTensorFlow(("/dev/fd/" + std::to_string(fileno(file))).c_str(), graph);
  std::fclose(file);
  return status;
}

Outcome exercise_reader(std::string_view bytes) {
  Graph graph;
  if (parse_bytes(bytes, graph) != GRAPH_SUCCESS) {
    const std::string message = GEGetErrorMsg();
    require(!graph.IsValid(), "a refusal changed the graph");
    require(message.starts_with("aclgrphParseTensorFlow: "), "a refusal left no message");
    require(std::ranges::none_of(message, [](unsigned char code) { return code < ' '; }),
            "the file's control characters reached a message");
    return Outcome::kRefused;
  }

  const std::map<AscendString, AscendString> options;
  GEInitialize(options);
  Session session(options);
  require(session.AddGraph(0, graph) == SUCCESS && session.BuildGraph(0, {}) == SUCCESS,
          "a parsed graph does not build");
  std::vector<Tensor> outputs;
  if (session.RunGraph(0, small_inputs(graph), outputs) != SUCCESS) {
    require(GEGetErrorMsg().find(" node \"") != std::string::npos, "a failed run names no node");
    return Outcome::kParsed;
  }
  for (const Tensor& output : outputs) {
    const TensorDesc desc = output.GetTensorDesc();
    require(desc.GetShape().GetShapeSize() * GetSizeByDataType(desc.GetDataType()) ==
                static_cast<std::int64_t>(output.GetSize()),
            "an output's size does not match its description");
  }
  return Outcome::kRan;
}

}  // namespace ge::test
