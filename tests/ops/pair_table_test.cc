// `byte_histogram` counts again when its table of pairs reports a wrap, which would hide a table
// that always did.
#include "cpu/bytes/pair_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "support/configs.h"
#include "support/random.h"

namespace segbin::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Counts = std::array<std::int64_t, cpu::kByteValues>;

/// Counts `bytes` so many `times`, and returns whether the table gave its counts. They must be
/// right.
bool counts_without_wrap(const Bytes& bytes, int bits, int times) {
  const auto table = std::make_unique<cpu::PairTable>();
  table->reset(bits);
  for (int i = 0; i < times; ++i) {
    EXPECT_EQ(table->count(bytes.data(), std::ssize(bytes)), std::ssize(bytes));
  }
  Counts counts{};
  Counts expected{};
  const bool has_counted = table->add_to(counts.data());
  for (const std::uint8_t byte : bytes) expected[byte] += has_counted ? times : 0;
  EXPECT_EQ(counts, expected);
  return has_counted;
}

/// Two halves that pair each two values once, in any order.
Bytes every_pair(Random& random) {
  std::vector<std::array<int, 2>> pairs;
  for (int a = 0; a < cpu::kByteValues; ++a) {
    for (int b = 0; b <= a; ++b) {
      pairs.push_back(random.one_in(2) ? std::array{a, b} : std::array{b, a});
      std::swap(pairs.back(), pairs[random.between(0, std::ssize(pairs) - 1)]);
    }
  }
  Bytes bytes;
  for (const int half : {0, 1}) {
    for (const auto& pair : pairs) bytes.push_back(pair[half]);
  }
  return bytes;
}

TEST(PairTable, FillsEveryCounterToTheBrimAndNoFurther) {
  Random random;
  const Bytes bytes = every_pair(random);
  on_every_isa([&] {
    EXPECT_TRUE(counts_without_wrap(bytes, 4, 15));
    EXPECT_FALSE(counts_without_wrap(bytes, 4, 16));
    EXPECT_TRUE(counts_without_wrap(bytes, 8, 255));
    EXPECT_FALSE(counts_without_wrap(bytes, 8, 256));
    EXPECT_TRUE(counts_without_wrap(bytes, 16, 257));
  });
}

TEST(PairTable, NoticesTheWrapOfOneCounterAnywhereInItsWord) {
  Random random;
  const Bytes others = every_pair(random);
  const std::size_t half = others.size() / 2;
  for (const int distance : {0, 1, 2, 3, 4, 5, 6, 7, 127, 128}) {
    // A run between the places that are sampled for repeats.
    Bytes bytes = others;
    std::fill_n(&bytes[200], 2048, 250);
    std::fill_n(&bytes[half + 200], 2048, 250 + distance);
    on_every_isa([&] {
      EXPECT_FALSE(counts_without_wrap(bytes, 4, 1)) << distance;
      EXPECT_FALSE(counts_without_wrap(bytes, 8, 1)) << distance;
      EXPECT_TRUE(counts_without_wrap(bytes, 16, 31)) << distance;
      EXPECT_FALSE(counts_without_wrap(bytes, 16, 32)) << distance;
    });
  }
}

}  // namespace
}  // namespace segbin::test
