#include "segbin/compare.h"

#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "support/checks.h"

namespace segbin::test {
namespace {

Comparison compared(const Array& actual, const Array& golden, const CompareOptions& options = {}) {
  return compare(view_of(actual), view_of(golden), options);
}

TEST(Compare, GivesTheMeanAndTheFirstLargestRelativeError) {
  const Comparison result =
      compared(floats({1, 3, -4, 3}).reshaped({2, 2}), floats({1, 2, -4, 2}).reshaped({2, 2}));
  EXPECT_DOUBLE_EQ(result.mare, 1 / (2 + 1e-7));
  EXPECT_DOUBLE_EQ(result.mere, result.mare / 2);
  EXPECT_EQ(result.worst_index, Dims(0, 1));
  EXPECT_FALSE(result.passed);
  EXPECT_DOUBLE_EQ(compared(floats({1}), floats({0})).mare, 1e7);
}

TEST(Compare, TakesItsThresholdFromActualUnlessOneIsNamed) {
  const Array golden(kFloat64, {1});
  for (const auto& [dtype, threshold] : {std::pair(kFloat16, 0x1p-10),
                                         {kBFloat16, 0x1p-7},
                                         {kFloat32, 0x1p-13},
                                         {kFloat64, 0x1p-13},
                                         {kFloat8E4M3, 0x1p-3},
                                         {kFloat8E5M2, 0x1p-2},
                                         {kInt32, 0}}) {
    EXPECT_EQ(compared(Array(dtype, {1}), golden).threshold, threshold) << name_of(dtype);
  }
  for (const auto& [precision, threshold] : {std::pair(Precision::kFloat16, 0x1p-10),
                                             {Precision::kBFloat16, 0x1p-7},
                                             {Precision::kFloat32, 0x1p-13},
                                             {Precision::kHiFloat32, 0x1p-11},
                                             {Precision::kFloat8E4M3, 0x1p-3},
                                             {Precision::kFloat8E5M2, 0x1p-2}}) {
    EXPECT_EQ(compared(golden, golden, {precision}).threshold, threshold);
  }
}

TEST(Compare, PassesOnlyStrictlyBelowBothLimits) {
  // So large that adding 1e-7 changes nothing, and the errors are exact.
  constexpr Number kGolden = 0x1p60L;
  const Array golden(kFloat64, {128}, kGolden);
  const auto off_by = [](Number thresholds) { return kGolden * (1 + thresholds * 0x1p-13L); };
  EXPECT_TRUE(compared(Array(kFloat64, {128}, off_by(0.999)), golden).passed);
  EXPECT_FALSE(compared(Array(kFloat64, {128}, off_by(1)), golden).passed);
  EXPECT_TRUE(compared(golden.with(5, off_by(9.999)), golden).passed);
  EXPECT_FALSE(compared(golden.with(5, off_by(10)), golden).passed);
}

TEST(Compare, MatchesNaNOnlyWithNaNAndAnInfinityOnlyWithItself) {
  const Array values = floats({kNaN, kInf, -kInf, 1});
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      const Comparison result = compared(floats({1, values[i]}), floats({1, values[j]}));
      EXPECT_EQ(result.passed, i == j) << values[i] << " against " << values[j];
      EXPECT_EQ(result.mare, i == j ? 0 : kInf);
      EXPECT_EQ(result.worst_index, Dims(i == j ? 0 : 1));
    }
  }
}

TEST(Compare, RequiresIntegersToBeEqualInEveryBit) {
  EXPECT_TRUE(compared(ints({-3, 7}), longs({-3, 7})).passed);
  const Comparison result = compared(longs({0, 0x1p62L + 1}), longs({0, 0x1p62L}));
  EXPECT_FALSE(result.passed);
  EXPECT_EQ(result.worst_index, Dims(1));
  EXPECT_FALSE(compared(longs({-1}), Array(kUInt64, {1}, highest(kUInt64))).passed);
  EXPECT_FALSE(compared(ints({1}), floats({1.5})).passed);
  EXPECT_TRUE(compared(ints({100'001}), ints({100'000}), {Precision::kFloat32}).passed);
}

TEST(Compare, ReadsEveryFloat8Value) {
  Array bits(kUInt8, {256});
  Array e4m3(kFloat64, {256});
  Array e5m2(kFloat64, {256});
  for (int i = 0; i < 256; ++i) {
    const int exponent = i >> 3 & 15;
    const Number magnitude = std::ldexp(i % 8 + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 10);
    bits.set(i, i);
    e4m3.set(i, i % 128 == 127 ? kNaN : i < 128 ? magnitude : -magnitude);
    e5m2.set(i, decode(kFloat16, i << 8));
  }
  EXPECT_EQ(e4m3[126], 448);
  EXPECT_EQ(compared(bits.reinterpreted(kFloat8E4M3), e4m3).mare, 0);
  EXPECT_EQ(compared(bits.reinterpreted(kFloat8E5M2), e5m2).mare, 0);
}

TEST(Compare, PassesEmptyTensors) {
  const Comparison result = compared(Array(kFloat32, {2, 0}), Array(kFloat32, {2, 0}));
  EXPECT_TRUE(result.passed);
  EXPECT_EQ(result.mere, 0);
  EXPECT_EQ(result.worst_index, std::nullopt);
}

TEST(Compare, RefusesDifferentShapes) {
  EXPECT_TRUE(throws(
      [] {
        compared(Array(kFloat32, {2, 3}), Array(kFloat32, {6}));
      },
      kInvalidShape, {"compare", "(2, 3)", "(6,)"}));
}

TEST(Compare, AgreesWithTheFormulaOnRandomArraysAtEveryThreadCount) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    const std::int64_t size = 1 + random.size(200'000);
    const Array golden = random.values(random.pick(kFloatTypes), {size});
    const Array actual = random.sprinkle(golden, {0, 1}, 1000).converted(random.pick(kFloatTypes));
    std::vector<double> errors;
    Number total = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      const double expected = golden[i];
      total +=
          errors.emplace_back(std::abs(double(actual[i]) - expected) / (std::abs(expected) + 1e-7));
    }
    const auto worst = std::ranges::max_element(errors);

    const PlacedArray placed_actual(actual, random.layout(), Edge::kEnd);
    const PlacedArray placed_golden(golden, random.layout(), Edge::kEnd);
    const double first_mere = compared(actual, golden).mere;
    return on_every_config(
        Family::kExp,
        [&](const Config& config) {
          const Comparison result =
              compare(placed_actual.view(), placed_golden.view(), {}, {.threads = config.threads});
          return testing::AssertionResult(
                     result.mere == first_mere &&
                     std::abs(result.mere * size - total) <= total * size * 0x1p-52 &&
                     result.mare == *worst && result.worst_index == Dims(worst - errors.begin()))
                 << "mere " << result.mere << " and mare " << result.mare;
        },
        Configs::kSample, size);
  }));
}

TEST(Compare, WritesEachElementsErrorInAnyLayout) {
  const Array golden = floats({1, 2, 4, 8}).reshaped({2, 2});
  const Array errors = Array(kFloat64, {2, 2}).with(1, 1 / (2 + 1e-7)).with(2, kInf);
  for (const Layout& layout : kUnusualLayouts) {
    const PlacedArray placed(Array(kFloat64, {2, 2}, 77), layout, Edge::kEnd);
    const Comparison result =
        compared(golden.with(1, 3).with(2, kNaN), golden, {.errors = placed.view()});
    EXPECT_TRUE(matches(placed.load(), Expected(errors))) << layout;
    EXPECT_EQ(result.bound(), 10 * 0x1p-13);
  }
}

TEST(Compare, MergesRandomPiecesIntoTheWhole) {
  EXPECT_TRUE(holds_for_seeds(200, [](Random& random) {
    const std::int64_t size = random.size(100);
    const std::int64_t cut = random.between(0, size);
    const Array golden(random.pick({kFloat32, kInt32}), {size}, random.pick({4, 100'000}));
    Array actual = random.sprinkle(golden, {golden.size() > 0 ? golden[0] + 1 : 0}, 20);
    if (is_float(golden.dtype()) && random.one_in(4)) actual = random.sprinkle(actual, {kNaN}, 30);
    const Comparison a = compared(actual.rows(0, cut), golden.rows(0, cut));
    Comparison b = compared(actual.rows(cut, size), golden.rows(cut, size));
    if (b.worst_index) (*b.worst_index)[0] += cut;

    const Comparison whole = compared(actual, golden);
    const Comparison merged = random.one_in(2) ? merge_comparisons(a, cut, b, size - cut)
                                               : merge_comparisons(b, size - cut, a, cut);
    const bool has_the_mean =
        merged.mere == whole.mere || std::abs(merged.mere / whole.mere - 1) <= size * 0x1p-52;
    return testing::AssertionResult(
               has_the_mean && merged.mare == whole.mare && merged.threshold == whole.threshold &&
               merged.passed == whole.passed && merged.worst_index == whole.worst_index)
           << "mere " << merged.mere << " and mare " << merged.mare;
  }));
}

}  // namespace
}  // namespace segbin::test
