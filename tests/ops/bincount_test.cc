// bincount, dense_bincount and confusion_matrix.
#include "segbin/bincount.h"

#include <gtest/gtest.h>

#include <vector>

#include "reference/membership.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

constexpr DType kCountTypes[] = {kInt32, kInt64, kFloat32, kFloat64};

TEST(Bincount, TakesStandardContainers) {
  const std::vector<int> x{0, 2, 2};
  const std::vector<float> weights{0.5, 1, 2};
  EXPECT_EQ(bincount(x, {.length = 4}).to_vector<std::int64_t>(),
            std::vector<std::int64_t>({1, 0, 2, 0}));
  EXPECT_EQ(bincount(x, {.weights = weights}).to_vector<float>(), std::vector<float>({0.5, 0, 3}));
}

TEST(Bincount, CountsEveryIdTypeIntoEveryResultType) {
  for (const DType id_type : kIdTypes) {
    for (const DType dtype : kCountTypes) {
      EXPECT_TRUE(gives(Bincount{.x = Array::of(id_type, {1, 0, 1}), .dtype = dtype},
                        Array::of(dtype, {1, 2}), Configs::kSample));
    }
  }
}

TEST(Bincount, CountsAlongTheLastAxis) {
  EXPECT_TRUE(gives(Bincount{ints({0, 2, 2, 1, 1, 1}).reshaped({2, 3})},
                    longs({1, 0, 2, 0, 3, 0}).reshaped({2, 3})));
}

TEST(Bincount, PutsTheBinsAfterTheAxesThatStay) {
  const Array x = ints({0, 2, 2, 1, 1, 1}).reshaped({2, 1, 3});
  EXPECT_TRUE(
      gives(Bincount{.x = x, .axis = {1, 0}}, longs({1, 1, 0, 0, 1, 1, 0, 1, 1}).reshaped({3, 3})));
  EXPECT_TRUE(gives(Bincount{.x = x, .axis = Axes::all()}, longs({1, 3, 2})));
  for (const Axes& axis : kBadAxesOfRank3) {
    EXPECT_TRUE(is_refused(Bincount{.x = x, .axis = axis}, kInvalidValue, {"axis"}));
  }
}

TEST(Bincount, IsRightAlongEverySetOfAxes) {
  Random random;
  EXPECT_TRUE(is_right_along_all_axes([&](const Dims& shape, const Axes& axis) {
    return Bincount{
        .x = random.ids(kInt32, shape, 4), .weights = random.values(kFloat32, shape), .axis = axis};
  }));
}

TEST(Bincount, AgreesWithTheReferenceAlongRandomAxes) {
  EXPECT_TRUE(is_right_for_seeds(100, [](Random& random) {
    const DType id_type = random.pick(kIdTypes);
    const Dims shape = random.shape(random.between(2, 4), 10'000);
    const Axes axis = random.axes(shape.size());
    const Dims one_bin = result_shape(shape, axis, 1, SegmentAxis::kLast);
    const std::int64_t bins = 1 + random.size(10'000 / (element_count(one_bin) + 1));
    Bincount op{.x = random.any_ids(id_type, shape, bins), .drop = random.one_in(3), .axis = axis};
    if (random.one_in(3)) op.mask = random.mask(kBool, shape);
    if (random.one_in(2)) op.weights = random.values(random.pick({kInt16, kFloat32}), shape);
    if (random.one_in(4)) return op;
    if (op.drop) op.x = random.with_bad_ids(op.x, bins);
    op.length = bins;
    op.accumulate = random.one_in(3);
    if (op.accumulate) op.out = random.values(kInt16, with_last(one_bin, bins)).converted(kFloat64);
    return op;
  }));
}

TEST(Bincount, TakesItsLengthFromLengthOrOutOrElseTheIds) {
  const Array x = ints({0, 2});
  const Array four = longs({1, 0, 1, 0});
  EXPECT_TRUE(gives(Bincount{.x = x, .minlength = 2}, longs({1, 0, 1})));
  EXPECT_TRUE(gives(Bincount{.x = x, .minlength = 4}, four));
  EXPECT_TRUE(gives(Bincount{.x = x, .minlength = 4, .length = 4}, four));
  EXPECT_TRUE(gives(Bincount{.x = x, .out = Array(kInt64, {4}, 9)}, four));
}

TEST(Bincount, TakesEmptyShapes) {
  EXPECT_TRUE(gives(Bincount{ints({})}, longs({})));
  EXPECT_TRUE(gives(Bincount{ints({}), floats({}), 3}, floats({0, 0, 0})));
  EXPECT_TRUE(gives(Bincount{.x = Array(kInt32, {2, 0}), .length = 3}, Array(kInt64, {2, 3})));
  EXPECT_TRUE(gives(Bincount{.x = Array(kInt32, {0, 2}), .length = 3}, Array(kInt64, {0, 3})));
  EXPECT_TRUE(gives(Bincount{.x = ints({0}), .length = 0, .drop = true}, longs({})));
  EXPECT_TRUE(gives(Bincount{.x = ints({-1, -2}), .drop = true}, longs({})));
}

TEST(Bincount, SumsFloatWeightsInFloat64AndRoundsOnceToTheirDType) {
  const Array x(kInt32, {3});
  EXPECT_TRUE(gives(Bincount{x, Array::of(kBFloat16, {1, 0x1p-8, 0x1p-30})},
                    Array::of(kBFloat16, {1.0078125})));
  EXPECT_TRUE(
      gives(Bincount{x, Array::of(kFloat16, {2048, 1, 0x1p-20})}, Array::of(kFloat16, {2050})));
  EXPECT_TRUE(gives(Bincount{x, floats({0x1p24, 1, 1})}, floats({0x1p24 + 2})));
}

TEST(Bincount, SumsIntegerAndBoolWeightsExactly) {
  const Array x(kInt32, {3});
  EXPECT_TRUE(gives(Bincount{x, longs({0x1p60, 1, -3})}, longs({0x1p60L - 2})));
  EXPECT_TRUE(
      gives(Bincount{x, Array(kUInt32, {3}, highest(kUInt32))}, longs({3 * highest(kUInt32)})));
  EXPECT_TRUE(gives(Bincount{x, Array::of(kBool, {255, 0, 2})}, longs({2})));
}

TEST(Bincount, NeitherCountsNorChecksWhatTheMaskHides) {
  for (const DType dtype : {kBool, kUInt8}) {
    Bincount op{.x = longs({1, -7, 0x1p50, 1, 0}), .mask = Array::of(dtype, {1, 0, 0, 200, 0})};
    EXPECT_TRUE(gives(op, longs({0, 2})));
    op.weights = floats({1, kNaN, kInf, 2, kNaN});
    EXPECT_TRUE(gives(op, floats({0, 3})));
  }
}

TEST(Bincount, CountsPastWhereFloat32Stalls) {
  const Array x(kUInt8, {(1 << 24) + 5});
  EXPECT_TRUE(matches(TestCall(Bincount{x}).result(), Expected(longs({16'777'221}))));
  EXPECT_TRUE(matches(TestCall(DenseBincount{Array(kInt32, x.shape()), 1}).result(),
                      Expected(floats({16'777'220}))));
}

TEST(Bincount, RefusesACountThatTheResultCannotHold) {
  for (const DType dtype : {kInt32, kInt64}) {
    Bincount op{
        .x = ints({0, 1, 1}), .out = Array::of(dtype, {5, highest(dtype) - 2}), .accumulate = true};
    EXPECT_TRUE(gives(op, Array::of(dtype, {6, highest(dtype)})));
    op.out->set(1, highest(dtype) - 1);
    EXPECT_TRUE(is_refused(op, kCountOverflow, {std::string(name_of(dtype))}));
  }
  const Array x(kInt32, {2});
  const Array out = ints({7});
  EXPECT_TRUE(is_refused(Bincount{.x = x, .weights = ints({kInt32Max, 1}), .out = out},
                         kCountOverflow, {"int32"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .weights = ints({-kInt32Max, -2}), .out = out},
                         kCountOverflow, {"int32"}));
  EXPECT_TRUE(is_refused(Bincount{x, longs({kInt64Max, 1})}, kCountOverflow, {"int64"}));
  EXPECT_TRUE(is_refused(Bincount{x, Array::of(kUInt64, {0x1p63, 0})}, kCountOverflow, {"int64"}));
}

TEST(Bincount, IsRightAtLengthsAroundEveryBlock) {
  Random random;
  for (const std::int64_t size : sizes_around_powers_of_two(1 << 17)) {
    const DType dtype = random.pick({kUInt8, kInt16, kInt32, kInt64});
    Bincount op{random.any_ids(dtype, {size}, 21)};
    ASSERT_TRUE(is_right(op));
    op.weights = random.values(kFloat64, {size});
    ASSERT_TRUE(is_right(op));
  }
}

TEST(Bincount, IsRightAtBinCountsAroundEveryTable) {
  Random random;
  for (const std::int64_t bins : sizes_around_powers_of_two(1 << 16)) {
    const Dims shape{random.pick({1, 1, 3}), 3000};
    const DType dtype = random.pick({kInt32, kInt64});
    Bincount op{random.ids(dtype, shape, bins).with(5, bins - 1)};
    if (random.one_in(3)) op.weights = random.values(kFloat32, shape);
    ASSERT_TRUE(is_right(op));
  }
}

TEST(Bincount, GivesTheSameBitsOnOneToEightThreadsForEveryDistribution) {
  Random random;
  for (const Ids distribution : kIdDistributions) {
    for (const Dims& shape : {Dims{70'000}, Dims{11, 700}}) {
      Bincount op{random.ids(kInt32, shape, 300, distribution)};
      EXPECT_TRUE(is_right(op, Configs::kAll));
      op.weights = random.values(kFloat64, shape);
      EXPECT_TRUE(is_right(op, Configs::kAll));
    }
  }
}

TEST(Bincount, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(250, [](Random& random) {
    const DType id_type = random.pick(kIdTypes);
    const std::int64_t budget = random.one_in(20) ? 400'000 : 30'000;
    const Dims shape = random.shape(random.pick({1, 1, 2, 2, 4}), budget);
    const std::int64_t rows = std::max<std::int64_t>(element_count(with_last(shape, 1)), 1);
    const std::int64_t bins = random.size(30'000 / rows);
    Bincount op{.x = random.any_ids(id_type, shape, bins), .drop = bins == 0 || random.one_in(3)};
    if (random.one_in(3)) op.mask = random.mask(random.pick({kBool, kUInt8}), shape);

    DType dtype = random.pick(kCountTypes);
    if (random.one_in(3)) {
      op.weights = random.values(random.pick(kFloatTypes), shape);
      if (random.one_in(6)) op.weights = random.sprinkle(*op.weights, {kNaN, kInf, -kInf}, 200);
      dtype = random.pick({kFloat32, kFloat64});
    } else if (random.one_in(4)) {
      op.weights = random.uniform(random.pick({kBool, kInt8, kUInt8, kUInt16, kInt32, kInt64}),
                                  shape, -99, 99);
    }

    if (random.one_in(4)) {
      op.minlength = random.between(0, bins);
      return op;
    }
    if (op.drop) op.x = random.with_bad_ids(op.x, bins);
    op.accumulate = random.one_in(3);
    if (op.accumulate) {
      op.out = random.uniform(dtype, with_last(shape, bins), -1000, 1000);
    } else {
      op.length = bins;
      if (random.one_in(2)) op.dtype = dtype;
    }
    return op;
  }));
}

TEST(Bincount, NamesTheFirstBadIdAndLeavesOutAsItWas) {
  Random random;
  const Array x = random.ids(kInt64, {9000}, 50).with(8999, -2);
  EXPECT_TRUE(is_refused(Bincount{x.with(4321, -1)}, kIdOutOfRange, {"x[4321]", "-1"}));
  EXPECT_TRUE(
      is_refused(Bincount{.x = x.with(0, 50), .length = 50}, kIdOutOfRange, {"x[0]", "50"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x.with(8000, 0x1p32).reshaped({9, 1000}),
                                  .out = random.values(kFloat32, {9, 50})},
                         kIdOutOfRange, {"x[8, 0]", "4294967296"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x.with(3, -1),
                                  .weights = random.values(kFloat32, {9000}),
                                  .mask = Array(kBool, {9000}, 1).with(3, 0),
                                  .out = random.values(kFloat32, {50}),
                                  .accumulate = true},
                         kIdOutOfRange, {"x[8999]", "-2"}));
  EXPECT_TRUE(is_refused(Bincount{.x = Array::of(kUInt8, {3, 200}), .out = Array(kInt64, {200}, 7)},
                         kIdOutOfRange, {"x[1]", "200"}));
  EXPECT_TRUE(is_refused(Bincount{.x = ints({0}), .length = 0}, kIdOutOfRange, {"x[0]"}));
}

TEST(Bincount, PointsToLengthWhenAnIdAsksForTooManyBins) {
  EXPECT_TRUE(is_refused(Bincount{longs({1, 0x1p50})}, kOutOfMemory, {"length"}));
  EXPECT_TRUE(is_refused(Bincount{longs({kInt64Max})}, kOutOfMemory, {"length"}));
  EXPECT_TRUE(
      is_refused(Bincount{Array(kUInt64, {1}, highest(kUInt64))}, kOutOfMemory, {"length"}));
}

TEST(Bincount, RefusesWrongDTypes) {
  const Array x = ints({0, 1});
  const Array weights = floats({1, 1});
  EXPECT_TRUE(is_refused(Bincount{weights}, kInvalidDType, {"x", "float32"}));
  EXPECT_TRUE(
      is_refused(Bincount{x, Array(kFloat8E5M2, {2})}, kInvalidDType, {"weights", "float8_e5m2"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .mask = x}, kInvalidDType, {"mask", "bool", "int32"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .dtype = kInt16}, kInvalidDType, {"dtype", "int16"}));
  EXPECT_TRUE(
      is_refused(Bincount{.x = x, .weights = weights, .dtype = kInt64}, kInvalidDType, {"int64"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .dtype = kInt64, .out = x}, kInvalidDType,
                         {"out", "int32", "int64"}));
}

TEST(Bincount, RefusesWrongShapesAndOptions) {
  const Array x = ints({0, 1});
  EXPECT_TRUE(is_refused(Bincount{Array(kInt32, {})}, kInvalidShape, {"x"}));
  EXPECT_TRUE(is_refused(Bincount{x, floats({1})}, kInvalidShape, {"weights", "(2,)", "(1,)"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .mask = Array(kBool, {1, 2})}, kInvalidShape,
                         {"mask", "(1, 2)"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .out = Array(kInt64, {})}, kInvalidShape, {"out"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .length = 3, .out = longs({7, 7})}, kInvalidShape,
                         {"out", "(3,)"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .minlength = -1}, kInvalidValue, {"minlength", "-1"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .length = -1}, kInvalidValue, {"length", "-1"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .minlength = 5, .length = 4}, kInvalidValue,
                         {"minlength", "5", "4"}));
  EXPECT_TRUE(is_refused(Bincount{.x = x, .minlength = 5, .out = longs({7, 7})}, kInvalidValue,
                         {"minlength", "5"}));
  EXPECT_TRUE(
      is_refused(Bincount{.x = x, .accumulate = true}, kInvalidValue, {"accumulate", "out"}));
}

TEST(DenseBincount, IgnoresValuesOutOfRangeInOneDimension) {
  for (const DType dtype : {kInt32, kInt64}) {
    const Array input = Array::of(dtype, {1, 4, -1, 1, highest(dtype), lowest(dtype), 3});
    EXPECT_TRUE(gives(DenseBincount{input, 4}, floats({0, 2, 0, 1})));
  }
  EXPECT_TRUE(gives(DenseBincount{longs({0x1p32, -0x1p32}), 1}, floats({0})));
}

TEST(DenseBincount, CountsANegativeValueInTheRowBefore) {
  EXPECT_TRUE(gives(DenseBincount{ints({0, 1, 1, 2, -1, 0}).reshaped({2, 3}), 4},
                    floats({1, 2, 0, 1, 1, 0, 1, 0}).reshaped({2, 4})));
  // The first row has none before it, and no value reaches two rows back.
  DenseBincount op{longs({-1, 0, -2, 2, -3, -1}).reshaped({3, 2}), 2, floats({1, 2, 4, 8, 16, 32})};
  EXPECT_TRUE(gives(op, floats({6, 0, 0, 32, 0, 0}).reshaped({3, 2})));
  op.binary_output = true;
  EXPECT_TRUE(gives(op, floats({1, 0, 0, 1, 0, 0}).reshaped({3, 2})));
}

TEST(DenseBincount, FindsALoneNegativeValueAtTheEndOfLongRows) {
  Random random;
  const Dims shape{2, 70'000};
  DenseBincount op{random.ids(kInt32, shape, 40).with(139'999, -3), 40};
  EXPECT_TRUE(is_right(op));
  op.weights = random.values(kFloat32, shape);
  EXPECT_TRUE(is_right(op));
}

TEST(DenseBincount, MatchesWeightsInRowMajorOrderWhateverTheirShape) {
  const Array input = ints({0, 1, 1, 0, 0, 1}).reshaped({2, 3});
  for (const Dims& shape : {Dims{6}, Dims{2, 3}, Dims{3, 2}}) {
    EXPECT_TRUE(gives(DenseBincount{input, 2, floats({1, 2, 4, 8, 16, 32}).reshaped(shape)},
                      floats({1, 6, 24, 32}).reshaped({2, 2})));
  }
  EXPECT_TRUE(gives(DenseBincount{ints({1}), 2, Array(kFloat32, {}, 2.5)}, floats({0, 2.5})));
}

TEST(DenseBincount, CountsWhenTheWeightsAreEmpty) {
  for (const Dims& shape : {Dims{0}, Dims{3, 0}}) {
    EXPECT_TRUE(gives(DenseBincount{ints({1, 1}), 2, Array(kFloat32, shape)}, floats({0, 2})));
  }
}

TEST(DenseBincount, DoesNotReadTheWeightsForBinaryOutput) {
  const Array input = ints({1, 1, 3});
  EXPECT_TRUE(gives(DenseBincount{input, 4, floats({2.5, 4, 0}), true}, floats({0, 1, 0, 1})));

  const GuardedPages nothing(0);
  const TensorView unreadable(nothing.bytes().data(), kFloat32, {3});
  const Tensor present = dense_bincount(view_of(input), 4, {unreadable, true});
  EXPECT_EQ(present.to_vector<float>(), std::vector<float>({0, 1, 0, 1}));
}

TEST(DenseBincount, TakesEmptyShapes) {
  EXPECT_TRUE(gives(DenseBincount{Array(kInt32, {0}), 3}, Array(kFloat32, {3})));
  EXPECT_TRUE(gives(DenseBincount{Array(kInt32, {2, 0}), 3}, Array(kFloat32, {2, 3})));
  EXPECT_TRUE(gives(DenseBincount{Array(kInt32, {0, 2}), 3}, Array(kFloat32, {0, 3})));
  EXPECT_TRUE(gives(DenseBincount{Array(kInt32, {2}), 0}, Array(kFloat32, {0})));
  EXPECT_TRUE(gives(DenseBincount{Array(kInt32, {2, 2}, -1), 0}, Array(kFloat32, {2, 0})));
}

TEST(DenseBincount, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(200, [](Random& random) {
    const DType dtype = random.pick({kInt32, kInt64});
    const Dims shape = random.shape(random.pick({1, 2, 2}), 50'000);
    const std::int64_t size = random.size(30'000 / (element_count(with_last(shape, 1)) + 1));
    DenseBincount op{.input = random.any_ids(dtype, shape, size),
                     .size = size,
                     .binary_output = random.one_in(4)};
    if (random.one_in(2)) op.input = random.with_bad_ids(op.input, size);
    if (random.one_in(3)) op.input = random.uniform(dtype, shape, -1.5 * size - 2, 1.5 * size);
    if (random.one_in(2))
      op.weights = random.values(kFloat32, random.pick({shape, Dims{op.input.size()}}));
    if (op.weights && random.one_in(6)) {
      op.weights = random.sprinkle(*op.weights, {kNaN, kInf, -kInf, 1e-40}, 200);
    }
    return op;
  }));
}

TEST(DenseBincount, RefusesWhatCannRefuses) {
  const Array input = ints({0, 1});
  EXPECT_TRUE(
      is_refused(DenseBincount{Array(kUInt8, {2}), 2}, kInvalidDType, {"input", "int32", "uint8"}));
  EXPECT_TRUE(is_refused(DenseBincount{input, 2, Array(kFloat64, {2})}, kInvalidDType,
                         {"weights", "float64"}));
  EXPECT_TRUE(is_refused(DenseBincount{Array(kInt32, {}), 2}, kInvalidShape, {"input"}));
  EXPECT_TRUE(is_refused(DenseBincount{Array(kInt32, {1, 1, 2}), 2}, kInvalidShape,
                         {"input", "(1, 1, 2)"}));
  EXPECT_TRUE(
      is_refused(DenseBincount{input, 2, Array(kFloat32, {1, 1, 2})}, kInvalidShape, {"weights"}));
  EXPECT_TRUE(
      is_refused(DenseBincount{input, 2, floats({1, 2, 3})}, kInvalidShape, {"weights", "2", "3"}));
  EXPECT_TRUE(
      is_refused(DenseBincount{input, 2, floats({1, 2, 3}), true}, kInvalidShape, {"weights"}));
  EXPECT_TRUE(is_refused(DenseBincount{input, -1}, kInvalidValue, {"size", "-1"}));
  EXPECT_TRUE(is_refused(DenseBincount{Array(kInt64, {4, 1}), 1LL << 60}, kOutOfMemory, {}));
}

TEST(DenseBincount, ReadsItsSizeFromAOneElementTensorOfTheInputsDType) {
  EXPECT_EQ(dense_bincount_size(view_of(Array(kInt32, {}, 7)), kInt32), 7);
  const PlacedArray swapped(longs({0x1p40}), {.unaligned = true, .byte_swapped = true}, Edge::kEnd);
  EXPECT_EQ(dense_bincount_size(swapped.view(), kInt64), 1LL << 40);

  const auto reading = [](const Array& size) {
    return [size] { dense_bincount_size(view_of(size), kInt32); };
  };
  EXPECT_TRUE(throws(reading(longs({7})), kInvalidDType, {"size", "int32", "int64"}));
  for (const Dims& shape : {Dims{0}, Dims{2}, Dims{1, 1}}) {
    EXPECT_TRUE(throws(reading(Array(kInt32, shape)), kInvalidShape, {"size", to_string(shape)}));
  }
}

TEST(ConfusionMatrix, IsIndexedByTargetAndThenPrediction) {
  EXPECT_TRUE(gives(ConfusionMatrix{ints({0, 0, 1, 0}), Array::of(kBool, {1, 0, 1, 9}), 2},
                    longs({1, 2, 0, 1}).reshaped({2, 2})));
  EXPECT_TRUE(gives(ConfusionMatrix{ints({}), ints({}), 0}, Array(kInt64, {0, 0})));
}

TEST(ConfusionMatrix, SkipsIgnoredTargetsWithoutCheckingTheirPredictions) {
  for (const int ignore : {-100, 0, 255}) {
    EXPECT_TRUE(gives(ConfusionMatrix{ints({1, Number(ignore)}), ints({0, 99}), 2, ignore},
                      longs({0, 0, 1, 0}).reshaped({2, 2})));
  }
}

TEST(ConfusionMatrix, ComparesIgnoreWithTheFullValueOfATarget) {
  for (const DType dtype : {kUInt8, kUInt32, kUInt64}) {
    EXPECT_TRUE(is_refused(ConfusionMatrix{Array(dtype, {1}, highest(dtype)), ints({0}), 2, -1},
                           kIdOutOfRange, {"target[0]"}));
  }
  EXPECT_TRUE(gives(ConfusionMatrix{ints({0}), ints({0}), 1, 1LL << 32}, Array(kInt64, {1, 1}, 1)));
}

TEST(ConfusionMatrix, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(100, [](Random& random) {
    const DType target_type = random.pick(kIdTypes);
    const DType prediction_type = random.pick(kIdTypes);
    const Dims shape = random.shape(random.pick({0, 1, 1, 2, 3}), 50'000);
    const std::int64_t classes = 1 + random.size(300);
    ConfusionMatrix op{.target = random.any_ids(target_type, shape, classes),
                       .prediction = random.any_ids(prediction_type, shape, classes),
                       .classes = classes,
                       .accumulate = random.one_in(3)};
    if (random.one_in(2)) {
      const Number ignore = random.pick<Number>({0, -100, 255});
      op.ignore = std::clamp(ignore, lowest(target_type), highest(target_type));
      op.target = random.sprinkle(op.target, {Number(*op.ignore)}, 5);
    }
    if (op.accumulate) op.out = random.uniform(kInt64, {classes, classes}, 0, 1e12);
    return op;
  }));
}

TEST(ConfusionMatrix, NamesTheFirstBadClassAndLeavesOutAsItWas) {
  const Array good(kInt16, {6000}, 1);
  const auto with_out = [](const Array& target, const Array& prediction) {
    return ConfusionMatrix{target, prediction, 3, 255, Array(kInt64, {3, 3}, 7), true};
  };
  // As one cell number, each of these pairs would be in range.
  EXPECT_TRUE(
      is_refused(with_out(good, good.with(5000, 3)), kIdOutOfRange, {"prediction[5000]", "3"}));
  EXPECT_TRUE(is_refused(with_out(good.with(5999, 9), good.with(70, -1)), kIdOutOfRange,
                         {"prediction[70]", "-1"}));
  EXPECT_TRUE(is_refused(with_out(good.with(70, -1), good.with(71, 4)), kIdOutOfRange,
                         {"target[70]", "-1"}));
}

TEST(ConfusionMatrix, DropsAPairWithEitherClassOutOfRange) {
  EXPECT_TRUE(gives(ConfusionMatrix{.target = ints({0, 2, 1, -1, 0, 1}),
                                    .prediction = longs({1, 0, -1, 3, 2, 1}),
                                    .classes = 2,
                                    .drop = true},
                    longs({0, 1, 0, 1}).reshaped({2, 2})));
}

TEST(ConfusionMatrix, RefusesWrongArguments) {
  const Array ids = ints({0, 1});
  EXPECT_TRUE(
      is_refused(ConfusionMatrix{floats({0, 1}), ids, 2}, kInvalidDType, {"target", "float32"}));
  EXPECT_TRUE(is_refused(ConfusionMatrix{ids, floats({0, 1}), 2}, kInvalidDType,
                         {"prediction", "float32"}));
  EXPECT_TRUE(is_refused(ConfusionMatrix{ids, ints({0}), 2}, kInvalidShape,
                         {"prediction", "(2,)", "(1,)"}));
  EXPECT_TRUE(is_refused(ConfusionMatrix{ids, ids, -2}, kInvalidValue, {"num_classes", "-2"}));
  EXPECT_TRUE(is_refused(ConfusionMatrix{ids, ids, 1LL << 32}, kOutOfMemory, {}));
  ConfusionMatrix op{.target = ids, .prediction = ids, .classes = 2, .accumulate = true};
  EXPECT_TRUE(is_refused(op, kInvalidValue, {"accumulate", "out"}));
  op.out = Array(kInt64, {2, 2}).with(3, kInt64Max);
  EXPECT_TRUE(is_refused(op, kCountOverflow, {"int64"}));
}

}  // namespace
}  // namespace segbin::test
