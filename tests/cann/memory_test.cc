// When memory runs out, a call returns a status, changes nothing, and can be made again.
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "acl_fixture.h"
#include "aclnnop/aclnn_ops_math.h"
#include "all_ops.h"
#include "ge/support.h"
#include "stress/heap.h"

namespace segbin::test {
namespace {

/// Makes a call while allocations fail, and gives its status.
using Starved = std::function<int(const std::function<int()>&)>;

/// Runs `attempt` with each allocation failing in turn, alone and with all that follow. The second
/// round would show what the first one's failures leak.
void fail_each_allocation(const std::function<void(const Starved&)>& attempt) {
  int failures = 0;
  const auto round = [&] {
    for (const std::int64_t burst : {std::int64_t{1}, std::numeric_limits<std::int64_t>::max()}) {
      bool has_refused = true;
      for (std::int64_t granted = 0; has_refused; ++granted) {
        attempt([&](const std::function<int()>& call) {
          const FailingAllocations failing(granted, burst);
          const int status = call();
          has_refused = failing.has_refused();
          failures += status != 0;
          return status;
        });
      }
    }
    return memory_in_use();
  };
  const std::int64_t in_use = round();
  EXPECT_EQ(round(), in_use);
  EXPECT_GT(failures, 0);
}

class AclnnWithoutMemory : public AclTest {
 protected:
  ~AclnnWithoutMemory() override {
    aclDestroyTensor(x_);
    aclDestroyTensor(y_);
  }

  static aclTensor* floats(void* data, const std::vector<std::int64_t>& shape) {
    return aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND,
                           nullptr, 0, data);
  }

  int plan() { return aclnnExpSegsumGetWorkspaceSize(x_, y_, &size_, &executor_); }
  int launch(aclrtStream stream) { return aclnnExpSegsum(workspace_, size_, executor_, stream); }

  /// Waits for the stream, and leaves zeros behind.
  std::vector<float> take_result(aclrtStream stream) {
    EXPECT_OK(aclrtSynchronizeStream(stream));
    std::vector<float> result = download<float>(result_, 4);
    EXPECT_OK(aclrtMemset(result_, 16, 0, 16));
    return result;
  }

  const std::vector<float> expected_{1, 0, 1, 1};

 private:
  void* workspace_ = allocate(1 << 20);
  void* result_ = upload(std::vector<float>(4));
  aclTensor* x_ = floats(upload(std::vector<float>(2)), {1, 1, 2});
  aclTensor* y_ = floats(result_, {1, 1, 2, 2});
  std::uint64_t size_ = 0;
  aclOpExecutor* executor_ = nullptr;
};

TEST_F(AclnnWithoutMemory, PhaseOneCanBeMadeAgain) {
  fail_each_allocation([&](const Starved& starved) {
    if (starved([&] { return plan(); }) != 0) {
      EXPECT_OK(plan());
    }
    EXPECT_OK(launch(stream_));
    EXPECT_EQ(take_result(stream_), expected_);
  });
}

TEST_F(AclnnWithoutMemory, PhaseTwoKeepsItsExecutor) {
  fail_each_allocation([&](const Starved& starved) {
    aclrtStream stream = new_stream();
    Gate gate(stream);  // So that only the caller allocates.
    EXPECT_OK(plan());
    const int status = starved([&] { return launch(stream); });
    gate.open();
    if (status != 0) {
      EXPECT_EQ(take_result(stream), std::vector<float>(4));
      EXPECT_OK(launch(stream));
    }
    EXPECT_EQ(take_result(stream), expected_);
    EXPECT_OK(aclrtDestroyStream(stream));
  });
}

using GeWithoutMemory = ge::test::SessionTest;

TEST_F(GeWithoutMemory, RunGraphKeepsItsOutputs) {
  using namespace ge::test;
  const ge::op::Data x("x"), ids("ids"), count("count");
  const ge::op::UnsortedSegmentSum sums = ge::op::UnsortedSegmentSum("sums")
                                              .set_input_x(x)
                                              .set_input_segment_ids(ids)
                                              .set_input_num_segments(count);
  const std::vector inputs{floats({1, 2, 4}, {3}), ints({1, 0, 1}, {3}), ints({2}, {})};
  const std::vector before{ints({77}, {})}, expected{floats({2, 5}, {2})};
  const std::vector<ge::Operator> fed{x, ids, count}, fetched{sums};
  expect_outputs(ge::Graph("test").SetInputs(fed).SetOutputs(fetched), inputs, expected);

  fail_each_allocation([&](const Starved& starved) {
    outputs_ = before;
    const int status = starved([&] { return session_.RunGraph(id_, inputs, outputs_); });
    expect_same(outputs_, status == 0 ? expected : before);
  });
}

}  // namespace
}  // namespace segbin::test
