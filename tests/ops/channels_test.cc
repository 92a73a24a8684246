// Counts of images whose channels lie side by side, which have a path of their own.
#include <gtest/gtest.h>

#include <vector>

#include "cpu/bincount/channels.h"
#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

bool takes_the_path(const Array& pixels, std::int64_t bins) {
  const std::int64_t channels = pixels.shape()[1];
  const TensorView ids(nullptr, pixels.dtype(), {channels, pixels.shape()[0]}, {1, channels});
  const MutableTensorView result(nullptr, kInt64, {channels, bins});
  const core::BincountProblem problem{"", {&ids, channels, pixels.shape()[0], bins}, result};
  return cpu::InterleavedChannels::of(problem, core::Threads({})).has_value();
}

TEST(Channels, AreCountedRightlyInAnyNumberAndDType) {
  Random random;
  for (const DType dtype : {kUInt8, kInt8, kUInt16, kInt16}) {
    for (const std::int64_t channels : {2, 3, 4, 5, 24}) {
      const Array pixels =
          random.uniform(dtype, {60'001 / channels, channels}, lowest(dtype) / 100, 127);
      for (const std::int64_t bins : {100, 130}) {
        ASSERT_TRUE(takes_the_path(pixels, bins));
        EXPECT_TRUE(is_right(Bincount{.x = pixels, .length = bins, .drop = true, .axis = 0}));
      }
    }
  }
}

TEST(Channels, OfBatchesAndCropsOfImagesAreCountedRightly) {
  Random random;
  const Array images = random.values(kUInt8, {3, 150, 130, 3});
  for (const Axes& axis : {Axes{1, 2}, Axes{0, 1, 2}, Axes{0, 2}}) {
    TestCall call = Bincount{.x = images, .length = 256, .axis = axis};
    EXPECT_TRUE(is_right(call));
    for (const Layout& layout : kUnusualLayouts) {
      call.layouts["x"] = layout;
      EXPECT_TRUE(
          matches(to_array(call.run(PlacedCall(call, std::nullopt, Edge::kEnd).views(), {})),
                  call.expected()));
    }
  }
}

TEST(Channels, OfSmoothAndRoughAreasAreCountedInPairsAndAlone) {
  const ScopedTuning scope;
  for (const std::int64_t channels : {2, 3, 4}) {
    std::vector<std::uint8_t> bytes((3'400'003 / channels) * channels);
    std::vector<std::int64_t> expected(channels * 256);
    for (std::int64_t i = 0; i < std::ssize(bytes); ++i) {
      const std::int64_t smooth = i / 1000 + i % 7 + 80 * (i % channels);
      bytes[i] = static_cast<std::uint8_t>(i / 100'000 % 4 == 0 ? i * i / 11 : smooth);
      ++expected[i % channels * 256 + bytes[i]];
    }
    const TensorView image(bytes, {std::ssize(bytes) / channels, channels});
    for (const int threads : {1, 2, 8}) {
      const Tensor counts = bincount(image, {.length = 256, .axis = 0}, {.threads = threads});
      EXPECT_EQ(counts.to_vector<std::int64_t>(), expected);
    }
  }
}

TEST(Channels, LeaveOutAsItWasAtABadIdOrAnOverflow) {
  for (const DType dtype : {kUInt8, kUInt16}) {
    const Array pixels(dtype, {20'000, 3}, 1);
    ASSERT_TRUE(takes_the_path(pixels, 2));
    const Array start(kInt32, {3, 2}, kInt32Max - 20'000);
    Bincount call{.x = pixels, .out = start, .accumulate = true, .axis = 0};
    EXPECT_TRUE(is_right(call));
    call.out = start.with(5, kInt32Max - 19'999);
    EXPECT_TRUE(is_refused(call, kCountOverflow, {"int32"}));
    call.x = pixels.with(59'999, 2);
    EXPECT_TRUE(is_refused(call, kIdOutOfRange, {"x[19999, 2]"}));
  }
}

}  // namespace
}  // namespace segbin::test
