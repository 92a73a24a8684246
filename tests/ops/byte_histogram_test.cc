#include "segbin/byte_histogram.h"

#include <gtest/gtest.h>

#include <string_view>

#include "support/checks.h"

namespace segbin::test {
namespace {

Array only(int bin, Number count) { return Array(kInt64, {256}).with(bin, count); }

TEST(ByteHistogram, TakesText) {
  EXPECT_EQ(byte_histogram(std::string_view("hello")).to_vector<std::int64_t>()['l'], 2);
}

TEST(ByteHistogram, CountsAnArrayOfAnyShapeAsAWhole) {
  EXPECT_TRUE(gives(ByteHistogram{Array(kUInt8, {}, 255)}, only(255, 1)));
  EXPECT_TRUE(gives(ByteHistogram{Array(kUInt8, {2, 3, 4}, 128)}, only(128, 24)));
  EXPECT_TRUE(gives(ByteHistogram{Array(kUInt8, {3, 0})}, only(0, 0)));
}

TEST(ByteHistogram, CountsWhereTheMaskIsNonzero) {
  for (const DType dtype : {kBool, kUInt8}) {
    Array mask(dtype, {1000});
    for (int i = 0; i < 700; ++i) mask.set(i, 1 + i % 255);
    EXPECT_TRUE(gives(ByteHistogram{Array(kUInt8, {1000}, 7), mask}, only(7, 700)));
  }
}

TEST(ByteHistogram, OverflowsNoNarrowCounterOnEqualBytes) {
  constexpr int kSize = (1 << 21) + 77;
  for (const int value : {0, 255}) {
    EXPECT_TRUE(
        gives(ByteHistogram{Array(kUInt8, {kSize}, value)}, only(value, kSize), Configs::kSample));
  }
}

TEST(ByteHistogram, IsRightAtLengthsAroundEveryBlock) {
  Random random;
  for (const std::int64_t size : sizes_around_powers_of_two(1 << 17)) {
    ByteHistogram op{random.values(kUInt8, {size})};
    ASSERT_TRUE(is_right(op));
    op.mask = random.mask(kUInt8, {size});
    ASSERT_TRUE(is_right(op));
  }
}

TEST(ByteHistogram, IsRightOnOneToEightThreadsForEveryDistribution) {
  Random random;
  for (const Ids distribution : kIdDistributions) {
    EXPECT_TRUE(
        is_right(ByteHistogram{random.ids(kUInt8, {150'000}, 256, distribution)}, Configs::kAll));
  }
}

// These lead to counters of 4, 8 and 16 bits for pairs, and the last to none.
TEST(ByteHistogram, IsRightForAlphabetsOfAnySize) {
  Random random;
  for (const int values : {256, 100, 12, 3}) {
    EXPECT_TRUE(is_right(ByteHistogram{random.ids(kUInt8, {700'001}, values)})) << values;
  }
}

TEST(ByteHistogram, IsRightWhereOneValueIsCommonForAWhile) {
  Random random;
  for (const int period : {2, 10, 5000}) {
    for (const int others : {1, 255}) {
      // The common value changes, vanishes and comes back.
      Array data = random.ids(kUInt8, {400'003}, others);
      for (std::int64_t i = 0; i < data.size(); ++i) {
        const std::int64_t part = i / 90'000;
        if (part != 2 && !random.one_in(period)) data.set(i, part == 1 ? 0 : 255);
      }
      ByteHistogram op{data};
      if (random.one_in(2)) op.mask = random.mask(kBool, data.shape());
      EXPECT_TRUE(is_right(op)) << "one in " << period << " is one of " << others;
    }
  }
}

// Every value is as common as any other, and no pattern is short enough to be noticed.
TEST(ByteHistogram, LosesNoCountWhereAFewPairsMakeUpEverything) {
  Random random;
  Array data = random.values(kUInt8, {600'000});
  constexpr int kHalfBlock = 8 << 10;
  for (std::int64_t i = kHalfBlock; i < data.size(); ++i) data.set(i, data[i - kHalfBlock]);
  EXPECT_TRUE(is_right(ByteHistogram{data}, Configs::kAll));
}

TEST(ByteHistogram, IsRightWhereTheDataChangesItsKind) {
  Random random;
  for (const int longest : {3000, 200'000}) {
    Array data(kUInt8, {900'000});
    for (std::int64_t i = 0; i < data.size();) {
      const std::int64_t size = std::min(random.between(1, longest), data.size() - i);
      const Array piece = random.any_ids(kUInt8, {size}, random.pick({256, 256, 60, 9, 2}));
      for (std::int64_t j = 0; j < size; ++j) data.set(i++, piece[j]);
    }
    EXPECT_TRUE(is_right(ByteHistogram{data}));
    EXPECT_TRUE(is_right(ByteHistogram{data, random.mask(kUInt8, data.shape())}));
  }
}

TEST(ByteHistogram, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(100, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 1, 2, 3}), 200'000);
    ByteHistogram op{random.any_ids(kUInt8, shape, random.pick({256, 256, 100, 2}))};
    if (random.one_in(2)) op.mask = random.mask(random.pick({kBool, kUInt8}), shape);
    op.accumulate = random.one_in(3);
    if (op.accumulate) op.out = random.uniform(kInt64, {256}, 0, 1e15);
    return op;
  }));
}

TEST(ByteHistogram, NeedsNoMoreScratchMemoryForMoreInput) {
  const auto scratch_for = [](std::int64_t size) {
    return plan_byte_histogram({nullptr, kUInt8, {size}}, {}, {.threads = 4}).scratch_bytes;
  };
  EXPECT_EQ(scratch_for(1LL << 44), scratch_for(1 << 26));
}

TEST(ByteHistogram, RefusesWrongArguments) {
  const Array data(kUInt8, {2, 3});
  EXPECT_TRUE(
      is_refused(ByteHistogram{Array(kInt8, {2})}, kInvalidDType, {"data", "uint8", "int8"}));
  EXPECT_TRUE(
      is_refused(ByteHistogram{data, Array(kInt8, {2, 3})}, kInvalidDType, {"mask", "int8"}));
  EXPECT_TRUE(is_refused(ByteHistogram{data, Array(kBool, {6})}, kInvalidShape,
                         {"mask", "(2, 3)", "(6,)"}));
  ByteHistogram op{.data = data, .accumulate = true};
  EXPECT_TRUE(is_refused(op, kInvalidValue, {"accumulate", "out"}));
}

}  // namespace
}  // namespace segbin::test
