// Builds a graph that counts the words of each document and sums those counts by topic, and runs it
// on two batches of different shapes.
#include <cstdint>
#include <cstdio>
#include <map>
#include <vector>

#include "all_ops.h"
#include "ge/ge_api.h"
#include "tensors.h"

namespace {

ge::op::Const int32_constant(const char* name, std::int32_t value) {
  return ge::op::Const(name).set_attr_value(make_tensor<std::int32_t>(ge::DT_INT32, {}, {value}));
}

ge::Graph build_graph() {
  auto words = ge::op::Data("words").set_attr_index(0);
  auto topics = ge::op::Data("topics").set_attr_index(1);
  auto vocabulary_size = int32_constant("vocabulary_size", 3);
  auto topic_count = int32_constant("topic_count", 2);
  auto no_weights =
      ge::op::Const("no_weights").set_attr_value(make_tensor<float>(ge::DT_FLOAT, {0}, {}));

  auto by_document = ge::op::DenseBincount("by_document")
                         .set_input_input(words)
                         .set_input_size(vocabulary_size)
                         .set_input_weights(no_weights);
  auto by_topic = ge::op::UnsortedSegmentSum("by_topic")
                      .set_input_x(by_document)
                      .set_input_segment_ids(topics)
                      .set_input_num_segments(topic_count);

  ge::Graph graph("word_counts");
  graph.SetInputs({words, topics}).SetOutputs({by_document, by_topic});
  return graph;
}

bool count_words(ge::Session& session) {
  const std::uint32_t id = 0;
  std::vector<ge::Tensor> outputs;
  if (session.AddGraph(id, build_graph()) != ge::SUCCESS) return false;

  const std::vector<ge::Tensor> three_documents{
      make_tensor<std::int32_t>(ge::DT_INT32, {3, 2}, {0, 0, 1, 2, 2, 0}),
      make_tensor<std::int32_t>(ge::DT_INT32, {3}, {1, 0, 1})};
  if (session.RunGraph(id, three_documents, outputs) != ge::SUCCESS ||
      !check("by document", outputs[0], {3, 3}, {2, 0, 0, 0, 1, 1, 1, 0, 1}) ||
      !check("by topic", outputs[1], {2, 3}, {0, 1, 1, 3, 0, 1})) {
    return false;
  }

  const std::vector<ge::Tensor> one_document{
      make_tensor<std::int32_t>(ge::DT_INT32, {1, 4}, {2, 1, 2, 2}),
      make_tensor<std::int32_t>(ge::DT_INT32, {1}, {0})};
  return session.RunGraph(id, one_document, outputs) == ge::SUCCESS &&
         check("by topic, second batch", outputs[1], {2, 3}, {0, 1, 3, 0, 0, 0});
}

}  // namespace

int main() {
  const std::map<ge::AscendString, ge::AscendString> options{{"ge.exec.deviceId", "0"}};
  bool passed = ge::GEInitialize(options) == ge::SUCCESS;
  if (passed) {
    ge::Session session(options);
    passed = count_words(session);
  }
  if (!passed) std::fprintf(stderr, "failed. %s\n", ge::GEGetErrorMsg().c_str());
  ge::GEFinalize();
  return passed ? 0 : 1;
}
