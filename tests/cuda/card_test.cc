// What would take the shim hours.
#include <gtest/gtest.h>

#include <cstdint>

#include "cuda/gpu.h"
#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

TEST(CardFull, CountsPastWhatFits32Bits) {
  constexpr std::int64_t kSize = (std::int64_t{1} << 32) + 5;
  const Stream stream;
  const Context context{.stream = stream.get()};
  const DeviceBytes memory(kSize);
  require(cudaMemsetAsync(memory.bytes().data(), 1, kSize, stream.get()));
  const Array expected = Array(kInt64, {256}).with(1, kSize);
  for (const int stride : {1, 0}) {
    const TensorView ones =
        TensorView(memory.bytes().data(), kUInt8, {kSize}, {stride}).on(Device::cuda());
    EXPECT_EQ(download(byte_histogram(ones, {}, context), stream), expected);
    EXPECT_EQ(download(bincount(ones, {.length = 256}, context), stream), expected);
    EXPECT_TRUE(
        throws([&] { bincount(ones, {.length = 2, .dtype = kInt32}, context); }, kCountOverflow));
  }
}

}  // namespace
}  // namespace segbin::test
