// Exact sums and means.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

constexpr Number kLargest = std::numeric_limits<double>::max();
constexpr Number kTiniest = 0x1p-1074L;

/// Checks the values in two orders, as one segment.
testing::AssertionResult come_to(Reduce reduce, DType dtype, std::vector<Number> values,
                                 Number expected) {
  const ByIds by{Array(kInt32, {std::ssize(values)}), 1};
  const auto check = [&] {
    return gives(by.reduce(Array::of(dtype, values), {.reduce = reduce, .exact = true}),
                 Array::of(is_float(dtype) ? dtype : kFloat64, {expected}), Configs::kSample);
  };
  const testing::AssertionResult forward = check();
  std::ranges::reverse(values);
  return forward ? check() : forward;
}

TEST(ExactSum, RoundsATieToEvenUnlessTheLeastTermBreaksIt) {
  for (const auto& [dtype, unit, least] : {std::tuple{kFloat16, 0x1p-10L, 0x1p-24L},
                                           {kBFloat16, 0x1p-7L, 0x1p-133L},
                                           {kFloat32, 0x1p-23L, 0x1p-149L},
                                           {kFloat64, 0x1p-52L, kTiniest}}) {
    for (const Number sign : {1, -1}) {
      const Number half = sign * unit / 2;
      EXPECT_TRUE(come_to(kSum, dtype, {sign, half}, sign));
      EXPECT_TRUE(come_to(kSum, dtype, {sign, half, sign * least}, sign + 2 * half));
      EXPECT_TRUE(come_to(kSum, dtype, {sign, 2 * half, half}, sign + 4 * half));
      EXPECT_TRUE(come_to(kSum, dtype, {sign, 2 * half, half, -sign * least}, sign + 2 * half));
      EXPECT_TRUE(come_to(kSum, dtype, {sign, 3 * least, -sign}, 3 * least));
    }
  }
}

TEST(ExactSum, OverflowsOnlyAtTheEnd) {
  EXPECT_TRUE(come_to(kSum, kFloat32, {3e38, 3e38, -3e38}, 3e38));
  EXPECT_TRUE(come_to(kSum, kFloat32, {3e38, 3e38}, kInf));
  EXPECT_TRUE(
      come_to(kSum, kFloat64, {kLargest, kLargest, kTiniest, -kLargest, -kLargest}, kTiniest));
  EXPECT_TRUE(come_to(kSum, kFloat64, {-kLargest, -0x1p970L}, -kInf));
  EXPECT_TRUE(come_to(kSum, kFloat64, {-kLargest, -0x1p970L, kTiniest}, -kLargest));
  EXPECT_TRUE(come_to(kMean, kFloat64, {kLargest, kLargest, kLargest}, kLargest));
}

TEST(ExactSum, IsNanOnlyForANanOrInfinitiesOfBothSigns) {
  for (const DType dtype : kFloatTypes) {
    EXPECT_TRUE(come_to(kSum, dtype, {1, kInf, -60'000, kInf}, kInf));
    EXPECT_TRUE(come_to(kSum, dtype, {-kInf, 1, kInf}, kNaN));
    EXPECT_TRUE(come_to(kSum, dtype, {kInf, kNaN}, kNaN));
    EXPECT_TRUE(come_to(kSum, dtype, {-0.0L, -0.0L}, 0));
  }
  EXPECT_TRUE(come_to(kSum, kFloat64, {kLargest, kLargest, -kInf}, -kInf));
}

TEST(ExactMean, OfLongIntegersLosesNoBit) {
  EXPECT_TRUE(come_to(kMean, kInt64, {0x1p62L + 1, -0x1p62L, 2}, 1));
  EXPECT_TRUE(come_to(kMean, kUInt64, {0x1p64L - 1, 0x1p64L - 1}, 0x1p64L));
}

/// Ordinary, with a few outliers, over the whole exponent range, or cancelling in pairs.
Array any_values(Random& random, DType dtype, const Dims& shape) {
  if (!is_float(dtype)) return random.values(dtype, shape);
  const int most = dtype == kFloat64 ? 1023 : dtype == kFloat16 ? 15 : 127;
  const int least = dtype == kFloat64 ? -1074 : dtype == kFloat16 ? -24 : -149;
  const int period = random.pick({1, 3, 200, 1 << 30});
  const bool cancels = random.one_in(3);
  Array values = random.uniform(dtype, shape, -1, 1);
  for (std::int64_t i = 0; i < values.size(); ++i) {
    if (random.one_in(period))
      values.set(i, std::ldexp(values[i], static_cast<int>(random.between(least, most))));
    if (cancels && i % 2 == 1 && !random.one_in(20)) values.set(i, -values[i - 1]);
  }
  return random.seldom_special(values);
}

Reduction any_reduction(Random& random, DType dtype) {
  Reduction reduction{.reduce = is_float(dtype) ? random.pick({kSum, kMean}) : kMean,
                      .exact = true};
  reduction.dtype = random.pick(reference_of(reduction.reduce).result_dtypes(dtype));
  return reduction;
}

TEST(ExactSum, IsRightForRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(300, [](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Dims shape = random.shape(rank, 6000);
    const ByIds by = any_segments(random, shape, random.one_in(2) ? 0 : random.axes(rank));
    const DType dtype = random.one_in(5) ? random.pick(kIdTypes) : random.pick(kFloatTypes);
    Reduction reduction = any_reduction(random, dtype);
    add_any_gaps(random, shape, reduction);
    const Array data = any_values(random, dtype, shape);
    if (random.one_in(5)) {
      reduction.fill = 7.0;
    } else if (reduction.reduce == kSum && random.one_in(2)) {
      reduction.start = any_values(random, *reduction.dtype, by.result_shape(shape));
    } else if (random.one_in(4)) {
      return by.beside({kSum, kMean}, data, {.reduce = reduction.reduce, .exact = true});
    }
    return by.reduce(data, reduction);
  }));
}

TEST(ExactSum, OfLongAndSkewedSegmentsIsRightOnOneToEightThreads) {
  Random random;
  for (const DType dtype : {kFloat32, kFloat64}) {
    for (const auto& [width, skew] : {std::pair{1, Ids::kUniform},
                                      {1, Ids::kSorted},
                                      {1, Ids::kSkewed},
                                      {5, Ids::kRuns},
                                      {50, Ids::kAllEqual}}) {
      const std::int64_t rows = width == 1 ? 12'000 : 2500;
      const Array data = any_values(random, dtype, {rows, width});
      const ByIds by{random.ids(kInt32, {rows}, 4, skew), 4};
      EXPECT_TRUE(is_right(by.reduce(data, any_reduction(random, dtype)), Configs::kAll));
    }
  }
}

TEST(ExactSum, OfRandomWeightsIsRight) {
  EXPECT_TRUE(is_right_for_seeds(80, [](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Dims shape = random.shape(rank, 2000);
    const std::int64_t bins = 1 + random.size(10);
    Bincount op{.x = random.any_ids(kInt16, shape, bins),
                .length = bins,
                .axis = random.axes(rank),
                .exact = true};
    op.weights = any_values(random, random.pick(kFloatTypes), shape);
    if (random.one_in(3)) op.mask = random.mask(kBool, shape);
    if (random.one_in(3)) op.dtype = random.pick({kFloat32, kFloat64});
    TestCall call(op);
    call.groups = op.x.size() + element_count(result_shape(shape, op.axis, bins));
    return call;
  }));
}

TEST(ExactSum, OfWeightsIsRoundedOnceEvenToANarrowerDType) {
  const std::vector<double> weights{1, 0x1p-24, 0x1p-90, 5};
  const std::vector<std::uint8_t> mask{1, 1, 1, 0};
  const std::vector<float> expected{1 + 0x1p-23F};
  const std::vector x{0, 0, 0, 9};
  EXPECT_EQ(bincount(x, {.weights = weights, .mask = mask, .dtype = kFloat32, .exact = true})
                .to_vector<float>(),
            expected);
  EXPECT_EQ(
      histogram(x, Bins::equal(1, 0, 1), {.weights = weights, .dtype = kFloat32, .exact = true})
          .to_vector<float>(),
      expected);
}

TEST(ExactSum, HasTheBitsOfOneCallFromRandomPiecesInAnyOrder) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    const DType dtype = random.pick(kFloatTypes);
    const Dims shape{1 + random.size(2000), 1 + random.size(4)};
    const Array data = any_values(random, dtype, shape);
    const std::int64_t count = 1 + random.size(70);
    const ByIds by{random.any_ids(kInt32, {shape[0]}, count), count};
    Reduction reduction = any_reduction(random, dtype);
    const Combiner combiner = Combiner::for_segment_reduce(dtype, options_of(reduction));

    std::vector<Tensor> fields[2];
    const auto views = [&](int which) {
      return std::vector<MutableTensorView>(fields[which].begin(), fields[which].end());
    };
    for (const int which : {0, 1}) {
      for (const DType each : combiner.field_dtypes())
        fields[which].emplace_back(each, with_first(shape, count));
      combiner.start(views(which));
    }
    for (std::int64_t end = shape[0]; end > 0;) {
      const std::int64_t first = random.between(0, end - 1);
      combiner.add(views(random.one_in(2) ? 0 : 1), view_of(data.rows(first, end)),
                   view_of(by.ids.rows(first, end)));
      end = first;
    }
    combiner.merge(views(1), std::vector<TensorView>(fields[0].begin(), fields[0].end()));
    const std::vector<TensorView> total(fields[1].begin(), fields[1].end());
    const testing::AssertionResult finished =
        matches(to_array(combiner.finish(total)), Expected(by.reduce(data, reduction).result()));
    if (!finished || reduction.reduce == kMean) return finished;

    reduction.start = any_values(random, *reduction.dtype, with_first(shape, count));
    const PlacedArray out(*reduction.start, random.layout(), Edge::kEnd);
    combiner.finish_onto(total, out.view());
    return matches(out.load(), by.reduce(data, reduction).expected());
  }));
}

TEST(ExactSum, IsRefusedForOtherReductions) {
  const ByIds by{ints({0}), 1};
  EXPECT_TRUE(is_refused(by.reduce(floats({1}), {.reduce = kVar, .exact = true}), kInvalidValue,
                         {"exact", "var"}));
}

}  // namespace
}  // namespace segbin::test
