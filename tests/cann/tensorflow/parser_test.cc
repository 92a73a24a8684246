#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <sstream>

#include "ge/support.h"
#include "parser/tensorflow_parser.h"
#include "tensorflow/exercise.h"
#include "tensorflow/mutate.h"

namespace ge::test {
namespace {

using testing::HasSubstr;

const char* const kRunnableGraphs[] = {"segment_shapes", "segment_types", "bincounts",
                                       "constants",      "unsorted",      "frozen_function"};

std::string path_of(const std::string& file) { return SEGBIN_TENSORFLOW_GRAPHS "/" + file; }

std::string read_graph(const std::string& name) {
  std::ifstream file(path_of(name + ".pb"), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Graphs that TensorFlow exported. export_graphs.py describes the files of results.

struct RecordedRun {
  std::vector<Tensor> inputs, outputs;
  bool refused = false;
};

Tensor read_tensor(std::istream& line) {
  const std::map<std::string, DataType> types = {
      {"float16", DT_FLOAT16}, {"bfloat16", DT_BF16},       {"float32", DT_FLOAT},
      {"float64", DT_DOUBLE},  {"complex64", DT_COMPLEX64}, {"complex128", DT_COMPLEX128},
      {"int8", DT_INT8},       {"int16", DT_INT16},         {"int32", DT_INT32},
      {"int64", DT_INT64},     {"uint8", DT_UINT8},         {"uint16", DT_UINT16},
      {"uint32", DT_UINT32},   {"uint64", DT_UINT64},       {"bool", DT_BOOL}};
  std::string type, shape, hex;
  line >> type >> shape >> hex;
  Dims dims;
  std::istringstream sizes(shape);
  char separator = 0;
  for (std::int64_t size = 0; sizes >> separator >> size;) dims.push_back(size);
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 1; i < hex.size(); i += 2) {
    bytes.push_back(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return tensor(types.at(type), bytes, dims);
}

std::vector<RecordedRun> read_runs(const std::string& name) {
  std::vector<RecordedRun> runs;
  std::ifstream file(path_of(name + ".txt"));
  for (std::string text; std::getline(file, text);) {
    std::istringstream line(text);
    std::string word;
    line >> word;
    if (word == "run") runs.emplace_back();
    if (word == "input") runs.back().inputs.push_back(read_tensor(line));
    if (word == "output") runs.back().outputs.push_back(read_tensor(line));
    if (word == "error") runs.back().refused = true;
  }
  return runs;
}

class TensorFlowExport : public SessionTest, public testing::WithParamInterface<const char*> {
 protected:
  const std::string name_ = GetParam();
};

INSTANTIATE_TEST_SUITE_P(, TensorFlowExport, testing::ValuesIn(kRunnableGraphs));

TEST_P(TensorFlowExport, GivesTensorFlowsBits) {
  Graph graph;
  ASSERT_EQ(aclgrphParseTensorFlow(path_of(name_ + ".pb").c_str(), graph), GRAPH_SUCCESS)
      << GEGetErrorMsg();
  EXPECT_EQ(GEGetWarningMsg(), "");
  ASSERT_EQ(session_.AddGraph(0, graph), SUCCESS);
  const std::vector<RecordedRun> runs = read_runs(name_);
  ASSERT_FALSE(runs.empty());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    SCOPED_TRACE("run " + std::to_string(i));
    const Status status = session_.RunGraph(0, runs[i].inputs, outputs_);
    if (runs[i].refused) {
      expect_failure(status, {"node \"UnsortedSegmentSum\""});
    } else {
      ASSERT_EQ(status, SUCCESS) << GEGetErrorMsg();
      expect_same(outputs_, runs[i].outputs);
    }
  }
}

TEST_P(TensorFlowExport, NoTruncationGoesUnnoticed) {
  const std::string bytes = read_graph(name_);
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    Graph graph;
    if (parse_bytes(bytes.substr(0, length), graph) == GRAPH_SUCCESS) {
      // Only a cut between two fields of the GraphDef leaves a valid message.
      ASSERT_THAT(bytes[length], testing::AnyOf('\x0a', '\x12', '\x22')) << length;
      ASSERT_THAT(GEGetWarningMsg(), HasSubstr("check that it is complete")) << length;
    }
  }
}

TEST_P(TensorFlowExport, SurvivesMutations) {
  const std::string original = read_graph(name_);
  std::mt19937 random(1);
  std::map<Outcome, int> outcomes;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string bytes = original;
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      bytes = trial % 4 == 0 ? mutate_bytes(bytes, random) : mutate_field(bytes, random);
    }
    ASSERT_NO_THROW(++outcomes[exercise_reader(bytes)]) << "trial " << trial;
  }
  EXPECT_GT(outcomes[Outcome::kRefused], 0);
  EXPECT_GT(outcomes[Outcome::kParsed] + outcomes[Outcome::kRan], 50);
}

// Graphs that TensorFlow would not write, built field by field.

std::string message_field(protozero::pbf_tag_type tag, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_string(tag, bytes);
  return field;
}

std::string integer_field(protozero::pbf_tag_type tag, std::int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(tag, value);
  return field;
}

std::string attribute(const std::string& key, const std::string& value) {
  return message_field(5, message_field(1, key) + message_field(2, value));
}

std::string node(const std::string& name, const std::string& op,
                 const std::vector<std::string>& inputs = {}, const std::string& attributes = "") {
  std::string fields = message_field(1, name) + message_field(2, op);
  for (const std::string& input : inputs) fields += message_field(3, input);
  return message_field(1, fields + attributes);
}

constexpr int kFloat = 1, kInt32 = 3, kString = 7, kComplex64 = 8;
constexpr protozero::pbf_tag_type kContent = 4, kIntegers = 7, kComplexNumbers = 9;

std::string constant(const std::string& name, int type, const Dims& dims,
                     const std::string& values = "") {
  std::string shape;
  for (const std::int64_t size : dims) shape += message_field(2, integer_field(1, size));
  const std::string proto = integer_field(1, type) + message_field(2, shape) + values;
  return node(name, "Const", {}, attribute("value", message_field(8, proto)));
}

std::string placeholder(const std::string& name, int type) {
  return node(name, "Placeholder", {}, attribute("dtype", integer_field(6, type)));
}

class TensorFlowParser : public SessionTest {
 protected:
  Graph parsed(const std::string& bytes) {
    EXPECT_EQ(parse_bytes(bytes, graph_), GRAPH_SUCCESS) << GEGetErrorMsg();
    return graph_;
  }

  Graph graph_{"model"};
};

TEST_F(TensorFlowParser, ExpandsListsWhetherPackedOrNot) {
  const std::string list = integer_field(kIntegers, -1) + message_field(kIntegers, "\x02\x03");
  expect_outputs(
      parsed(constant("short", kInt32, {6}, list) + constant("long", kInt32, {2}, list) +
             constant("empty", kInt32, {2}) +
             constant("raw", kInt32, {}, list + message_field(kContent, {9, 0, 0, 0}))),
      {}, {ints({-1, 2, 3, 3, 3, 3}, {6}), ints({-1, 2}, {2}), ints({0, 0}, {2}), ints({9}, {})});
}

TEST_F(TensorFlowParser, SkipsUnknownFieldsAndReadsNumberedOutputs) {
  const std::string unknown = integer_field(99, 1) + message_field(100, "\xff");
  expect_outputs(parsed(unknown + placeholder("x", kInt32) +
                        node("y", "Identity", {"x:0"}, unknown + attribute("_note", unknown))),
                 {ints({4}, {1})}, {ints({4}, {1})});
}

TEST_F(TensorFlowParser, DenseBincountFollowsCannOnNegativeValues) {
  const std::string bytes =
      placeholder("x", kInt32) + constant("size", kInt32, {}, integer_field(kIntegers, 2)) +
      constant("none", kFloat, {0}) + node("counts", "DenseBincount", {"x", "size", "none"});
  expect_outputs(parsed(bytes), {ints({0, -1}, {2, 1})}, {floats({1, 1, 0, 0}, {2, 2})});
}

TEST_F(TensorFlowParser, NamesTheFaultInAGraph) {
  const std::string x = placeholder("x", kInt32);
  const std::int64_t half_limit = (128 << 20) / 4;
  const std::pair<std::string, std::string> cases[] = {
      {read_graph("unsupported"), R"(operator "Relu" (node "Relu"), "Sqrt" (node "Sqrt"))"},
      {read_graph("huge_constant"), "\"Const\": it would expand to 4398046511104 bytes"},
      {constant("a", kFloat, {half_limit}) + constant("b", kFloat, {half_limit + 1}),
       "\"b\": it would expand to 134217732 bytes, but a file's constants may expand to 256 MiB"},
      {constant("c", kFloat, {std::int64_t{1} << 62}), "\"c\": its shape"},
      {constant("c", kFloat, {-1}), "\"c\": its shape (-1,) is unknown"},
      {constant("c", kFloat, {-2}), "\"c\": its shape has the size -2"},
      {constant("c", kFloat, Dims(17, 1)), "\"c\": its rank is over the limit"},
      {constant("c", kFloat, {2}, message_field(kContent, "1234")), "\"c\": it holds 4 bytes"},
      {constant("c", kInt32, {2}, message_field(kIntegers, "\x80")), "\"c\": its attributes are"},
      {constant("c", kComplex64, {1}, message_field(kComplexNumbers, "1234")), "imaginary"},
      {node("c", "Const"), "\"c\": it has no value"},
      {placeholder("s", kString), "\"s\": TensorFlow's data type 7 is not supported"},
      {x + x, "\"x\": an earlier node has its name"},
      {x + node("y", "Identity", {"z\x1b[0m"}), R"("y": it reads "z\x1b[0m", but there is no)"},
      {x + node("y", "Identity", {"x", "^z"}), R"("y": it reads "z")"},
      {x + node("y", "Identity", {"x:1"}), R"("y": node "x" has no output 1)"},
      {x + node("y", "Identity", {"x", "x"}), "\"y\": it must have 1 input(s), but has 2"},
      {x + node("a", "Identity", {"b"}) + node("b", "Identity", {"a"}), "cycle: node \"a\""},
      {node("n", "NoOp") + node("y", "Identity", {"n"}), "\"n\" has no output"},
      {node("n", "NoOp"), "no node has an output"},
      {x + node("y", "DenseBincount", {"x", "x", "x"}), "\"y\": weights must be DT_FLOAT"},
  };
  for (const auto& [bytes, message] : cases) expect_failure(parse_bytes(bytes, graph_), {message});
}

TEST_F(TensorFlowParser, RefusesForeignFiles) {
  const std::string files[] = {
      "",
      "node {\n  name: \"x\"\n  op: \"Placeholder\"\n}\n",
      "\x89PNG\r\n\x1a\n",
      "PK\x03\x04",
      std::string(100'000, '\0'),
      integer_field(1, 1) + message_field(2, message_field(2, read_graph("bincounts"))),
      message_field(1, "a string"),
      message_field(1, integer_field(9, 1)),
  };
  for (const std::string& bytes : files) expect_failure(parse_bytes(bytes, graph_), {"GraphDef"});
}

TEST_F(TensorFlowParser, RefusesPathsThatHoldNoGraph) {
  expect_failure(aclgrphParseTensorFlow(nullptr, graph_), {"model_file is null"});
  expect_failure(aclgrphParseTensorFlow(path_of("absent.pb").c_str(), graph_),
                 {"absent.pb", "cannot open"});
  expect_failure(aclgrphParseTensorFlow(path_of("").c_str(), graph_), {"cannot read"});

  const std::string sparse = testing::TempDir() + "segbin_sparse_" + std::to_string(getpid());
  std::ofstream(sparse).close();
  std::filesystem::resize_file(sparse, std::uintmax_t{1} << 31);
  expect_failure(aclgrphParseTensorFlow(sparse.c_str(), graph_), {"2 GiB"});
  std::filesystem::remove(sparse);
}

TEST_F(TensorFlowParser, ReadsAFileOfManyBlocks) {
  const std::string content(200'000, '\x01');
  expect_outputs(parsed(constant("c", kInt32, {50'000}, message_field(kContent, content))), {},
                 {ints(std::vector(50'000, 0x01010101), {50'000})});
}

TEST_F(TensorFlowParser, ReplacesTheGraphOnlyOnSuccess) {
  parsed(placeholder("old", kInt32));
  parsed(constant("new", kInt32, {}));
  EXPECT_EQ(parse_bytes(node("bad", "Const"), graph_), GRAPH_FAILED);
  EXPECT_EQ(graph_.GetName(), "model");
  expect_outputs(graph_, {}, {ints({0}, {})});
}

TEST_F(TensorFlowParser, WarnsOfParametersThatHaveNoEffect) {
  ASSERT_EQ(aclgrphParseTensorFlow(path_of("unsorted.pb").c_str(), {{"out_nodes", "x:0"}}, graph_),
            GRAPH_SUCCESS);
  EXPECT_EQ(GEGetWarningMsg(), "the parameter \"out_nodes\" has no effect\n");
}

TEST_F(TensorFlowParser, CutsVeryLongWarnings) {
  Options parameters;
  for (int key = 0; key < 1000; ++key) parameters[std::to_string(key).c_str()] = "";
  ASSERT_EQ(aclgrphParseTensorFlow(path_of("unsorted.pb").c_str(), parameters, graph_),
            GRAPH_SUCCESS);
  EXPECT_EQ(GEGetWarningMsg().size(), 4095U);
  EXPECT_THAT(GEGetWarningMsg(), testing::EndsWith("..."));
}

}  // namespace
}  // namespace ge::test
