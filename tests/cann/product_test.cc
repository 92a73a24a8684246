// CTest runs this once for each value of SEGBIN_CANN_PRODUCT, which a process reads only once.
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "acl_fixture.h"
#include "aclnnop/aclnn_ops_math.h"
#include "all_ops.h"
#include "c_api/asc_simd.h"
#include "ge/support.h"
#include "parser/tensorflow_parser.h"

namespace ge::test {
namespace {

using segbin::test::recent_message;
using testing::HasSubstr;

/// The words that each outcome's message must hold. Empty where the call must succeed.
struct Refusals {
  std::string dense_bincount, past_int32, exp_segsum, histogram, others;
};

Refusals refusals() {
  const char* const value = std::getenv("SEGBIN_CANN_PRODUCT");
  const std::string product = value ? value : "";
  const std::string on = " on " + product + " (set by SEGBIN_CANN_PRODUCT)";
  const std::string bincount = "CANN does not offer DenseBincount" + on;
  const std::string int32 = "must fit int32" + on;
  const std::string segsum = "CANN does not offer ExpSegsum" + on;
  const std::string histogram = "only on ascend-950, not" + on;
  const std::string unknown =
      "SEGBIN_CANN_PRODUCT must be one of ascend-950, atlas-a3, atlas-a2, atlas-training, "
      "atlas-inference, atlas-200i-500-a2, but is 'a4'";
  const std::map<std::string, Refusals> table = {
      {"", {}},
      {"ascend-950", {}},
      {"atlas-a3", {"", int32, "", histogram, ""}},
      {"atlas-a2", {"", int32, "", histogram, ""}},
      {"atlas-training", {"", "", segsum, histogram, ""}},
      {"atlas-inference", {bincount, bincount, segsum, histogram, ""}},
      {"atlas-200i-500-a2", {bincount, bincount, segsum, histogram, ""}},
      {"a4", {unknown, unknown, unknown, unknown, unknown}}};
  return table.at(product);
}

/// `message` is empty if the call succeeded.
void expect_outcome(const std::string& message, const std::string& refusal) {
  if (refusal.empty()) {
    EXPECT_EQ(message, "");
  } else {
    EXPECT_THAT(message, HasSubstr(refusal));
  }
}

std::string message_of(Status status) { return status == SUCCESS ? "" : GEGetErrorMsg(); }

class ProductInGraphs : public SessionTest {
 protected:
  static Graph counting(std::int64_t size) {
    const op::Data input("input"), weights("weights");
    const auto counts = op::DenseBincount("counts")
                            .set_input_input(input)
                            .set_input_size(op::Const().set_attr_value(longs({size}, {})))
                            .set_input_weights(weights);
    return Graph("counting").SetInputs({input, weights}).SetOutputs({counts});
  }

  /// Checks shapes that would not fit in memory.
  std::string build(const Dims& input, std::int64_t size, const Dims& weights = {0}) {
    EXPECT_EQ(session_.AddGraph(++id_, counting(size)), SUCCESS);
    return message_of(
        session_.BuildGraph(id_, {Tensor(TensorDesc(Shape(input), FORMAT_ND, DT_INT64)),
                                  Tensor(TensorDesc(Shape(weights), FORMAT_ND, DT_FLOAT))}));
  }
};

TEST_F(ProductInGraphs, DenseBincountRunsWhereItIsOffered) {
  const Status status = run(counting(2), {longs({1, 1}, {2}), floats({}, {0})});
  expect_outcome(message_of(status), refusals().dense_bincount);
  if (status == SUCCESS) expect_same(outputs_, {floats({0, 2}, {2})});
}

TEST_F(ProductInGraphs, DenseBincountIsLimitedToInt32OnA2AndA3) {
  constexpr std::int64_t kMost = INT32_MAX;
  expect_outcome(build({kMost}, kMost, {1, kMost}), refusals().dense_bincount);
  expect_outcome(build({0, kMost}, kMost), refusals().dense_bincount);

  const std::string refusal = refusals().past_int32;
  expect_outcome(build({UNKNOWN_DIM}, kMost + 1), refusal);
  expect_outcome(build({kMost + 1}, 1), refusal);
  expect_outcome(build({0, kMost + 1}, 1), refusal);
  expect_outcome(build({65536, 32768}, 1), refusal);
  expect_outcome(build({1}, 1, {kMost + 1, 0}), refusal);
  expect_outcome(build({65536, 1}, 32768), refusal);
  expect_outcome(message_of(run(counting(kMost + 1), {longs({}, {0, 1}), floats({}, {0})})),
                 refusal);
}

TEST(ProductInTensorFlow, AFileIsRefusedAsItIsRead) {
  const auto parse = [](const std::string& file) {
    Graph graph;
    return message_of(aclgrphParseTensorFlow((SEGBIN_TENSORFLOW_GRAPHS "/" + file).c_str(), graph));
  };
  expect_outcome(parse("bincounts.pb"), refusals().dense_bincount);
  expect_outcome(parse("segment_types.pb"), refusals().others);
}

class ProductInAclnn : public testing::Test {
 protected:
  ~ProductInAclnn() override {
    for (const aclTensor* created : tensors_) aclDestroyTensor(created);
  }

  aclTensor* ones(std::size_t rank, aclDataType dtype = ACL_FLOAT) {
    const Dims shape(rank, 1);
    return tensors_.emplace_back(aclCreateTensor(shape.data(), rank, dtype, nullptr, 0,
                                                 ACL_FORMAT_ND, shape.data(), rank, nullptr));
  }

  template <typename PhaseOne, typename... Arguments>
  static void expect_plan(const std::string& refusal, PhaseOne phase_one, Arguments... arguments) {
    std::uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_EQ(phase_one(arguments..., &size, &executor), refusal.empty() ? 0 : 161002);
    expect_outcome(recent_message(), refusal);
    EXPECT_EQ(executor != nullptr, refusal.empty());
    if (executor) aclDestroyAclOpExecutor(executor);
  }

 private:
  std::vector<aclTensor*> tensors_;
};

TEST_F(ProductInAclnn, PhaseOneRefusesWhatIsRuledOut) {
  const Refusals expected = refusals();
  expect_plan(expected.exp_segsum, aclnnExpSegsumGetWorkspaceSize, ones(3), ones(4));
  expect_plan(expected.exp_segsum, aclnnExpSegsumBackwardGetWorkspaceSize, ones(4), ones(4),
              ones(3));
  expect_plan(expected.others, aclnnBincountGetWorkspaceSize, ones(1, ACL_INT32), nullptr, 0,
              ones(1));
}

TEST(ProductInRegisters, EachHistogramInstructionReportsAndStillCounts) {
  static std::string report;
  segbin::asc::set_report_handler([](const char*, const char* problem) { report = problem; });
  for (const auto instruction : {asc_frequency_histogram_bin0, asc_frequency_histogram_bin1,
                                 asc_cumulative_histogram_bin0, asc_cumulative_histogram_bin1}) {
    const vector_bool all = asc_create_mask_b8(PAT_ALL);
    vector_u8 values;
    asc_duplicate_scalar(values, 128);
    asc_select(values, vector_u8{}, values, asc_create_mask_b8(PAT_H));
    vector_u16 counters{};
    report.clear();
    instruction(counters, values, all);
    expect_outcome(report, refusals().histogram);

    alignas(32) std::uint16_t counts[128] = {};
    asc_storealign(counts, counters, all);
    EXPECT_EQ(counts[0], instruction == asc_cumulative_histogram_bin1 ? 256 : 128);
  }
}

}  // namespace
}  // namespace ge::test
