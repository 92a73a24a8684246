// Conversion between dtypes, and reading and writing any layout in blocks.
#include "core/convert.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "core/elements.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

constexpr DType kHalfTypes[] = {kFloat16, kBFloat16};

Array convert(const Array& from, DType dtype) {
  const PlacedArray source(from, {}, Edge::kEnd);
  const PlacedArray target(Array(dtype, from.shape()), {}, Edge::kEnd);
  core::convert(from.dtype(), source.view().data(), dtype, target.view().data(), from.size());
  return target.load();
}

void expect_converts(const Array& from, DType dtype) {
  const Expected expected(from.converted(dtype));
  on_every_isa([&] {
    EXPECT_TRUE(matches(convert(from, dtype), expected)) << "from " << name_of(from.dtype());
  });
}

// Each value of `narrow` and each midpoint between two, with their neighbours in `Wide`.
template <typename Wide>
Array hard_to_round(DType narrow) {
  using Limits = std::numeric_limits<Wide>;
  std::vector<Wide> centres{Limits::max(), Limits::min(), Limits::infinity(), Limits::quiet_NaN()};
  for (std::uint16_t bits = 0; std::isfinite(decode(narrow, bits)); ++bits) {
    const Number value = decode(narrow, bits);
    const Number next = decode(narrow, bits + 1);
    const Number step = std::isinf(next) ? value - decode(narrow, bits - 1) : next - value;
    centres.insert(centres.end(), {static_cast<Wide>(value), static_cast<Wide>(value + step / 2)});
  }
  std::vector<Number> values;
  for (const Wide centre : centres) {
    for (const Wide toward : {Wide{0}, centre, Limits::infinity()}) {
      const Wide value = std::nextafter(centre, toward);
      values.insert(values.end(), {value, -value});
    }
  }
  return Array::of(dtype_of<Wide>(), values);
}

// The other tests trust the reference's formats, so they are pinned to known constants here.
TEST(Reference, KnowsThe16BitFormats) {
  EXPECT_EQ(decode(kFloat16, 0x3C00), 1);
  EXPECT_EQ(decode(kFloat16, 0x8001), -0x1p-24L);
  EXPECT_EQ(decode(kFloat16, 0x7BFF), 65504);
  EXPECT_EQ(encode(kFloat16, 65520), 0x7C00);
  EXPECT_EQ(encode(kFloat16, 2049), encode(kFloat16, 2048));
  EXPECT_EQ(encode(kFloat16, 2051), encode(kFloat16, 2052));
  for (std::uint32_t bits = 0; bits <= 0x7F80; ++bits) {
    ASSERT_EQ(decode(kBFloat16, bits), std::bit_cast<float>(bits << 16));
  }
}

TEST(Convert, WidensEvery16BitValueExactly) {
  for (const DType half : kHalfTypes) {
    expect_converts(every_value(half), kFloat32);
    expect_converts(every_value(half), kFloat64);
  }
}

TEST(Convert, NarrowsToTheNearestEven16BitValueInOneRounding) {
  for (const DType half : kHalfTypes) {
    expect_converts(hard_to_round<float>(half), half);
    expect_converts(hard_to_round<double>(half), half);
  }
}

TEST(Convert, KeepsANaNWhateverItsPayload) {
  for (const DType half : kHalfTypes) {
    expect_converts(ints({0x7F800001, 0x7FFFFFFF, -1, 0x7F80FFFF}).reinterpreted(kFloat32), half);
    expect_converts(longs({0x7FF0000000000001, kInt64Max, -1}).reinterpreted(kFloat64), half);
  }
}

TEST(Convert, HandlesEveryPairAtEveryLengthOfTail) {
  Random random;
  for (const std::int64_t size : {0, 1, 3, 7, 15, 16, 17, 63, 255, 256, 257, 600}) {
    for (const DType from : kIdTypes) {
      for (const DType to : {kInt32, kInt64, kFloat32, kFloat64}) {
        expect_converts(random.values(from, {size}), to);
      }
    }
    for (const DType from : kFloatTypes) {
      for (const DType to : kFloatTypes) {
        if (size_of(from) + size_of(to) > 4) expect_converts(random.values(from, {size}), to);
      }
    }
  }
}

template <typename Half>
void expect_scalar_conversions() {
  constexpr DType kDType = dtype_of<Half>();
  const Array halves = every_value(kDType);
  std::vector<float> widened;
  for (const Half half : view_of(halves).values<Half>()) widened.push_back(float(half));
  EXPECT_TRUE(matches(to_array(widened), Expected(halves.converted(kFloat32))));

  const Array doubles = hard_to_round<double>(kDType);
  std::vector<Half> narrowed;
  for (const double value : view_of(doubles).values<double>()) narrowed.emplace_back(value);
  EXPECT_TRUE(matches(to_array(narrowed), Expected(doubles.converted(kDType))));
}

TEST(StorageTypes, ConvertEveryValueBothWays) {
  expect_scalar_conversions<Float16>();
  expect_scalar_conversions<BFloat16>();
}

// Part of an array in a random layout, and a dtype to move it as.
struct Block {
  explicit Block(Random& random)
      : dtype(random.pick(kFloatTypes)),
        moved_as(random.pick({dtype, kFloat64})),
        array(random.values(dtype, random.shape(static_cast<int>(random.between(0, 5)), 3000))),
        layout(random.layout()),
        placed(array, layout, random.pick({Edge::kStart, Edge::kEnd})) {
    range.first = random.between(0, array.size());
    range.size = random.between(0, array.size() - range.first);
  }

  DType dtype;
  DType moved_as;
  Array array;
  Layout layout;
  PlacedArray placed;
  core::Range range;
};

TEST(Elements, ViewsAnyRangeOfAnyLayout) {
  EXPECT_TRUE(holds_for_seeds(2000, [](Random& random) {
    const Block block(random);
    const core::Range range = block.range;
    const Array flat = block.array.reshaped({block.array.size()});
    Array buffer(block.moved_as, {range.size});
    const void* values =
        core::Elements(block.placed.view()).view(range, block.moved_as, buffer.address(0));
    return matches(to_array({values, block.moved_as, {range.size}}),
                   Expected(flat.rows(range.first, range.end()).converted(block.moved_as)))
           << block.layout;
  }));
}

TEST(Elements, WritesAnyRangeOfAnyLayoutAndNothingElse) {
  EXPECT_TRUE(holds_for_seeds(2000, [](Random& random) {
    const Block block(random);
    const Array values = random.values(block.moved_as, {block.range.size});
    Array expected = block.array;
    for (std::int64_t i = 0; i < values.size(); ++i) expected.set(block.range.first + i, values[i]);

    core::MutableElements(block.placed.view())
        .write(block.range, values.dtype(), values.address(0));
    const Array actual = block.placed.load();
    if (!block.placed.gaps_are_intact()) return testing::AssertionFailure() << "wrote into a gap";
    return matches(actual, Expected(expected)) << block.layout;
  }));
}

}  // namespace
}  // namespace segbin::test
