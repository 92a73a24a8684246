#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <thread>

#include "all_ops.h"
#include "ge/ge_ir_build.h"
#include "ge/support.h"

namespace ge::test {
namespace {

using GeBincount = SessionTest;
using GeSegmentSum = SessionTest;
using GeGraph = SessionTest;
using GeSession = SessionTest;

op::Const constant(const Tensor& value) { return op::Const().set_attr_value(value); }

Graph graph_of(const std::vector<Operator>& inputs, const std::vector<Operator>& outputs) {
  return Graph("test").SetInputs(inputs).SetOutputs(outputs);
}

Tensor no_weights() { return floats({}, {0}); }

op::DenseBincount bincount(const Operator& input, const Operator& size,
                           const Operator& weights = constant(no_weights())) {
  return op::DenseBincount("counts").set_input_input(input).set_input_size(size).set_input_weights(
      weights);
}

op::UnsortedSegmentSum segment_sum(const Operator& x, const Operator& ids,
                                   const Operator& segments) {
  return op::UnsortedSegmentSum("sums")
      .set_input_x(x)
      .set_input_segment_ids(ids)
      .set_input_num_segments(segments);
}

Operator identity(const std::string& name, const Operator& source) {
  return OperatorFactory::CreateOperator(name, "Identity").SetInput(0, source);
}

/// Is fed the input and the weights.
Graph bincount_graph(const Tensor& size, bool binary = false) {
  const op::Data input("input"), weights("weights");
  return graph_of({input, weights},
                  {bincount(input, constant(size), weights).set_attr_binary_output(binary)});
}

/// Is fed the data, the ids and the number of segments.
Graph segment_sum_graph() {
  const op::Data x("x"), ids("ids"), segments("segments");
  return graph_of({x, ids, segments}, {segment_sum(x, ids, segments)});
}

Tensor without_data(DataType type, const Dims& dims) {
  return Tensor(TensorDesc(Shape(dims), FORMAT_ND, type));
}

TEST_F(GeBincount, CountsAndIgnoresValuesOutOfRange) {
  expect_outputs(bincount_graph(ints({3}, {})), {ints({0, 2, 2, 3, -1}, {5}), no_weights()},
                 {floats({1, 0, 2}, {3})});
}

TEST_F(GeBincount, FoldsNegativeValuesIntoThePreviousRow) {
  expect_outputs(bincount_graph(longs({4}, {1})),
                 {longs({0, 1, 1, 2, -1, 0}, {2, 3}), no_weights()},
                 {floats({1, 2, 0, 1, 1, 0, 1, 0}, {2, 4})});
}

TEST_F(GeBincount, MatchesWeightsOfAnotherShapeInOrder) {
  const std::vector inputs{ints({1, 1, 3, 0}, {4}), floats({2.5, 4, 0, -1}, {2, 2})};
  expect_outputs(bincount_graph(ints({4}, {})), inputs, {floats({-1, 6.5, 0, 0}, {4})});
  expect_outputs(bincount_graph(ints({4}, {}), true), inputs, {floats({1, 1, 0, 1}, {4})});
}

TEST_F(GeBincount, TakesEmptyShapes) {
  const Graph graph = bincount_graph(ints({2}, {}));
  expect_outputs(graph, {ints({}, {0}), no_weights()}, {floats({0, 0}, {2})});
  expect_outputs(graph, {ints({}, {2, 0}), no_weights()}, {floats({0, 0, 0, 0}, {2, 2})});
  expect_outputs(graph, {ints({}, {0, 3}), floats({}, {0, 3})}, {floats({}, {0, 2})});
  expect_outputs(bincount_graph(ints({0}, {})), {ints({1}, {1, 1}), no_weights()},
                 {floats({}, {1, 0})});
  const Dims countless_rows{std::int64_t{1} << 50, 0};
  expect_outputs(bincount_graph(ints({0}, {})), {ints({}, countless_rows), no_weights()},
                 {floats({}, countless_rows)});
}

TEST_F(GeBincount, RefusesWhatCannDoes) {
  struct Case {
    Tensor input, size, weights;
    std::string cause;
  };
  const Tensor row = ints({0, 1}, {2}), size = ints({2}, {});
  const Case cases[] = {
      {floats({0, 1}, {2}), size, no_weights(), "input must be DT_INT32 or DT_INT64"},
      {ints({0}, {}), size, no_weights(), "input"},
      {ints({0}, {1, 1, 1}), size, no_weights(), "input"},
      {row, longs({2}, {}), no_weights(), "size, like input, must be DT_INT32"},
      {row, ints({2, 2}, {2}), no_weights(), "size"},
      {row, ints({2}, {1, 1}), no_weights(), "size"},
      {row, ints({-1}, {}), no_weights(), "\"counts\": size must not be negative"},
      {row, size, ints({}, {0}), "weights must be DT_FLOAT"},
      {row, size, floats({1, 2, 3}, {3}), "\"counts\": weights must"},
      {row, size, floats({1, 2}, {1, 1, 2}), "weights"},
      {longs({0, 1}, {2, 1}), longs({std::int64_t{1} << 61}, {}), no_weights(), "result"},
  };
  for (const Case& bad : cases) {
    expect_failure(run(bincount_graph(bad.size), {bad.input, bad.weights}),
                   {"DenseBincount node \"counts\"", bad.cause});
    expect_failure(session_.BuildGraph(id_, {bad.input, bad.weights}), {"\"counts\"", bad.cause});
  }
}

TEST_F(GeBincount, NeedsAConstantSize) {
  const op::Data input("input"), size("size");
  const Tensor one = ints({1}, {1});
  expect_failure(run(graph_of({input, size}, {bincount(input, size)}), {one, one}),
                 {"\"counts\"", "size must come from a Const"});
  expect_outputs(graph_of({input}, {bincount(input, identity("size", constant(ints({2}, {}))))}),
                 {one}, {floats({0, 1}, {2})});
}

TEST_F(GeSegmentSum, KeepsEachDataType) {
  const auto expect_sum = [&](DataType type, auto one, auto two) {
    expect_outputs(
        segment_sum_graph(),
        {tensor(type, std::vector{one, two, one}, {3, 1}), longs({2, 0, 2}, {3}), ints({3}, {1})},
        {tensor(type, std::vector{two, decltype(two){0}, two}, {3, 1})});
  };
  expect_sum(DT_FLOAT, 1.0F, 2.0F);
  expect_sum(DT_INT32, std::int32_t{1}, std::int32_t{2});
  expect_sum(DT_INT64, std::int64_t{1} << 40, std::int64_t{2} << 40);
  expect_sum(DT_FLOAT16, std::uint16_t{0x3c00}, std::uint16_t{0x4000});
  expect_sum(DT_BF16, std::uint16_t{0x3f80}, std::uint16_t{0x4000});
}

TEST_F(GeSegmentSum, RefusesWhatCannDoes) {
  const Tensor x = floats({1, 2}, {2}), ids = ints({0, 1}, {2}), two = ints({2}, {});
  const std::pair<std::vector<Tensor>, std::string> cases[] = {
      {{tensor<double>(DT_DOUBLE, {1, 2}, {2}), ids, two}, "but is DT_DOUBLE"},
      {{floats({1}, {}), ids, two}, "rank 1 to 8"},
      {{floats({1, 2}, {2, 1, 1, 1, 1, 1, 1, 1, 1}), ids, two}, "rank 1 to 8"},
      {{x, tensor<std::uint8_t>(DT_UINT8, {0, 1}, {2}), two}, "but is DT_UINT8"},
      {{floats({1, 2}, {2, 1}), ints({0, 1}, {2, 1}), two}, "segment_ids"},
      {{x, ints({0}, {1}), two}, "\": segment_ids must have shape (2,), one id for each row of x,"},
      {{x, ints({0, -1}, {2}), two}, "-1"},
      {{x, ints({0, 77}, {2}), two}, "\"sums\": segment_ids[1] must be in [0, 2), got 77"},
      {{x, ids, ints({0}, {})}, "num_segments must be positive"},
      {{x, ids, floats({2}, {})}, "num_segments must be DT_INT32 or DT_INT64"},
      {{x, ids, ints({2, 2}, {2})}, "num_segments must be a scalar"},
  };
  for (const auto& [inputs, cause] : cases) {
    expect_failure(run(segment_sum_graph(), inputs), {"UnsortedSegmentSum node \"sums\"", cause});
  }
}

TEST_F(GeSegmentSum, TakesAComputedNumberOfSegments) {
  const op::Data parts("parts");
  const auto total = op::UnsortedSegmentSum("total")
                         .set_input_x(parts)
                         .set_input_segment_ids(constant(ints({0, 0}, {2})))
                         .set_input_num_segments(constant(ints({1}, {})));
  expect_outputs(graph_of({parts}, {segment_sum(parts, parts, total)}), {ints({1, 2}, {2})},
                 {ints({0, 1, 2}, {3})});
  EXPECT_EQ(session_.BuildGraph(id_, {without_data(DT_INT32, {2})}), SUCCESS) << GEGetErrorMsg();
}

TEST_F(GeGraph, ChainsOperatorsAndRunsAgainOnNewShapes) {
  const op::Data rows("rows"), ids("ids");
  const auto counts = bincount(rows, constant(ints({2}, {})));
  const auto sums = segment_sum(counts, ids, constant(ints({2}, {})));
  expect_outputs(graph_of({rows, ids}, {sums, counts}),
                 {ints({0, 0, 0, 1, 1, 1}, {3, 2}), ints({1, 0, 1}, {3})},
                 {floats({1, 1, 2, 2}, {2, 2}), floats({2, 0, 1, 1, 0, 2}, {3, 2})});

  const std::vector<Tensor> first = outputs_;
  ASSERT_EQ(session_.RunGraph(id_, {ints({1, 1, 1}, {1, 3}), ints({0}, {1})}, outputs_), SUCCESS);
  expect_same(outputs_, {floats({0, 3, 0, 0}, {2, 2}), floats({0, 3}, {1, 2})});
  expect_same({first[0]}, {floats({1, 1, 2, 2}, {2, 2})});
}

TEST_F(GeGraph, FeedsByIndexAndThenInOrder) {
  const Tensor a = ints({1}, {}), b = ints({2}, {}), c = ints({3}, {});
  const auto expect_order = [&](const Dims& indices, const std::vector<Tensor>& expected) {
    std::vector<Operator> nodes;
    for (const std::int64_t index : indices) {
      nodes.push_back(index < 0 ? op::Data() : op::Data().set_attr_index(index));
    }
    std::vector<Operator> inputs = nodes;
    inputs.insert(inputs.begin(), constant(c));
    expect_outputs(graph_of(inputs, nodes), {a, b, c}, expected);
  };
  expect_order({2, 0, 1}, {c, a, b});
  expect_order({-1, -1, -1}, {a, b, c});
  expect_order({0, 0, 0}, {a, b, c});
  expect_order({-1, 0, -1}, {b, a, c});
}

TEST_F(GeGraph, ConnectsAndPicksOutputsByNameOrPosition) {
  const op::Data input("input");
  const auto counts = op::DenseBincount("counts")
                          .set_input_input_by_name(input, "y")
                          .set_input_size(constant(ints({2}, {})), std::string("y"))
                          .set_input_weights(constant(no_weights()), 0);
  using Outputs = std::vector<std::pair<Operator, std::vector<std::size_t>>>;
  Graph graph = Graph().SetInputs({input}).SetOutputs(Outputs{{counts, {0}}, {input, {}}});
  expect_outputs(graph, {ints({1}, {1})}, {floats({0, 1}, {2}), ints({1}, {1})});
  graph.SetOutputs(Outputs{{counts, {1}}});
  expect_failure(run(graph, {ints({1}, {1})}), {"\"counts\" has no output 1"});
}

TEST_F(GeGraph, OutputsShareNoMemory) {
  const op::Data input("input");
  const op::Const size = constant(ints({2}, {}));
  const auto counts = bincount(input, size);
  const Tensor fed = ints({1}, {1});
  const std::vector expected{ints({1}, {1}), ints({2}, {}), floats({0, 1}, {2}),
                             floats({0, 1}, {2})};
  expect_outputs(graph_of({input}, {input, size, counts, identity("again", counts)}), {fed},
                 expected);
  for (int i = 0; i < 3; ++i) std::fill_n(outputs_[i].GetData(), outputs_[i].GetSize(), 0xff);
  expect_same({outputs_[3]}, {expected[3]});
  ASSERT_EQ(session_.RunGraph(id_, {fed}, outputs_), SUCCESS);
  expect_same(outputs_, expected);
}

TEST_F(GeGraph, RunsAndFreesAVeryLongChain) {
  const op::Data input("input");
  Operator last = input;
  for (int i = 0; i < 100'000; ++i) last = identity(std::to_string(i), last);
  expect_outputs(graph_of({input}, {last}), {ints({7}, {})}, {ints({7}, {})});
}

TEST_F(GeGraph, NamesTheNodeOfAStructuralFault) {
  const op::Data input("input");
  const op::Const two = constant(ints({2}, {}));
  const auto counts = [&] { return bincount(input, two); };
  auto loop = counts();
  loop.set_input_weights(identity("back", loop));
  auto control_loop = counts();
  control_loop.AddControlInput(control_loop);
  auto blocked = counts();
  blocked.update_output_desc_output(TensorDesc(Shape(), FORMAT_FRACTAL_NZ));

  const std::pair<Operator, std::string> cases[] = {
      {loop, "cycle: node \"counts\" depends on itself through node \"back\""},
      {control_loop, "cycle: node \"counts\""},
      {op::DenseBincount("counts").set_input_input(input).set_input_size(two),
       "node \"counts\": its input weights is not connected"},
      {bincount(op::Data("stray"), two), "\"stray\" is missing from SetInputs"},
      {bincount(input, op::Const("blank")), "\"blank\": its attribute value is not set"},
      {bincount(input, Operator()), "\"counts\": its input 1 was set to an empty Operator"},
      {bincount(input, Operator("sum", "Add")), "\"sum\" is of the unsupported type \"Add\""},
      {counts().SetInput("weight", two), "\"counts\": it has no input \"weight\""},
      {counts().SetInput(3, two), "\"counts\": it has no input 3"},
      {counts().set_input_input(input, 1), "node \"input\" has no output 1"},
      {counts().set_input_input_by_name(input, "z"), "node \"input\" has no output \"z\""},
      {counts().SetAttr("binary_output", "yes"), "\"counts\": its attribute binary_output must be"},
      {blocked, "\"counts\": its output must have a row-major format"},
      {identity("input", input), "two nodes are named \"input\""},
      {Operator("nothing", "NoOp"), "\"nothing\" has no output"},
      {Operator(), "empty Operator"},
  };
  for (const auto& [output, message] : cases) {
    expect_failure(run(graph_of({input}, {output}), {ints({1}, {1})}), {message});
  }
}

TEST_F(GeGraph, RefusesWrongInputLists) {
  const auto data = [](const char* name, int index) {
    return op::Data(name).set_attr_index(index);
  };
  const op::Const one = constant(ints({1}, {}));
  expect_failure(run(Graph()), {"the graph is empty"});
  expect_failure(run(graph_of({data("a", 0)}, {})), {"no outputs"});
  expect_failure(run(graph_of({data("a", 1)}, {one})), {"\"a\": its index is 1"});
  expect_failure(run(graph_of({data("a", -1)}, {one})), {"\"a\": its index is -1"});
  expect_failure(run(graph_of({data("a", 1), data("b", 1)}, {one})), {"\"b\"", "\"a\""});
  expect_failure(run(graph_of({identity("a", one)}, {one})), {"\"a\" is of type Identity"});
  expect_failure(run(graph_of({data("a", 0).set_input_x(one)}, {one})), {"\"a\"", "connected"});
}

TEST_F(GeGraph, NamesTheNodeThatIsFedABadTensor) {
  op::Data input("input");
  input.update_input_desc_x(TensorDesc(Shape({2}), FORMAT_ND, DT_INT32));
  const Graph graph = graph_of({input}, {input});
  Tensor blocked = ints({1}, {1});
  blocked.SetTensorDesc(TensorDesc(Shape({1}), FORMAT_FRACTAL_NZ, DT_INT32));
  const std::pair<Tensor, std::string> cases[] = {
      {longs({1}, {1}), "must be DT_INT32, but is DT_INT64"},
      {ints({1, 2}, {3}), "holds 8 bytes"},
      {ints({1, 2}, {1}), "holds 8 bytes"},
      {ints({1}, {-1}), "holds 4 bytes"},
      {ints({1}, {-3}), "invalid shape"},
      {ints({}, {std::int64_t{1} << 62}), "holds 0 bytes"},
      {ints({}, {std::int64_t{1} << 32, std::int64_t{1} << 32}), "holds 0 bytes"},
      {ints({1}, Dims(17, 1)), "rank 17"},
      {without_data(DT_STRING, {0}), "DT_STRING"},
      {blocked, "row-major"},
  };
  for (const auto& [bad, cause] : cases) expect_failure(run(graph, {bad}), {"\"input\"", cause});
  expect_failure(run(graph, {}), {"\"input\": it takes input 0, but 0 tensor(s)"});
  expect_failure(run(graph, {blocked, blocked}), {"2 tensor(s) were given"});
}

TEST_F(GeGraph, BuildInfersThroughAChainWithoutData) {
  op::Data rows("rows"), ids("ids");
  const op::Const two = constant(ints({2}, {}));
  const Graph graph = graph_of({rows, ids}, {segment_sum(bincount(rows, two), ids, two)});
  ASSERT_EQ(session_.AddGraph(0, graph), SUCCESS);
  const auto build = [&](const Dims& rows_shape, DataType ids_type) {
    return session_.BuildGraph(0,
                               {without_data(DT_INT32, rows_shape), without_data(ids_type, {5})});
  };
  EXPECT_EQ(build({5, 9}, DT_INT64), SUCCESS) << GEGetErrorMsg();
  EXPECT_EQ(build({UNKNOWN_DIM, 9}, DT_INT64), SUCCESS) << GEGetErrorMsg();
  expect_failure(build({4, 9}, DT_INT64), {"\"sums\"", "segment_ids"});
  expect_failure(build({UNKNOWN_DIM_NUM}, DT_FLOAT), {"\"sums\"", "DT_FLOAT"});

  rows.update_output_desc_y(TensorDesc(Shape({4, 9}), FORMAT_ND, DT_INT32));
  ids.update_output_desc_y(TensorDesc(Shape({5}), FORMAT_ND, DT_INT32));
  ASSERT_EQ(session_.AddGraph(1, graph), SUCCESS);
  expect_failure(session_.BuildGraph(1, {}), {"\"sums\"", "segment_ids"});
}

TEST_F(GeGraph, LooksUpAndDumpsItsOperators) {
  const op::Data input("input");
  Graph graph = graph_of({input}, {identity("a \"b\"", input)});
  Operator found;
  ASSERT_EQ(graph.FindOpByName("input", found), GRAPH_SUCCESS);
  EXPECT_EQ(found.GetOpType(), "Data");
  EXPECT_EQ(graph.AddOp(input), GRAPH_SUCCESS);
  expect_failure(graph.AddOp(op::Const("input")), {"two nodes are named \"input\""});
  expect_failure(graph.FindOpByName("other", found), {"\"other\""});

  const std::string path = testing::TempDir() + "segbin_dump_" + std::to_string(getpid());
  const std::vector<char> unterminated(path.begin(), path.end());
  ASSERT_EQ(aclgrphDumpGraph(graph, unterminated.data(), path.size()), GRAPH_SUCCESS);
  std::ifstream file(path + ".txt");
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), R"("input" = Data()
"a \"b\"" = Identity(x: "input")
output "a \"b\""
)");
  std::remove((path + ".txt").c_str());
}

TEST_F(GeSession, KeepsAGraphAsItWasAdded) {
  Tensor value = ints({1}, {});
  op::Const node = constant(value);
  value.GetData()[0] = 2;
  ASSERT_EQ(session_.AddGraph(0, graph_of({}, {node})), SUCCESS);
  node.get_attr_value().GetData()[0] = 3;
  node.set_attr_value(ints({4}, {}));
  expect_failure(session_.AddGraph(0, graph_of({}, {node})), {"graph 0 exists already"});
  ASSERT_EQ(session_.RunGraph(0, {}, outputs_), SUCCESS);
  expect_same(outputs_, {ints({1}, {})});

  EXPECT_EQ(session_.RemoveGraph(0), SUCCESS);
  expect_failure(session_.RunGraph(0, {}, outputs_), {"there is no graph 0"});
  expect_failure(session_.RemoveGraph(0), {"there is no graph 0"});
}

TEST_F(GeSession, LeavesOutputsAloneOnFailure) {
  const Tensor x = floats({1}, {1}), one = ints({1}, {});
  expect_outputs(segment_sum_graph(), {x, ints({0}, {1}), one}, {x});
  EXPECT_EQ(session_.RunGraph(id_, {x, ints({5}, {1}), one}, outputs_), FAILED);
  expect_same(outputs_, {x});
}

TEST_F(GeSession, NeedsInitialisation) {
  GEFinalize();
  EXPECT_EQ(run(segment_sum_graph()), GE_CLI_GE_NOT_INITIALIZED);
  EXPECT_THAT(GEGetErrorMsgV2().GetString(), testing::HasSubstr("GEInitialize"));
}

TEST_F(GeSession, ReportsAFailureWhileTheProgramExits) {
  struct Application {
    ~Application() {
      session.RemoveGraph(7);
      std::fputs(GEGetErrorMsg().c_str(), stderr);
    }
    Session session{Options()};
  };
  const auto fail_and_exit = [] {
    static Application application;
    application.session.RemoveGraph(1);
    std::exit(3);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fail_and_exit(), testing::ExitedWithCode(3), "RemoveGraph: there is no graph 7");
}

TEST_F(GeSession, RunsOneGraphOnManyThreads) {
  ASSERT_EQ(session_.AddGraph(0, segment_sum_graph()), SUCCESS);
  std::vector<std::jthread> threads;
  for (int value = 100; value < 104; ++value) {
    threads.emplace_back([this, value] {
      const Tensor x = ints({value, value}, {2}), one = ints({1}, {});
      std::vector<Tensor> outputs;
      for (int repeat = 0; repeat < 100; ++repeat) {
        ASSERT_EQ(session_.RunGraph(0, {x, ints({0, 0}, {2}), one}, outputs), SUCCESS);
        expect_same(outputs, {ints({2 * value}, {1})});
        expect_failure(session_.RunGraph(0, {x, x, one}, outputs), {std::to_string(value)});
      }
    });
  }
}

TEST_F(GeSession, ReadsUnalignedMemoryThatTheCallerOwns) {
  alignas(8) std::uint8_t memory[9] = {0xff, 2};
  int deleted = 0;
  {
    Tensor segments = without_data(DT_INT64, {});
    ASSERT_EQ(segments.SetData(memory + 1, 8, [&](std::uint8_t*) { ++deleted; }), GRAPH_SUCCESS);
    expect_failure(segments.SetData(nullptr, 8), {"data is null"});
    EXPECT_EQ(segments.GetData(), memory + 1);
    expect_outputs(segment_sum_graph(), {ints({5}, {1}), ints({1}, {1}), segments},
                   {ints({0, 5}, {2})});
    EXPECT_EQ(deleted, 0);
  }
  EXPECT_EQ(deleted, 1);
}

TEST(GeOperator, KeepsAttributesAndDescriptions) {
  op::DenseBincount node("counts");
  EXPECT_FALSE(node.get_attr_binary_output());
  Operator(node).SetAttr("binary_output", true).SetAttr("note", "text").SetAttr("level", 3);
  EXPECT_TRUE(node.get_attr_binary_output());
  AscendString note;
  std::int32_t level = 0;
  EXPECT_EQ(node.GetAttr("note", note), GRAPH_SUCCESS);
  EXPECT_STREQ(note.GetString(), "text");
  EXPECT_EQ(node.GetAttr("level", level), GRAPH_SUCCESS);
  EXPECT_EQ(level, 3);
  expect_failure(node.GetAttr("note", level), {"\"counts\"", "another type"});
  expect_failure(node.GetAttr("other", level), {"no attribute \"other\""});

  const TensorDesc desc(Shape({2, 3}), FORMAT_NCHW, DT_INT64);
  EXPECT_EQ(node.update_input_desc_size(desc), GRAPH_SUCCESS);
  EXPECT_EQ(node.get_input_desc_size().GetShape().GetShapeSize(), 6);
  expect_failure(node.UpdateOutputDesc("y", desc), {"no output \"y\""});
  EXPECT_TRUE(OperatorFactory::IsExistOp("DenseBincount"));
  EXPECT_FALSE(OperatorFactory::IsExistOp("Add"));
}

}  // namespace
}  // namespace ge::test
