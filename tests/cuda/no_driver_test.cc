// A CUDA build on a machine where no GPU can be reached.
#include <gtest/gtest.h>

#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

TEST(NoDriver, RunsOnTheCpu) {
  EXPECT_TRUE(info().cuda);
  EXPECT_EQ(TestCall(SegmentSum{floats({1, 2, 4}), ints({1, 0, 1}), 2}).result(), floats({2, 5}));
}

TEST(NoDriver, ReportsACallOnAGpu) {
  const std::vector<float> x(4);
  EXPECT_TRUE(throws([&] { exp_segsum(TensorView(x).on(Device::cuda())); }, kDeviceFailure,
                     {"exp_segsum", "find a GPU"}));
}

}  // namespace
}  // namespace segbin::test
