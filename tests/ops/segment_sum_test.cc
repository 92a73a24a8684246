#include "segbin/segment_sum.h"

#include <gtest/gtest.h>

#include <vector>

#include "reference/reducers.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

std::vector<DType> result_types(DType dtype) {
  return reference_of(Reduce::kSum).result_dtypes(dtype);
}

SegmentSum random_sum(Random& random, DType dtype, const Dims& shape, std::int64_t segments,
                      Ids distribution = Ids::kUniform) {
  const DType id_type = random.pick({kInt32, kInt64});
  return {random.values(dtype, shape), random.ids(id_type, {shape[0]}, segments, distribution),
          segments};
}

SegmentSum into_one_segment(const Array& data) {
  return {data, Array(kInt32, {data.shape()[0]}), 1};
}

SegmentSum precise(SegmentSum op) {
  op.precise = true;
  return op;
}

TEST(SegmentSum, TakesStandardContainers) {
  const std::vector<float> data{1, 2, 4};
  const std::vector<int> ids{1, 0, 1};
  EXPECT_EQ(segment_sum(data, ids, 3).to_vector<float>(), std::vector<float>({2, 5, 0}));

  std::vector<double> out{10, 20};
  unsorted_segment_sum(data, ids, 2, {.out = out, .accumulate = true});
  EXPECT_EQ(out, std::vector<double>({12, 25}));
}

TEST(SegmentSum, TakesIdsOfEveryIntegerTypeAndBool) {
  for (const DType dtype : kIdTypes) {
    EXPECT_TRUE(
        gives(SegmentSum{floats({1, 2, 4}), Array::of(dtype, {1, 0, 1}), 2}, floats({2, 5})));
  }
  EXPECT_TRUE(
      gives(SegmentSum{floats({1, 2, 4}), Array::of(kBool, {255, 0, 2}), 2}, floats({2, 5})));
}

TEST(SegmentSum, KeepsTheTrailingAxesOfAnyRank) {
  Random random;
  Dims shape{9};
  while (shape.size() < kMaxRank) {
    shape.push_back(1 + shape.size() % 2);
    EXPECT_TRUE(is_right(random_sum(random, kFloat32, shape, 4)));
  }
}

TEST(SegmentSum, TakesEmptyShapes) {
  const Array no_ids(kInt32, {0});
  for (const DType dtype : kDataTypes) {
    EXPECT_TRUE(gives(SegmentSum{Array(dtype, {0, 2}), no_ids, 3}, Array(dtype, {3, 2})));
    EXPECT_TRUE(gives(SegmentSum{Array(dtype, {0, 2}), no_ids, 0}, Array(dtype, {0, 2})));
    EXPECT_TRUE(gives(SegmentSum{Array(dtype, {2, 0}), ints({0, 1}), 3}, Array(dtype, {3, 0})));
  }
  EXPECT_TRUE(gives(SegmentSum{.data = floats({1}), .ids = ints({0}), .segments = 0, .drop = true},
                    floats({})));
}

TEST(SegmentSum, Adds16BitDataInFloat32) {
  for (const Dims& shape : {Dims{5000}, Dims{5000, 17}}) {
    for (const DType id_type : {kInt32, kInt64}) {
      const Array ids(id_type, {5000});
      const Dims result = with_first(shape, 1);
      EXPECT_TRUE(
          gives(SegmentSum{Array(kFloat16, shape, 1), ids, 1}, Array(kFloat16, result, 5000)));
      EXPECT_TRUE(
          gives(SegmentSum{Array(kBFloat16, shape, 1), ids, 1}, Array(kBFloat16, result, 4992)));
    }
  }
}

TEST(SegmentSum, AddsInIndexOrderUnlessPrecise) {
  const SegmentSum tenths = into_one_segment(Array(kFloat32, {1'000'000}, 0.1));
  EXPECT_TRUE(gives(tenths, floats({100958.34}), Configs::kSample));
  EXPECT_TRUE(gives(precise(tenths), floats({100000}), Configs::kSample));
}

TEST(SegmentSum, RoundsAPreciseSumOnce) {
  EXPECT_TRUE(gives(precise(into_one_segment(Array::of(kBFloat16, {1, 0x1p-8, 0x1p-30}))),
                    Array::of(kBFloat16, {1.0078125})));
  EXPECT_TRUE(gives(precise(into_one_segment(Array::of(kFloat16, {2048, 1, 0x1p-20}))),
                    Array::of(kFloat16, {2050})));
}

TEST(SegmentSum, CarriesEvery16BitValueThrough) {
  for (const DType dtype : {kFloat16, kBFloat16}) {
    const SegmentSum alone = into_one_segment(every_value(dtype).reshaped({1, 1 << 16}));
    EXPECT_TRUE(is_right(alone));
    EXPECT_TRUE(is_right(precise(alone)));
    // The sum of two neighbours is a tie.
    const Array all = every_value(dtype);
    Array pairs(dtype, {2, 1 << 16});
    for (int i = 0; i < 2 << 16; ++i) pairs.set(i, all[(i + i / (1 << 16)) % (1 << 16)]);
    EXPECT_TRUE(is_right(into_one_segment(pairs)));
  }
}

TEST(SegmentSum, WrapsIntegers) {
  for (const DType dtype : {kInt32, kInt64}) {
    EXPECT_TRUE(gives(into_one_segment(Array::of(dtype, {highest(dtype), 1})),
                      Array::of(dtype, {lowest(dtype)})));
  }
  EXPECT_TRUE(gives(
      SegmentSum{.data = ints({kInt32Max, 1}), .ids = ints({0, 0}), .segments = 1, .dtype = kInt64},
      longs({0x1p31})));
}

TEST(SegmentSum, KeepsNaNAndInfinityWithinTheirSegments) {
  for (const DType dtype : kFloatTypes) {
    const SegmentSum op{Array::of(dtype, {kNaN, 1, kInf, 1, kInf, -kInf, -kInf, 3}),
                        ints({0, 0, 1, 1, 2, 2, 3, 4}), 5};
    const Array result = Array::of(dtype, {kNaN, kInf, kNaN, -kInf, 3});
    EXPECT_TRUE(gives(op, result));
    EXPECT_TRUE(gives(precise(op), result));
  }
  EXPECT_TRUE(gives(into_one_segment(Array(kFloat16, {2}, 60000)), Array(kFloat16, {1}, kInf)));
}

TEST(SegmentSum, StartsFromPositiveZeroOrElseFromOut) {
  for (const int width : {1, 40}) {
    SegmentSum op{Array(kFloat32, {2, width}, -0.0), ints({0, 0}), 2};
    EXPECT_TRUE(gives(op, Array(kFloat32, {2, width}, 0)));
    op.out = Array(kFloat32, {2, width}, -0.0);
    op.accumulate = true;
    EXPECT_TRUE(gives(op, *op.out));
  }
}

TEST(SegmentSum, AccumulatesPiecesToTheBitsOfOneCall) {
  Random random;
  for (const DType dtype : {kFloat16, kBFloat16, kFloat32}) {
    SegmentSum whole = random_sum(random, dtype, {300, 5}, 7);
    whole.dtype = kFloat32;
    const auto piece = [&](int begin, int end, const Array& out) {
      return TestCall(SegmentSum{.data = whole.data.rows(begin, end),
                                 .ids = whole.ids.rows(begin, end),
                                 .segments = 7,
                                 .out = out,
                                 .accumulate = true});
    };
    const Array first_part = piece(0, 130, Array(kFloat32, {7, 5})).result();
    EXPECT_TRUE(gives(piece(130, 300, first_part), TestCall(whole).result()));
  }
}

TEST(SegmentSum, IsRightAtWidthsAroundEveryTile) {
  Random random;
  std::vector<std::int64_t> widths = sizes_around_powers_of_two(1 << 14);
  widths.insert(widths.end(), {6, 12, 24, 47, 48, 49, 96, 100, 191, 192, 193, 300, 384});
  for (const std::int64_t width : widths) {
    for (const DType dtype : kDataTypes) {
      if (width > 300 && !random.one_in(3)) continue;
      ASSERT_TRUE(is_right(random_sum(random, dtype, {4 + 1000 / width, width}, 3)));
    }
  }
}

TEST(SegmentSum, IsRightAtRowCountsAroundEveryBlock) {
  Random random;
  for (const std::int64_t rows : sizes_around_powers_of_two(1 << 16)) {
    const DType dtype = random.pick(kDataTypes);
    SegmentSum op = random_sum(random, dtype, {rows}, 11);
    ASSERT_TRUE(is_right(op));
    ASSERT_TRUE(is_right(precise(op)));
    if (rows <= 1 << 12) {
      ASSERT_TRUE(is_right(random_sum(random, dtype, {rows, 19}, 11)));
    }
  }
}

TEST(SegmentSum, IsRightAtSegmentCountsAroundEveryWindow) {
  Random random;
  for (const std::int64_t segments : sizes_around_powers_of_two(1 << 16)) {
    const DType dtype = random.pick(kDataTypes);
    SegmentSum op = random_sum(random, dtype, {500, segments < 1000 ? 18 : 1}, segments);
    op.ids.set(7, segments - 1);
    ASSERT_TRUE(is_right(op));
  }
}

TEST(SegmentSum, GivesTheSameBitsOnOneToEightThreadsForEveryDistribution) {
  Random random;
  for (const Ids distribution : kIdDistributions) {
    for (const Dims& shape : {Dims{9000}, Dims{3000, 3}, Dims{100, 200}}) {
      const DType dtype = random.pick({kFloat32, kFloat64, kInt32});
      const SegmentSum op = random_sum(random, dtype, shape, 37, distribution);
      EXPECT_TRUE(is_right(op, Configs::kAll));
      EXPECT_TRUE(is_right(precise(op), Configs::kAll));
    }
  }
}

// A precise sum is cut into parts only if it has 65,536 elements or more, in narrow rows.
TEST(SegmentSum, AddsTheBlocksOfAPreciseSumInAFixedOrder) {
  Random random;
  for (const Dims& shape : {Dims{270'000}, Dims{45'000, 3}, Dims{2048, 32}, Dims{2048, 33}}) {
    SegmentSum op = precise(random_sum(random, kFloat64, shape, 20));
    op.accumulate = shape.size() > 1;
    op.out = random.values(kFloat64, with_first(shape, 20));
    EXPECT_TRUE(is_right(op));
  }
}

TEST(SegmentSum, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(250, [](Random& random) {
    const DType dtype = random.pick(kDataTypes);
    const DType id_type = random.pick(kIdTypes);
    const std::int64_t budget = random.one_in(20) ? 400'000 : 30'000;
    const Dims shape = random.shape(random.pick({1, 2, 2, 2, 3, 5}), budget);
    const std::int64_t width = std::max<std::int64_t>(element_count(shape, 1), 1);
    const std::int64_t segments = random.size(30'000 / width);
    SegmentSum op{.data = random.values(dtype, shape),
                  .ids = random.any_ids(id_type, {shape[0]}, segments),
                  .segments = segments,
                  .dtype = random.one_in(3) ? random.pick(result_types(dtype)) : dtype,
                  .accumulate = random.one_in(3),
                  .precise = random.one_in(3),
                  .drop = segments == 0 || random.one_in(3)};
    if (is_float(dtype) && random.one_in(6)) {
      op.data = random.sprinkle(op.data, {kNaN, kInf, -kInf, -0.0, 1e-7, 1e-40, 1e-310}, 200);
    }
    if (op.drop) op.ids = random.with_bad_ids(op.ids, segments);
    if (op.accumulate) op.out = random.values(*op.dtype, with_first(shape, segments));
    return op;
  }));
}

TEST(SegmentSum, AgreesWithTheReferenceAlongRandomAxes) {
  EXPECT_TRUE(is_right_for_seeds(120, [](Random& random) {
    const DType dtype = random.pick(kDataTypes);
    const DType id_type = random.pick(kIdTypes);
    const Dims shape = random.shape(random.between(2, 5), 10'000);
    const Axes axis = random.axes(shape.size());
    const std::int64_t width = element_count(result_shape(shape, axis, 1));
    const std::int64_t segments = 1 + random.size(10'000 / (width + 1));
    const Dims ids_shape = random.ids_shape(shape, axis);
    SegmentSum op{.data = random.values(dtype, shape),
                  .ids = random.any_ids(id_type, ids_shape, segments),
                  .segments = segments,
                  .accumulate = random.one_in(3),
                  .precise = random.one_in(3),
                  .drop = random.one_in(3),
                  .axis = axis};
    if (op.drop) op.ids = random.with_bad_ids(op.ids, segments);
    if (op.accumulate) op.out = random.values(dtype, result_shape(shape, axis, segments));
    return op;
  }));
}

TEST(SegmentSum, IsRightAlongEverySetOfAxes) {
  Random random;
  for (const bool are_shared : {true, false}) {
    EXPECT_TRUE(is_right_along_all_axes([&](const Dims& shape, const Axes& axis) {
      const Dims ids_shape = are_shared ? reduced_shape(shape, axis) : with_last(shape, 1);
      return SegmentSum{.data = random.values(kFloat32, shape),
                        .ids = random.ids(kInt32, ids_shape, 4),
                        .segments = 4,
                        .axis = axis};
    }));
  }
}

TEST(SegmentSum, NamesABadIdOfSeveralAxesByItsOwnPosition) {
  const SegmentSum op{.data = Array(kFloat32, {2, 3, 4}),
                      .ids = Array(kInt32, {2, 3, 1}).with(2, 8).with(3, 9),
                      .segments = 5,
                      .out = Array(kFloat32, {5, 3, 4}, 77)};
  EXPECT_TRUE(is_refused(op, kIdOutOfRange, {"segment_ids[0, 2, 0]", "8"}));
}

TEST(SegmentSum, RefusesOrDropsAnIdOutOfRange) {
  SegmentSum op{floats({1, 2, 4}), ints({0, -1, 1}), 3};
  EXPECT_TRUE(is_refused(op, kIdOutOfRange, {"segment_ids[1]", "-1", "3"}));
  op.drop = true;
  EXPECT_TRUE(gives(op, floats({1, 4, 0})));
}

TEST(SegmentSum, ChecksTheFullValueOfAnId) {
  const auto with_id = [](DType dtype, Number id) {
    return SegmentSum{floats({1, 2}), Array::of(dtype, {0, id}), 300};
  };
  EXPECT_TRUE(is_refused(with_id(kInt8, -128), kIdOutOfRange, {"-128"}));
  EXPECT_TRUE(is_refused(with_id(kUInt32, highest(kUInt32)), kIdOutOfRange, {"4294967295"}));
  EXPECT_TRUE(is_refused(with_id(kInt64, 0x1p32), kIdOutOfRange, {"4294967296"}));
  EXPECT_TRUE(
      is_refused(with_id(kUInt64, highest(kUInt64)), kIdOutOfRange, {"18446744073709551615"}));
}

TEST(SegmentSum, NamesTheFirstBadIdAndLeavesOutAsItWas) {
  Random random;
  for (const int width : {0, 1, 20}) {
    for (const int position : {0, 2500, 4998}) {
      SegmentSum op = random_sum(random, kFloat32, {5000, width}, 9);
      op.ids = op.ids.with(position, 9).with(4999, -5);
      op.precise = position == 2500;
      const std::string where = "segment_ids[" + std::to_string(position) + "]";
      EXPECT_TRUE(is_refused(op, kIdOutOfRange, {where, "9"}));
      op.out = random.values(kFloat32, {9, width});
      EXPECT_TRUE(is_refused(op, kIdOutOfRange, {where, "9"}));
    }
  }
}

TEST(SegmentSum, RefusesWrongDTypes) {
  const Array ids = ints({0, 1});
  for (const DType dtype : {kFloat8E4M3, kFloat8E5M2}) {
    EXPECT_TRUE(is_refused(SegmentSum{Array(dtype, {2}), ids, 2}, kInvalidDType,
                           {"data", "float32", std::string(name_of(dtype))}));
  }
  EXPECT_TRUE(is_refused(SegmentSum{floats({1, 2}), floats({0, 1}), 2}, kInvalidDType,
                         {"segment_ids", "float32"}));
  for (const DType from : kDataTypes) {
    for (const DType to : kDataTypes) {
      if (std::ranges::count(result_types(from), to) > 0) continue;
      const std::string name(name_of(to));
      EXPECT_TRUE(is_refused(SegmentSum{Array(from, {2}), ids, 2, to}, kInvalidDType, {name}));
      EXPECT_TRUE(is_refused(SegmentSum{Array(from, {2}), ids, 2, std::nullopt, Array(to, {2})},
                             kInvalidDType, {name}));
    }
  }
  EXPECT_TRUE(is_refused(SegmentSum{floats({1, 2}), ids, 2, kFloat64, floats({7, 7})},
                         kInvalidDType, {"out", "float32", "float64"}));
}

TEST(SegmentSum, RefusesWrongShapesAndOptions) {
  const Array data(kFloat32, {4, 3});
  const Array ids(kInt32, {4});
  EXPECT_TRUE(is_refused(SegmentSum{Array(kFloat32, {}), ints({0}), 2}, kInvalidShape, {"data"}));
  EXPECT_TRUE(is_refused(SegmentSum{data, Array(kInt32, {5}), 2}, kInvalidShape,
                         {"segment_ids", "4", "5"}));
  EXPECT_TRUE(is_refused(SegmentSum{data, Array(kInt32, {4, 2}), 2}, kInvalidShape,
                         {"segment_ids", "(4, 2)"}));
  const Array cube(kInt32, {2, 2, 2});
  for (const Axes& axis : kBadAxesOfRank3) {
    EXPECT_TRUE(is_refused(SegmentSum{.data = cube, .ids = cube, .segments = 2, .axis = axis},
                           kInvalidValue, {"axis"}));
  }
  EXPECT_TRUE(is_refused(SegmentSum{data, ids, -1}, kInvalidValue, {"num_segments", "-1"}));
  EXPECT_TRUE(is_refused(SegmentSum{.data = data, .ids = ids, .segments = 2, .accumulate = true},
                         kInvalidValue, {"accumulate", "out"}));
  EXPECT_TRUE(is_refused(SegmentSum{data, ids, 1LL << 55}, kOutOfMemory, {}));
  EXPECT_TRUE(is_refused(SegmentSum{data, ids, kInt64Max}, kOutOfMemory, {}));
}

TEST(SegmentSumFull, IsRightAtTheEndsOfCannsRange) {
  Random random;
  EXPECT_TRUE(is_right(random_sum(random, kFloat32, {4'194'304}, 32'768)));
  EXPECT_TRUE(is_right(random_sum(random, kInt64, {4'194'304}, 1)));
  EXPECT_TRUE(is_right(random_sum(random, kFloat32, {16'384, 512}, 512)));
  EXPECT_TRUE(is_right(random_sum(random, kFloat16, {256, 16'384}, 100, Ids::kSkewed)));
  EXPECT_TRUE(is_right(precise(random_sum(random, kBFloat16, {1'000'000, 4}, 32'768))));
}

}  // namespace
}  // namespace segbin::test
