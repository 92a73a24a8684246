// The kernels take shortcuts where a sample of the ids, or the shape, suggests one. These inputs
// invite each shortcut, and most then break the pattern at one place.
#include <gtest/gtest.h>

#include <string>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

constexpr std::int64_t kRows = 9001;  // Several blocks, and a part of one.

class Shortcut : public testing::TestWithParam<Reduce> {
 protected:
  TestCall reduce(const ByIds& by, const Array& data) const {
    return by.reduce(data, {GetParam()});
  }

  /// Products of these neither vanish nor overflow.
  Array values(DType dtype, const Dims& shape) {
    const bool is_float_product = GetParam() == Reduce::kProd && is_float(dtype);
    return is_float_product ? random_.uniform(dtype, shape, 0.95, 1.05)
                            : random_.values(dtype, shape);
  }

  Random random_;
};

INSTANTIATE_TEST_SUITE_P(Every, Shortcut, testing::ValuesIn(all_reductions()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST_P(Shortcut, OfUncheckedIdsEndsAtABadOne) {
  for (const std::int64_t rows : {std::int64_t{77}, kRows}) {
    for (const DType id_type : {kInt32, kInt64}) {
      const Array data = values(kFloat32, {rows, id_type == kInt32 ? 1 : 3});
      const Array ids = random_.ids(id_type, {rows}, 9);
      for (const std::int64_t at : {rows / 2 + 3, rows - 1}) {
        // The low half of the last is a good id.
        const Number bad = id_type == kInt32 ? random_.pick({-1, 9}) : 0x1'0000'0001;
        EXPECT_TRUE(is_right(reduce({ids.with(at, bad), 9, true}, data)));
        EXPECT_TRUE(
            is_refused(reduce({ids.with(at, bad), 9}, data), kIdOutOfRange, {std::to_string(at)}));
      }
    }
  }
}

TEST_P(Shortcut, OfOneCommonSlotKeepsTheOthers) {
  const Array ids = random_.sprinkle(random_.ids(kInt32, {kRows}, 300), {7}, 2);
  for (const DType dtype : {kFloat32, kFloat64, kInt32}) {
    const Array data = values(dtype, {kRows});
    EXPECT_TRUE(is_right(reduce({ids, 300}, data)));
    EXPECT_TRUE(is_right(reduce({ids.with(kRows - 900, -1), 300, true}, data)));
  }
}

TEST_P(Shortcut, OfNearlyAllRowsInOneGroupKeepsTheirOrder) {
  Array ids = random_.ids(kInt32, {kRows}, 300);
  for (std::int64_t row = 0; row < kRows; ++row) {
    if (row % 23 != 0) ids.set(row, 7);
  }
  const Array data = values(kFloat32, {kRows, 5});
  EXPECT_TRUE(is_right(reduce({ids, 300}, data)));
  EXPECT_TRUE(is_right(reduce({ids.with(1500, -1), 300, true, Given::kSegments}, data)));
}

TEST_P(Shortcut, OfSortedIdsSurvivesOneOutOfPlace) {
  const Array data = values(kFloat32, {kRows});
  const Array ids = random_.ids(kInt64, {kRows}, 700, Ids::kSorted);
  EXPECT_TRUE(is_right(reduce({ids, 700}, data)));
  for (const auto& [at, id] : {std::pair(5, 699), std::pair(8990, 0), std::pair(4500, -1)}) {
    EXPECT_TRUE(is_right(reduce({ids.with(at, id), 700, true}, data)));
  }
  EXPECT_TRUE(is_refused(reduce({ids.with(8990, 700), 700}, data), kIdOutOfRange, {"8990"}));
}

TEST_P(Shortcut, OfLongRunsHoldsForShortAndLongIntegers) {
  const Array ids = random_.ids(kUInt16, {kRows}, 40, Ids::kRuns);
  for (const DType dtype : {kInt8, kUInt16, kInt32, kInt64}) {
    EXPECT_TRUE(is_right(reduce({ids, 40}, random_.awkward_values(dtype, {kRows}))));
  }
}

TEST_P(Shortcut, OfPaddedRowsHoldsAtEveryWidth) {
  const Array ids = random_.ids(kInt32, {120}, 5);
  for (std::int64_t width = 1; width <= 70; ++width) {
    const Given given = random_.pick({Given::kIdsAndCount, Given::kSegments});
    const Array data = values(random_.pick(kDataTypes), {120, width});
    EXPECT_TRUE(is_right(reduce({ids, 5, false, given}, data))) << width;
  }
}

TEST_P(Shortcut, OfShortOrNarrowTransposedRowsHolds) {
  for (const Dims& shape : {Dims{3000, 2}, Dims{3000, 3}, Dims{4, 1100}, Dims{40, 700}}) {
    TestCall call = reduce({random_.ids(kInt32, {shape[0]}, 3), 3}, values(kFloat32, shape));
    call.layouts["data"] = {.transposed = true};
    EXPECT_TRUE(is_right(call));
    call = with_out(call);
    call.layouts["out"] = {.transposed = true, .reversed_axes = 1};
    EXPECT_TRUE(is_right(call));
  }
}

TEST(SortedIds, AddEachRowOnceToWhatOutHeldThoughOneIsOutOfPlace) {
  Random random;
  const Array ids = random.ids(kInt32, {kRows}, 700, Ids::kSorted).with(8990, 0);
  EXPECT_TRUE(is_right(SegmentSum{.data = random.values(kFloat32, {kRows}),
                                  .ids = ids,
                                  .segments = 700,
                                  .out = random.values(kFloat32, {700}),
                                  .accumulate = true},
                       Configs::kAll));
  EXPECT_TRUE(is_right(
      Bincount{.x = ids, .length = 700, .out = Array(kInt64, {700}, 5), .accumulate = true},
      Configs::kAll));
}

TEST(FewSegments, KeepTheirInfinitiesAndZerosToThemselves) {
  Random random;
  for (std::int64_t segments = 3; segments <= 18; ++segments) {
    const DType dtype = segments % 3 == 0 ? kFloat64 : kFloat32;
    // The first is common, the last has no row, and the one before it has only an infinity.
    const Array ids = random.sprinkle(random.ids(kInt32, {kRows}, segments - 2), {0}, 2);
    for (const Number zero : {0.0L, -0.0L}) {
      EXPECT_TRUE(is_right(SegmentSum{.data = random.values(dtype, {kRows}).with(3000, kInf),
                                      .ids = ids.with(3000, segments - 2),
                                      .segments = segments,
                                      .out = Array(dtype, {segments}, zero),
                                      .accumulate = true}));
    }
  }
}

TEST(ACommonSegment, OfNegativeZerosStaysNegative) {
  Random random;
  Array ids = random.ids(kInt32, {kRows}, 300);
  for (std::int64_t row = 0; row < kRows; row += 2) ids.set(row, 7);
  EXPECT_TRUE(is_right(SegmentSum{.data = Array(kFloat32, {kRows}, -0.0L),
                                  .ids = ids,
                                  .segments = 300,
                                  .out = Array(kFloat32, {300}, -0.0L),
                                  .accumulate = true}));
}

TEST(CopiesOfCounts, AreAllAddedUp) {
  Random random;
  for (const std::int64_t bins : {1, 17, 257, 1024}) {
    for (const Ids distribution : kIdDistributions) {
      const Array x = random.ids(kInt32, {70'001}, bins, distribution).with(60'003, bins);
      EXPECT_TRUE(is_right(Bincount{.x = x, .length = bins, .drop = true}));
    }
  }
}

TEST(IntegerWeights, MayPassTheRangeOfInt64OnTheWay) {
  const Array x(kInt32, {kRows}, 1);
  // Four of these wrap to 0 in 64 bits. Even numbers keep the reference exact.
  constexpr Number kQuarter = 0x1p62L;
  Array up = Array(kInt64, {kRows}, 0).with(4, 8);
  for (int i = 0; i < 4; ++i) up.set(i, kQuarter);
  Array back = up;
  for (int i = 1; i <= 4; ++i) back.set(kRows - i, -kQuarter);
  EXPECT_TRUE(gives(Bincount{x, back}, longs({0, 8})));
  EXPECT_TRUE(gives(Bincount{.x = x, .weights = back, .out = longs({4, 6}), .accumulate = true},
                    longs({4, 14})));
  EXPECT_TRUE(
      is_refused(Bincount{.x = x, .weights = up, .out = longs({4, 6})}, kCountOverflow, {}));
}

}  // namespace
}  // namespace segbin::test
