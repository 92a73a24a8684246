// Runs pooling.pb, a frozen graph from TensorFlow that sums rows of features by group and counts
// each group's rows. tests/cann/tensorflow/export_graphs.py exports it.
#include <cstdint>
#include <cstdio>
#include <map>
#include <vector>

#include "ge/ge_api.h"
#include "parser/tensorflow_parser.h"
#include "tensors.h"

namespace {

bool run_model(const char* path, const std::map<ge::AscendString, ge::AscendString>& options) {
  ge::Graph graph("pooling");
  if (ge::aclgrphParseTensorFlow(path, graph) != ge::GRAPH_SUCCESS) return false;

  // One tensor for each Placeholder, in the file's order. The group -1 marks a row of padding.
  const std::vector<ge::Tensor> inputs{
      make_tensor<float>(ge::DT_FLOAT, {4, 2}, {1, 2, 3, 4, 5, 6, 99, 99}),
      make_tensor<std::int32_t>(ge::DT_INT32, {4}, {2, 0, 2, -1})};
  std::vector<ge::Tensor> outputs;
  ge::Session session(options);
  return session.AddGraph(0, graph) == ge::SUCCESS &&
         session.RunGraph(0, inputs, outputs) == ge::SUCCESS && outputs.size() == 2 &&
         check("sums", outputs[0], {3, 2}, {3, 4, 0, 0, 6, 8}) &&
         check("counts", outputs[1], {3}, {1, 0, 2});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s path/to/pooling.pb\n", argv[0]);
    return 2;
  }
  const std::map<ge::AscendString, ge::AscendString> options;
  const bool passed = ge::GEInitialize(options) == ge::SUCCESS && run_model(argv[1], options);
  if (!passed) std::fprintf(stderr, "failed. %s\n", ge::GEGetErrorMsg().c_str());
  ge::GEFinalize();
  return passed ? 0 : 1;
}
