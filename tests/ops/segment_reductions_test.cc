// The functions of segbin/segment_reductions.h.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

constexpr Reduce kReductions[] = {kSum, kMean, kMax, kMin};
constexpr int kRounds = 120;

/// Half of them reduce the first axis, and the rest any.
std::pair<Dims, ByIds> any_shape_and_segments(Random& random) {
  const bool has_rows = random.one_in(2);
  const Dims shape = has_rows ? random.shape_of_rows(random.size(3000))
                              : random.shape(random.between(2, 4), 20'000);
  const Axes axis = has_rows ? Axes(0) : random.axes(shape.size());
  return {shape, any_segments(random, shape, axis)};
}

/// A call of each function that has `axis` and is not run on a GPU.
std::vector<TestCall> calls_by(const ByIds& by, const Array& data) {
  return {by.reduce(data, {kCount}), by.by_name(data, {kMean}), by.by_name(data, {kMax}),
          by.by_name(data, {kMin}),  by.softmax(data),          by.softmax_backward(data, data)};
}

TEST(SegmentMean, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const auto [shape, by] = any_shape_and_segments(random);
    const DType dtype = random.pick(kDataTypes);
    const Array data =
        random.one_in(4) ? random.awkward_values(dtype, shape) : random.values(dtype, shape);
    Reduction mean{kMean, -0.1};
    if (random.one_in(3)) mean.dtype = random.pick(kFloatTypes);
    return by.by_name(data, mean);
  }));
}

TEST(SegmentMean, OfMillionsOfEqualValuesIsThatValue) {
  const std::vector<float> data(4'000'000, 288.15F);
  const std::vector<std::uint8_t> ids(data.size());
  const auto check = [&](const Config& config) {
    const Tensor mean = segment_mean(data, ids, 1, {}, {.threads = config.threads});
    return matches(to_array(mean), Expected(floats({288.15F})));
  };
  EXPECT_TRUE(on_every_config(Family::kReduce, check, Configs::kSample));
}

TEST(SegmentMean, RoundsOnceAndGivesIntegersAFloat64Mean) {
  const ByIds by{ints({0, 0, 0, 0}), 2};
  // Through float32 this would be rounded twice, and down.
  EXPECT_TRUE(gives(by.by_name(Array::of(kBFloat16, {4, 0x1p-6, 0x1p-28, 0}), {kMean}),
                    Array::of(kBFloat16, {1.0078125, 0})));
  EXPECT_TRUE(
      gives(by.by_name(Array(kInt64, {4}, 0x1p62), {kMean}), Array::of(kFloat64, {0x1p62, 0})));
}

TEST(SegmentExtreme, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(2 * kRounds, [](Random& random) {
    const auto [shape, by] = any_shape_and_segments(random);
    const DType dtype = random.pick(kDataTypes);
    const Array data = random.awkward_values(dtype, shape);
    const Reduce reduce = random.pick({kMax, kMin});
    const TestCall call = by.by_name(data, {reduce, -7.0});
    return random.one_in(2) ? by.index_of(call, {reduce}) : call;
  }));
}

TEST(SegmentExtreme, KeepsNegativesInfinitiesAndNaN) {
  const ByIds by{ints({0, 0, 2, 3, 3}), 4};
  const Array data = floats({-3, -7, -kInf, kNaN, 1});
  EXPECT_TRUE(gives(by.by_name(data, {kMax, 9.0}), floats({-3, 9, -kInf, kNaN})));
  EXPECT_TRUE(gives(by.by_name(data, {kMin, 9.0}), floats({-7, 9, -kInf, kNaN})));
  EXPECT_TRUE(gives(by.index_of(by.by_name(data, {kMax}), {kMax}), longs({0, -1, 2, 3})));
}

TEST(SegmentExtreme, FillsExactlyOrRefuses) {
  const ByIds by{ints({0}), 2};
  EXPECT_TRUE(gives(by.by_name(longs({5}), {kMin, kInt64Max}), longs({5, kInt64Max})));
  // Through float32 this would be rounded twice, and down.
  EXPECT_TRUE(gives(by.by_name(Array::of(kBFloat16, {5}), {kMax, 1 + 0x1p-8 + 0x1p-30}),
                    Array::of(kBFloat16, {5, 1.0078125})));
  for (const Scalar fill : {Scalar(0.5), Scalar(-INFINITY * 1.0), Scalar(kInt32Max + 1)}) {
    EXPECT_TRUE(is_refused(by.by_name(ints({5}), {kMax, fill}), kInvalidValue, {"fill", "int32"}));
  }
  EXPECT_TRUE(is_refused(by.by_name(longs({5}), {kMax, 0x1p63}), kInvalidValue, {"fill", "int64"}));
}

TEST(SegmentExtreme, GivesAnIndexInTheWorkspaceThatWasPlannedWithoutOne) {
  std::vector<float> data(4000);
  std::iota(data.begin(), data.end(), 0.0F);
  std::vector<int> ids(data.size());
  for (int row = 0; row < std::ssize(ids); ++row) ids[row] = row / 2;
  for (const Reduce reduce : {kMax, kMin}) {
    const Plan plan =
        (reduce == kMax ? plan_segment_max : plan_segment_min)(data, ids, 2000, {}, {.threads = 1});
    std::vector<std::int64_t> index(plan.shape[0]);
    std::vector<std::byte> workspace(plan.scratch_bytes);
    const Context context{.threads = 1, .workspace = workspace};
    if (reduce == kMax) {
      segment_max(data, ids, 2000, {.index = index}, context);
    } else {
      segment_min(data, ids, 2000, {.index = index}, context);
    }
    EXPECT_EQ(index.back(), reduce == kMax ? 3999 : 3998);
  }
}

TEST(SegmentExtreme, RefusesAnIndexThatCannotReceiveIt) {
  std::vector<std::int64_t> data{1, 2};
  std::vector<std::int64_t> out(2);
  std::vector<std::int64_t> longer(3);
  std::vector<int> narrow(2);
  const auto calling = [&](const MutableTensorView& index) {
    return [&, index] { segment_max(data, std::vector{0, 1}, 2, {.out = out, .index = index}); };
  };
  EXPECT_TRUE(throws(calling(narrow), kInvalidDType, {"index", "int64"}));
  EXPECT_TRUE(throws(calling(longer), kInvalidShape, {"index", "(2,)"}));
  EXPECT_TRUE(throws(calling(data), kInvalidValue, {"index", "data"}));
  EXPECT_TRUE(throws(calling(out), kInvalidValue, {"index", "out"}));
  EXPECT_TRUE(throws(calling({nullptr, kInt64, {2}}), kInvalidValue, {"index", "null"}));
}

TEST(SegmentReduceBackward, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const auto [shape, by] = any_shape_and_segments(random);
    const Array data = random.values(random.pick(kFloatTypes), shape);
    const Array grad = random.awkward_values(data.dtype(), by.result_shape(shape));
    return by.reduce_backward(grad, data, random.pick(kReductions));
  }));
}

TEST(SegmentSoftmax, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const auto [shape, by] = any_shape_and_segments(random);
    const double centre = random.pick({0, -1000, 1000});
    Array data = random.uniform(random.pick(kFloatTypes), shape, centre - 8, centre + 8);
    data = random.sprinkle(data, {-kInf, centre - 200}, 5);
    if (random.one_in(4)) data = random.sprinkle(data, {kNaN, kInf}, 50);
    return by.softmax(data);
  }));
}

TEST(SegmentSoftmax, GivesZerosForNothingButMinusInfinity) {
  const ByIds by{ints({0, 0, 1}), 2};
  EXPECT_TRUE(gives(by.softmax(floats({-kInf, -kInf, 2})), floats({0, 0, 1})));
  EXPECT_TRUE(gives(by.softmax_backward(floats({1, 2, 3}), floats({0, 0, 1})), floats({0, 0, 0})));
}

TEST(SegmentSoftmax, LosesNoTermOfALargeSegment) {
  const ByIds by{Array(kInt32, {100000}), 1};
  EXPECT_TRUE(is_right(by.softmax(Array(kFloat32, {100000}, -2.3).with(0, 0))));
}

TEST(SegmentSoftmaxBackward, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const auto [shape, by] = any_shape_and_segments(random);
    const Array y = random.uniform(random.pick(kFloatTypes), shape, 0.001, 0.1);
    const Array grad = random.uniform(y.dtype(), shape, -2, 2);
    const Array special_y = random.seldom_special(y);
    const Array special_grad = random.seldom_special(grad);
    return by.softmax_backward(special_grad, special_y);
  }));
}

TEST(SegmentFunctions, ThatKeepTheDatasShapeAreRightAlongEverySetOfAxes) {
  Random random;
  for (int function = 0; function < 3; ++function) {
    EXPECT_TRUE(is_right_along_all_axes([&](const Dims& shape, const Axes& axis) {
      const ByIds by = any_segments(random, shape, axis);
      const Array data = random.uniform(kFloat32, shape, -2, 2);
      if (function == 0) return by.softmax(data);
      if (function == 1) return by.softmax_backward(random.values(kFloat32, shape), data);
      const Array grad = random.values(kFloat32, by.result_shape(shape));
      return by.reduce_backward(grad, data, random.pick(kReductions));
    }));
  }
}

TEST(SegmentFunctions, TakeNoSegments) {
  const ByIds by{ints({0, 5}), 0, true};
  const Array data = floats({1, 2});
  EXPECT_TRUE(gives(by.by_name(data, {kMax}), floats({})));
  EXPECT_TRUE(gives(by.softmax(data), floats({0, 0})));
  EXPECT_TRUE(gives(by.reduce_backward(floats({}), data, kMean), floats({0, 0})));
}

TEST(SegmentFunctions, RefuseBadArguments) {
  const Array data = floats({1, 2, 4});
  for (const TestCall& call : calls_by({ints({0, 3, -1}), 3}, data)) {
    EXPECT_TRUE(is_refused(call, kIdOutOfRange, {"segment_ids[1]", "3"}));
  }
  for (const TestCall& call : calls_by({ints({0, 1}), 3}, data)) {
    EXPECT_TRUE(is_refused(call, kInvalidShape, {"segment_ids", "(3,)", "(2,)"}));
  }
  for (const TestCall& call : calls_by({ints({0, 1, 2}), 3}, data.converted(kFloat8E5M2))) {
    EXPECT_TRUE(is_refused(call, kInvalidDType, {std::string(name_of(kFloat8E5M2))}));
  }
  const ByIds too_many{ints({0, 1, 2}), kInt32Max + 1};
  for (const TestCall& call : {too_many.softmax(data), too_many.softmax_backward(data, data)}) {
    EXPECT_TRUE(is_refused(call, kInvalidValue, {"num_segments", "2147483648"}));
  }
  const ByIds by{ints({0, 1, 1}), 2};
  EXPECT_TRUE(is_refused(by.softmax(ints({1, 2, 4})), kInvalidDType, {"data", "int32"}));
  EXPECT_TRUE(is_refused(by.reduce_backward(data, data, kSum), kInvalidShape, {"grad", "2"}));
  EXPECT_TRUE(is_refused(by.softmax_backward(floats({1}), data), kInvalidShape, {"grad", "y"}));
}

TEST(SegmentFunctions, RefuseBadAxes) {
  const Array data(kFloat32, {2, 2, 2});
  const Array ids(kInt32, {2, 2, 2});
  for (const Axes& axis : kBadAxesOfRank3) {
    const ByIds by{.ids = ids, .count = 2, .axis = axis};
    for (const TestCall& call : calls_by(by, data)) {
      EXPECT_TRUE(is_refused(call, kInvalidValue, {"axis"}));
    }
    const SegmentReduceBackwardOptions options{.axis = axis, .shape = data.shape()};
    EXPECT_TRUE(throws([&] { segment_reduce_backward(view_of(data), view_of(ids), 2, options); },
                       kInvalidValue, {"axis"}));
  }
}

TEST(SegmentFunctions, RefuseIdsThatAreNeitherSharedNorBroadcastable) {
  const Array data(kFloat32, {2, 3, 4});
  for (const Dims& shape : {Dims{8}, Dims{4, 2}, Dims{2, 1}, Dims{2, 2, 4}, Dims{1, 2, 3, 4}}) {
    const ByIds by{.ids = Array(kInt32, shape), .count = 2, .axis = {2, 0}};
    for (const TestCall& call : calls_by(by, data)) {
      EXPECT_TRUE(is_refused(call, kInvalidShape, {"segment_ids", to_string(shape)}));
    }
  }
}

TEST(SegmentReduceBackward, FindsTheDatasShapeWithoutAnOut) {
  const Array data(kFloat32, {2, 3, 4});
  for (const ByIds& by : {ByIds{.ids = Array(kInt32, {2, 4}), .count = 5, .axis = {0, -1}},
                          ByIds{.ids = Array(kInt32, {3, 4}), .count = 5, .axis = {-2, -1}},
                          ByIds{.ids = Array(kInt32, {2, 3, 4}), .count = 5, .axis = Axes::all()},
                          ByIds{.ids = Array(kInt32, {1, 3, 1}), .count = 5, .axis = 1},
                          ByIds{.ids = Array(kInt32, {2, 1, 4}), .count = 5, .axis = 1}}) {
    const TestCall call =
        by.reduce_backward(Array(kFloat32, by.result_shape(data.shape()), 6), data, kMean);
    EXPECT_TRUE(matches(call.result(), call.expected())) << call;
  }
}

TEST(SegmentReduceBackward, RefusesAReducerWithoutAGradient) {
  const Array one = floats({1});
  for (const Reduce reduce : {kCount, kArgMax, static_cast<Reduce>(99)}) {
    EXPECT_TRUE(is_refused(ByIds{ints({0}), 1}.reduce_backward(one, one, reduce), kInvalidValue,
                           {"reduce"}));
  }
}

}  // namespace
}  // namespace segbin::test
