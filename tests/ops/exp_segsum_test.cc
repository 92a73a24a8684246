#include "segbin/exp_segsum.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <vector>

#include "support/checks.h"

namespace segbin::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

auto near(const std::vector<float>& values) {
  return testing::Pointwise(testing::FloatNear(1e-6F), values);
}

// Decays of about 1/e over the whole length, so that no entry is too small to matter.
ExpSegsum gentle_decay(Random& random, DType dtype, const Dims& shape) {
  const double step = 4.0 / static_cast<double>(shape.back() + 1);
  return {random.uniform(dtype, shape, -step, step / 2)};
}

ExpSegsumBackward random_backward(Random& random, DType dtype, Dims shape) {
  shape.push_back(shape.back());
  return {random.values(dtype, shape), random.uniform(dtype, shape, 0, 1)};
}

TEST(ExpSegsum, DoesNotLoseSmallTermsAfterAHugeOne) {
  const std::vector<float> x{0, -1e8, -0.5, -0.25};
  on_every_isa([&] {
    EXPECT_THAT(exp_segsum(x).to_vector<float>(),
                near({1, 0, 0, 0, 0, 1, 0, 0, 0, 0.606531, 1, 0, 0, 0.472367, 0.778801, 1}));
  });
}

TEST(ExpSegsum, SeparatesPackedSequencesAtMinusInfinityInBothDirections) {
  const std::vector<float> x{-0.5, -0.5, -kInfinity, -0.25};
  const std::vector<float> ones(16, 1);
  on_every_isa([&] {
    const Tensor y = exp_segsum(x);
    EXPECT_THAT(y.to_vector<float>(),
                near({1, 0, 0, 0, 0.606531, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0.778801, 1}));
    EXPECT_THAT(exp_segsum_backward({ones, {4, 4}}, y).to_vector<float>(),
                near({0, 0.606531, 0, 0.778801}));
  });
}

TEST(ExpSegsum, NeverUsesTheFirstElement) {
  for (const DType dtype : kFloatTypes) {
    for (const Number first : {kNaN, kInf, -kInf}) {
      EXPECT_TRUE(gives(ExpSegsum{Array::of(dtype, {first, -kInf})},
                        Array::of(dtype, {1, 0, 0, 1}).reshaped({2, 2})));
    }
  }
}

TEST(ExpSegsum, ConfinesASpecialValueToTheSumsThatContainIt) {
  Random random;
  for (const DType dtype : kFloatTypes) {
    for (const Number special : {kNaN, kInf, -kInf, -60000.0L, 60000.0L}) {
      for (const int position : {1, 16, 31, 64, 69}) {
        ASSERT_TRUE(
            is_right(ExpSegsum{gentle_decay(random, dtype, {2, 70}).x.with(position, special)}))
            << special << " at " << position;
      }
    }
  }
}

TEST(ExpSegsum, RecoversFromUnderflowAndOverflow) {
  Random random;
  for (const DType dtype : kFloatTypes) {
    for (const Number jump : {-1000, -100, -15, 15, 100, 1000}) {
      for (const int distance : {1, 40}) {
        const Array x = gentle_decay(random, dtype, {90}).x;
        ASSERT_TRUE(is_right(ExpSegsum{x.with(20, jump).with(20 + distance, -jump)}))
            << jump << " undone after " << distance;
      }
    }
  }
}

TEST(ExpSegsum, IsAccurateOverTheWholeRangeOfExp) {
  Random random;
  for (const int n : {2, 40}) {
    const Dims shape{40'000 / n / n, n};
    EXPECT_TRUE(is_right(ExpSegsum{random.uniform(kFloat32, shape, -110, 110)}));
    EXPECT_TRUE(is_right(ExpSegsum{random.uniform(kFloat64, shape, -760, 760)}));
  }
  // Each side of the largest finite result, and of the smallest normal one.
  EXPECT_TRUE(
      is_right(ExpSegsum{floats({0, 88.72, 0, 88.73, 0, -87.33, 0, -87.34}).reshaped({4, 2})}));
  EXPECT_TRUE(is_right(ExpSegsum{
      Array::of(kFloat64, {0, 709.78, 0, 709.79, 0, -708.39, 0, -708.4}).reshaped({4, 2})}));
}

// This includes every float16 subnormal result, which may not be flushed to zero.
TEST(ExpSegsum, IsWithinOneUnitInTheLastPlaceForEvery16BitInput) {
  for (const DType dtype : {kFloat16, kBFloat16}) {
    const Array all = every_value(dtype);
    Array x(dtype, {all.size(), 2});
    for (std::int64_t i = 0; i < all.size(); ++i) x.set(2 * i + 1, all[i]);
    EXPECT_TRUE(is_right(ExpSegsum{x}));
  }
}

TEST(ExpSegsum, DoesNotDriftAlongALongColumn) {
  constexpr int kLength = 4096;
  const std::vector<float> x(kLength, 0.02F);
  Expected last_row(Array(kFloat32, {kLength}));
  for (int j = 0; j < kLength; ++j) {
    const Number y = std::exp(Number{x[0]} * (kLength - 1 - j));
    last_row.set(j, y, y * 0x1p-13L);
  }
  on_every_isa([&] {
    const Tensor y = exp_segsum(x);
    EXPECT_TRUE(matches(to_array(y.values<float>().last(kLength)), last_row));
  });
}

TEST(ExpSegsum, TakesAnyRankAndEmptyShapes) {
  Random random;
  const Dims highest_rank{1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 3, 1, 5};
  for (const Dims& shape :
       {Dims{0}, Dims{3, 0}, Dims{0, 3}, Dims{0, 600}, Dims{2, 3, 4, 5}, highest_rank}) {
    EXPECT_TRUE(is_right(gentle_decay(random, kFloat32, shape)));
    EXPECT_TRUE(is_right(random_backward(random, kFloat32, shape)));
  }
}

TEST(ExpSegsum, IsRightAtLengthsAroundEveryTile) {
  Random random;
  std::vector<std::int64_t> lengths = sizes_around_powers_of_two(512);
  lengths.insert(lengths.end(), {10, 19, 20, 21, 24, 47, 48, 49, 96, 100, 192});
  for (const std::int64_t n : lengths) {
    for (const DType dtype : kFloatTypes) {
      if (n > 200 && !random.one_in(3)) continue;
      const Dims shape{1 + 100 / n, n};
      ASSERT_TRUE(is_right(gentle_decay(random, dtype, shape)));
      // Mamba-2's inputs are never positive, which has a path of its own. These reach underflow.
      ASSERT_TRUE(is_right(ExpSegsum{random.uniform(dtype, shape, -300.0 / n, 0)}));
      ASSERT_TRUE(is_right(random_backward(random, dtype, shape)));
    }
  }
}

TEST(ExpSegsum, IsRightForManyMatricesOfEachShortLength) {
  Random random;
  for (std::int64_t n = 1; n <= 50; ++n) {
    const Dims shape{3 + 4500 / (n * n), n};
    for (const DType dtype : kFloatTypes) {
      ASSERT_TRUE(is_right(ExpSegsum{random.uniform(dtype, shape, -0.3, 0)}));
    }
    ASSERT_TRUE(is_right(gentle_decay(random, random.pick(kFloatTypes), shape)));
  }
}

// Quicker paths serve inputs that can neither underflow nor overflow.
TEST(ExpSegsum, IsRightOnEachSideOfTheRangeOfExp) {
  for (const DType dtype : kFloatTypes) {
    const Number limit = dtype == kFloat64 ? 708.4 : 87.3;
    for (const int n : {7, 16, 24, 47}) {
      for (const Number share : {-1.04, -0.99, -0.9, 0.9, 1.04}) {
        ASSERT_TRUE(is_right(ExpSegsum{Array(dtype, {3, n}, share * limit / (n - 1))}));
      }
    }
  }
}

TEST(ExpSegsum, ConfinesASpecialValueToItsOwnMatrix) {
  Random random;
  for (const DType dtype : kFloatTypes) {
    for (const int n : {3, 9, 19, 33}) {
      const Array x = random.uniform(dtype, {11, n}, -0.3, 0);
      for (const Number special : {kNaN, kInf, -kInf, 1.0L}) {
        ASSERT_TRUE(is_right(ExpSegsum{x.with(random.between(0, x.size() - 1), special)}));
      }
    }
  }
}

// Threads that start within a matrix take other paths through it.
TEST(ExpSegsum, GivesTheSameBitsForDecaysOnOneToEightThreads) {
  Random random;
  for (const DType dtype : kFloatTypes) {
    for (const Dims& shape : {Dims{700, 3}, Dims{90, 9}, Dims{13, 23}, Dims{5, 48}, Dims{2, 100}}) {
      EXPECT_TRUE(is_right(ExpSegsum{random.uniform(dtype, shape, -2, 0)}, Configs::kAll));
    }
  }
}

TEST(ExpSegsum, GivesTheSameBitsOnOneToEightThreads) {
  Random random;
  for (const DType dtype : kFloatTypes) {
    for (const Dims& shape : {Dims{200}, Dims{3, 90}, Dims{50, 17}}) {
      EXPECT_TRUE(is_right(gentle_decay(random, dtype, shape), Configs::kAll));
      EXPECT_TRUE(is_right(random_backward(random, dtype, shape), Configs::kAll));
    }
  }
}

Dims any_shape(Random& random) {
  const std::int64_t n = random.size(200);
  Dims shape = random.shape(random.pick({0, 1, 2, 3}), 1 + 30'000 / (n * n + 10));
  shape.push_back(n);
  return shape;
}

TEST(ExpSegsum, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(200, [](Random& random) {
    const DType dtype = random.pick(kFloatTypes);
    const Dims shape = any_shape(random);
    const double scale = random.pick({0.01, 0.3, 3.0, 30.0});
    Array x = random.uniform(dtype, shape, -scale, scale * random.pick({0.0, 0.5, 1.0, 2.0}));
    if (random.one_in(3)) x = random.sprinkle(x, {-kInf, -1e8, -200, 0}, 30);
    if (random.one_in(6)) x = random.sprinkle(x, {kNaN, kInf, 200}, 60);
    return ExpSegsum{x};
  }));
}

TEST(ExpSegsum, RefusesWrongArguments) {
  EXPECT_TRUE(is_refused(ExpSegsum{ints({1})}, kInvalidDType, {"x", "float32", "int32"}));
  EXPECT_TRUE(is_refused(ExpSegsum{Array(kFloat32, {})}, kInvalidShape, {"x"}));
  EXPECT_TRUE(
      is_refused(ExpSegsum{Array(kFloat32, std::vector(kMaxRank, 1))}, kInvalidShape, {"16"}));
  const float zero = 0;
  for (const std::int64_t n : {1LL << 28, 1LL << 32}) {
    EXPECT_TRUE(throws([&] { exp_segsum({&zero, {n}, {0}}); }, kOutOfMemory, {"exp_segsum"}));
  }
}

TEST(ExpSegsumBackward, AgreesWithFiniteDifferences) {
  constexpr int kLength = 9;
  constexpr Number kStep = 0x1p-20L;
  Random random;
  const Array x = random.uniform(kFloat64, {kLength}, -1, 0.5);
  const Array grad = random.uniform(kFloat64, {kLength, kLength}, -1, 1);
  const auto loss = [&](const Array& at) {
    const Array y = TestCall(ExpSegsum{at}).result();
    Number sum = 0;
    for (std::int64_t i = 0; i < y.size(); ++i) sum += grad[i] * y[i];
    return sum;
  };
  const Array dx = TestCall(ExpSegsumBackward{grad, TestCall(ExpSegsum{x}).result()}).result();
  for (int k = 0; k < kLength; ++k) {
    const Number rise = loss(x.with(k, x[k] + kStep)) - loss(x.with(k, x[k] - kStep));
    EXPECT_NEAR(dx[k], rise / (2 * kStep), 1e-7) << k;
  }
}

TEST(ExpSegsumBackward, IgnoresTheDiagonalAndAllAboveIt) {
  constexpr int kLength = 37;
  Random random;
  for (const DType dtype : kFloatTypes) {
    ExpSegsumBackward op = random_backward(random, dtype, {kLength});
    for (int i = 0; i < kLength * kLength; ++i) {
      if (i % kLength >= i / kLength) op.grad.set(i, kNaN);
    }
    EXPECT_TRUE(is_right(op));
  }
}

TEST(ExpSegsumBackward, IsRightAcrossStripsOfColumns) {
  Random random;
  EXPECT_TRUE(is_right(random_backward(random, kFloat32, {2, 530})));
  EXPECT_TRUE(is_right(random_backward(random, kBFloat16, {1030})));
}

TEST(ExpSegsumBackward, AgreesWithTheReferenceOnRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(150, [](Random& random) {
    const DType dtype = random.pick(kFloatTypes);
    const Dims shape = any_shape(random);
    ExpSegsumBackward op = random_backward(random, dtype, shape);
    if (random.one_in(4)) op.grad = Array(dtype, op.y.shape(), 1);  // As for the loss y.sum().
    if (random.one_in(4)) op.grad = random.sprinkle(op.grad, {kNaN, kInf, 60000}, 3000);
    return op;
  }));
}

TEST(ExpSegsumBackward, RefusesWrongArguments) {
  const Array square(kFloat32, {2, 2});
  const Array oblong(kFloat32, {2, 3});
  const Array integers(kInt32, {2, 2});
  EXPECT_TRUE(is_refused(ExpSegsumBackward{integers, integers}, kInvalidDType, {"int32"}));
  EXPECT_TRUE(is_refused(ExpSegsumBackward{Array(kFloat64, {2, 2}), square}, kInvalidDType,
                         {"grad", "float32", "float64"}));
  EXPECT_TRUE(
      is_refused(ExpSegsumBackward{oblong, square}, kInvalidShape, {"grad", "(2, 3)", "(2, 2)"}));
  EXPECT_TRUE(is_refused(ExpSegsumBackward{oblong, oblong}, kInvalidShape, {"(2, 3)"}));
  EXPECT_TRUE(is_refused(ExpSegsumBackward{floats({1}), floats({1})}, kInvalidShape, {"(1,)"}));
}

TEST(ExpSegsumFull, IsRightForLongSequences) {
  Random random;
  for (const DType dtype : kFloatTypes) {
    EXPECT_TRUE(is_right(ExpSegsum{random.uniform(dtype, {2049}, -0.05, 0.04)}));
    EXPECT_TRUE(is_right(random_backward(random, dtype, {2049})));
  }
  EXPECT_TRUE(is_right(ExpSegsum{Array(kFloat32, {4096}, 0.02)}));
}

}  // namespace
}  // namespace segbin::test
