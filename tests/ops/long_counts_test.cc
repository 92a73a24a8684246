// Counts that pass 32 bits, from inputs that take no memory.
#include <gtest/gtest.h>

#include <cstdint>

#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

constexpr std::int64_t kSize = (1LL << 32) + 5;

TEST(ByteHistogramFull, CountsPastWhatFits32Bits) {
  const GuardedPages untouched(kSize);  // Reads as zeros.
  const TensorView zeros = untouched.bytes().first(kSize);
  on_every_isa([&] {
    EXPECT_EQ(to_array(byte_histogram(zeros, {}, {.threads = 1})),
              Array(kInt64, {256}).with(0, kSize));
  });
}

TEST(BincountFull, CountsPastWhatFits32Bits) {
  const std::int32_t one = 1;
  const TensorView ones(&one, {kSize}, {0});
  for (const int threads : {1, 3}) {
    EXPECT_EQ(bincount(ones, {.length = 2}, {.threads = threads}).to_vector<std::int64_t>()[1],
              kSize);
  }
  EXPECT_TRUE(throws([&] { bincount(ones, {.length = 2, .dtype = kInt32}); }, kCountOverflow));
}

}  // namespace
}  // namespace segbin::test
