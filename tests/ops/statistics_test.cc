// What the statistics promise beyond agreeing with their references on random input.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

Array doubles(const std::vector<Number>& values) { return Array::of(kFloat64, values); }

ByIds one_segment(const Array& data) { return {Array(kInt32, {data.shape()[0]}), 1}; }

double of_all(const Array& data, const Reduction& reduction) {
  return static_cast<double>(one_segment(data).reduce(data, reduction).result()[0]);
}

TEST(Variance, LosesNothingToAnOffset) {
  EXPECT_DOUBLE_EQ(of_all(doubles({1e9 + 1, 1e9 + 2, 1e9 + 3}), {kVar}), 2.0 / 3);
  EXPECT_EQ(of_all(Array(kFloat64, {200'001}, 0.1), {kVar}), 0);
  EXPECT_EQ(of_all(Array(kFloat64, {3}, 1e308), {kStd}), 0);
}

TEST(Variance, LosesNothingToAFirstElementThatIsFarOut) {
  constexpr std::int64_t kCount = 60'000;
  const Array data = Array(kFloat64, {kCount}, 0.1).with(0, 1e9);
  const double exact = std::pow(1e9 - 0.1, 2) * (kCount - 1) / kCount / kCount;
  EXPECT_NEAR(of_all(data, {kVar}) / exact, 1, 1e-11);
}

TEST(Variance, IsNanForTooFewElementsAndFilledOnlyForNone) {
  const ByIds by{ints({0, 1, 1}), 3};
  EXPECT_TRUE(gives(by.reduce(floats({5, 1, 3}), {.reduce = kVar, .fill = 9.0, .ddof = 1}),
                    floats({kNaN, 2, 9})));
  EXPECT_TRUE(gives(by.reduce(floats({kInf, 1, kInf}), {kVar}), floats({kNaN, kNaN, kNaN})));
}

TEST(LogSumExp, NeitherOverflowsNorVanishes) {
  EXPECT_DOUBLE_EQ(of_all(doubles({-900, -900}), {kLogSumExp}), -900 + std::log(2.0));
  EXPECT_DOUBLE_EQ(of_all(doubles({900, 900}), {kLogSumExp}), 900 + std::log(2.0));
  for (double x = -40; x > -700; x -= 3.7) {
    EXPECT_DOUBLE_EQ(of_all(doubles({x, 0}), {kLogSumExp}), std::exp(x));
  }
}

TEST(Quantile, OfAListGivesEachAlongAFirstAxis) {
  Random random;
  for (const Dims& shape : {Dims{3000}, Dims{3000, 3}, Dims{90, 70}}) {
    const Array data = random.values(kFloat32, shape);
    const ByIds by{random.ids(kInt32, {shape[0]}, 2), 3};
    for (const int count : {0, 1, 5, 70}) {
      std::vector<double> list(count);
      for (int i = 0; i < count; ++i) list[i] = i * 37 % 101 / 100.0;
      const SegmentReduceOptions options{.reduce = kQuantile, .q = list};
      const Array all = to_array(segment_reduce(view_of(data), view_of(by.ids), 3, options));
      ASSERT_EQ(all.shape().size(), shape.size() + 1);
      ASSERT_EQ(all.shape()[0], count);
      for (int i = 0; i < count; ++i) {
        const Expected expected = by.reduce(data, {.reduce = kQuantile, .q = list[i]}).expected();
        EXPECT_TRUE(matches(all.rows(i, i + 1).reshaped(expected.low.shape()), expected));
      }
    }
  }
}

TEST(Quantile, OfARandomListAgreesWithTheReferenceAtEachFraction) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 2, 3}), 3000);
    const Axes axis = random.axes(shape.size());
    const std::int64_t count = 1 + random.size(10);
    const Dims ids_shape = random.ids_shape(shape, axis);
    const ByIds by{.ids = random.any_ids(kInt32, ids_shape, count), .count = count, .axis = axis};
    const Array data = random.values(random.pick(kAllNumberTypes), shape);
    std::vector<double> fractions(random.between(1, 5));
    std::vector<Expected> expected;
    for (double& q : fractions) {
      q = static_cast<double>(random.between(0, 16)) / 16;
      expected.push_back(reduced(by.membership(data), data, {.reduce = Reduce::kQuantile, .q = q}));
    }
    const auto check = [&](const Config& config) {
      const Array all = to_array(segment_reduce(
          view_of(data), view_of(by.ids), count,
          {.reduce = Reduce::kQuantile, .axis = axis, .q = fractions}, {config.threads}));
      for (std::int64_t i = 0; i < std::ssize(fractions); ++i) {
        auto same = matches(all.rows(i, i + 1).reshaped(by.result_shape(shape)), expected[i]);
        if (!same) return same << " at " << fractions[i];
      }
      return testing::AssertionSuccess();
    };
    return on_every_config(Family::kReduce, check, Configs::kSample, data.size());
  }));
}

TEST(Quantile, IsRightForEveryLengthOfGroupAndForOrdersThatDefeatPivots) {
  Random random;
  for (std::int64_t rows = 1; rows < 2200; rows += 1 + rows / 8) {
    const Array data = random.values(random.pick(kAllNumberTypes), {rows, 9});
    EXPECT_TRUE(is_right(one_segment(data).reduce(data, {kQuantile})));
  }
  Array data(kInt32, {20'000});
  for (const std::int64_t period : {1, 2, 9, 2222, 10'000, 20'000}) {
    for (std::int64_t i = 0; i < data.size(); ++i) data.set(i, std::abs(i % period - period / 2));
    EXPECT_TRUE(is_right(one_segment(data).reduce(data, {kMedian})));
  }
}

TEST(Quantile, DoesNotOverflowBetweenItsNeighbours) {
  EXPECT_EQ(of_all(doubles({1e308, 1.5e308}), {kMedian}), 1.25e308);
  EXPECT_DOUBLE_EQ(of_all(doubles({-1e308, 1e308}), {.reduce = kQuantile, .q = 0.75}), 0.5e308);
  EXPECT_EQ(of_all(doubles({1, kInf, kInf}), {kMedian}), kInf);
}

TEST(Gaps, HoldInRowsLongerThanABuffer) {
  Random random;
  const Dims shape{5, 4200};
  const Array data = random.awkward_values(kFloat32, shape);
  for (const Reduce reduce : {kSum, kVar, kArgMax, kMedian}) {
    const Reduction reduction{
        .reduce = reduce, .skip_nan = true, .mask = random.mask(kBool, shape)};
    EXPECT_TRUE(is_right(ByIds{ints({1, 0, 1, 1, 0}), 3}.reduce(data, reduction)));
  }
}

TEST(Gaps, AreSkippedByTheNamedFunctions) {
  const ByIds by{ints({0, 0, 0, 1}), 2};
  const Array data = floats({1, kNaN, 3, kNaN});
  for (const auto& [reduce, value] : {std::pair(kSum, 4), {kMean, 2}, {kMax, 3}, {kMin, 1}}) {
    EXPECT_TRUE(
        gives(by.by_name(data, {.reduce = reduce, .skip_nan = true}), floats({Number(value), 0})));
  }
}

TEST(SegmentReduceSeveral, GivesTheBitsOfSingleCalls) {
  Random random;
  std::vector<Statistic> statistics;
  for (const Reduce reduce : all_reductions()) statistics.push_back({reduce});
  statistics.insert(statistics.end(), 12, {kCount});  // More than one table has outputs for.
  // The first is cut into parts for a mean, and not for a sum.
  for (const Dims& shape : {Dims{140'001}, Dims{500, 90}}) {
    const Array data = random.sprinkle(random.values(kFloat64, shape), {kNaN}, 50'000);
    const Array ids = random.ids(kInt32, {shape[0]}, 20);
    for (const bool skip_nan : {false, true}) {
      const std::vector<Tensor> results = segment_reduce_several(
          view_of(data), view_of(ids), 21, statistics, {.skip_nan = skip_nan, .q = 0.3});
      for (std::size_t i = 0; i < results.size(); ++i) {
        const Reduction alone{.reduce = statistics[i].reduce, .skip_nan = skip_nan};
        EXPECT_TRUE(
            matches(to_array(results[i]), Expected(ByIds{ids, 21}.reduce(data, alone).result())))
            << name_of(alone.reduce);
      }
    }
  }
}

TEST(SegmentReduceSeveral, RefusesBadArgumentsAndWritesNothing) {
  const std::vector<float> data{1, 2};
  std::vector<float> sums{7, 7};
  const std::vector<int> ids{0, 1};
  const std::vector<Statistic> two{{kSum, sums}, {kMedian}};
  const std::vector<Statistic> overlapping{{kSum, sums}, {kMax, sums}};
  EXPECT_TRUE(throws([&] { segment_reduce_several(data, ids, 2, {}); }, kInvalidValue));
  EXPECT_TRUE(throws([&] { segment_reduce_several(data, ids, 2, overlapping); }, kInvalidValue,
                     {"overlap"}));
  EXPECT_TRUE(throws([&] { segment_reduce_several(data, ids, 2, two, {.out = sums}); },
                     kInvalidValue, {"out"}));
  EXPECT_TRUE(
      throws([&] { segment_reduce_several(data, ids, 2, two, {.q = 0.5}); }, kInvalidValue, {"q"}));
  EXPECT_TRUE(throws(
      [&] {
        segment_reduce_several(data, std::vector{0, 2}, 2, two);
      },
      kIdOutOfRange));
  EXPECT_EQ(sums, (std::vector<float>{7, 7}));
}

TEST(SegmentReduce, RefusesBadOptionsOfStatistics) {
  const ByIds by{ints({0, 0}), 1};
  const Array data = floats({1, 2});
  for (const double q : {-0.1, 1.5, std::nan("")}) {
    EXPECT_TRUE(is_refused(by.reduce(data, {.reduce = kQuantile, .q = q}), kInvalidValue, {"q"}));
  }
  EXPECT_TRUE(is_refused(by.reduce(data, {.reduce = kVar, .ddof = -1}), kInvalidValue, {"ddof"}));
  for (const Dims& shape : {Dims{3}, Dims{1, 2}}) {
    EXPECT_TRUE(is_refused(by.reduce(data, {.reduce = kSum, .mask = Array(kBool, shape)}),
                           kInvalidShape, {"mask"}));
  }
  EXPECT_TRUE(
      is_refused(by.reduce(data, {.reduce = kSum, .missing = data}), kInvalidDType, {"missing"}));
  for (const Scalar fill : {Scalar(-1.0), Scalar(256.0)}) {
    EXPECT_TRUE(
        is_refused(by.reduce(data.converted(kUInt8), {kMax, fill}), kInvalidValue, {"fill"}));
  }
}

}  // namespace
}  // namespace segbin::test
