// Shapes, views, tensors, and whether views overlap.
#include "segbin/tensor.h"

#include <gtest/gtest.h>

#include <array>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "core/overlap.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

static_assert(dtype_of<char>() == kUInt8 && dtype_of<std::byte>() == kUInt8);
static_assert(dtype_of<signed char>() == kInt8 && dtype_of<bool>() == kBool);
static_assert(dtype_of<long long>() == kInt64 && dtype_of<unsigned long long>() == kUInt64);
static_assert(!Element<long double>);

// A result can go neither into constant elements nor into a container that is about to die.
static_assert(std::convertible_to<std::vector<float>&, MutableTensorView>);
static_assert(std::convertible_to<std::span<float>, MutableTensorView>);
static_assert(!std::convertible_to<const std::vector<float>&, MutableTensorView>);
static_assert(!std::convertible_to<std::span<const float>, MutableTensorView>);
static_assert(!std::convertible_to<std::vector<float>, MutableTensorView>);
static_assert(!std::convertible_to<TensorView, MutableTensorView>);

TEST(Dims, PrintsAsATuple) {
  EXPECT_EQ(to_string(Dims()), "()");
  EXPECT_EQ(to_string({5}), "(5,)");
  EXPECT_EQ(to_string({2, -3}), "(2, -3)");
}

TEST(Dims, HoldsAtMostSixteenAxes) {
  EXPECT_EQ(Dims(std::vector<int>(16)).size(), 16);
  EXPECT_TRUE(throws([] { return Dims(std::vector<int>(17)); }, kInvalidShape, {"16"}));
}

TEST(TensorView, TakesAPointerAndAShape) {
  float values[6] = {};
  float* const pointer = values;
  EXPECT_EQ(TensorView(pointer, {6}).data(), values);
  EXPECT_EQ(MutableTensorView(pointer, {2, 3}).byte_strides(), Dims(12, 4));
  EXPECT_TRUE(throws([&] { return TensorView(values, {7}); }, kInvalidShape, {"7", "6"}));
  static_assert(!std::constructible_from<MutableTensorView, const float*, Dims>);
}

TEST(TensorView, TakesItsDTypeAndShapeFromAContainer) {
  const std::array<std::int16_t, 6> values{};
  const TensorView flat = values;
  EXPECT_EQ(flat.data(), values.data());
  EXPECT_EQ(flat.dtype(), kInt16);
  EXPECT_EQ(flat.shape(), Dims(6));
  EXPECT_EQ(TensorView(values, {2, 3}).byte_strides(), Dims(6, 2));
  EXPECT_EQ(TensorView(values.data(), {3, 2}, {1, 3}).byte_strides(), Dims(2, 6));
  EXPECT_EQ(TensorView(std::string_view("text")).dtype(), kUInt8);
  EXPECT_EQ(TensorView(values.data(), kInt16, {}).size(), 1);
}

TEST(TensorView, RefusesImpossibleGeometry) {
  const std::vector<float> six(6);
  const auto strided = [&](const Dims& shape, const Dims& strides) {
    return [&six, shape, strides] { return TensorView(six.data(), shape, strides); };
  };
  EXPECT_TRUE(throws([&] { return TensorView(six, {2, 2}); }, kInvalidShape, {"(2, 2)", "6"}));
  EXPECT_TRUE(throws([&] { return TensorView(six, {-2, -3}); }, kInvalidShape, {"(-2, -3)"}));
  EXPECT_TRUE(throws(strided({2, 3}, {1}), kInvalidShape, {"strides"}));
  EXPECT_TRUE(throws(strided({2}, {kInt64Max / 2}), kInvalidShape, {"stride"}));
  EXPECT_TRUE(throws(strided({9}, {-kInt64Max / 16}), kInvalidShape, {"stride"}));
  EXPECT_TRUE(throws(strided({2, 2}, {kInt64Max / 6, kInt64Max / 6}), kInvalidShape, {"stride"}));
  EXPECT_TRUE(throws(strided({1LL << 31, 1LL << 31}, {0, 0}), kOutOfMemory));
  EXPECT_TRUE(throws(strided({1LL << 40, 0, 1LL << 40}, {0, 0, 0}), kOutOfMemory));
}

TEST(TensorView, GivesItsValuesOnlyAsAPlainArrayOfItsOwnType) {
  const Array array = floats({1, 2, 3, 4, 5, 6}).reshaped({2, 3});
  EXPECT_EQ(view_of(array).values<float>()[4], 5);
  EXPECT_TRUE(throws([&] { view_of(array).values<int>(); }, kInvalidDType, {"float32", "int32"}));
  for (const Layout& layout : kUnusualLayouts) {
    const PlacedArray placed(array, layout, Edge::kEnd);
    EXPECT_FALSE(placed.view().is_dense()) << layout;
    EXPECT_TRUE(throws([&] { placed.view().values<float>(); }, kInvalidValue)) << layout;
  }
}

TEST(TensorView, IgnoresStridesThatAreNeverTaken) {
  const std::vector<float> values(3);
  EXPECT_TRUE(TensorView(values.data(), {1, 3, 1}, {-77, 1, 0}).is_dense());
  EXPECT_TRUE(TensorView(values.data(), {0, 3}, {5, 5}).is_dense());
}

TEST(Tensor, CopiesShareElementsThatOutliveTheOriginal) {
  std::optional<Tensor> original(std::in_place, kInt32, Dims{2, 1});
  const Tensor copy = *original;
  std::ranges::fill(original->values<int>(), 7);
  original.reset();
  EXPECT_EQ(copy.to_vector<int>(), std::vector({7, 7}));
}

TEST(Tensor, ReportsMemoryThatItCannotHave) {
  EXPECT_TRUE(throws([] { return Tensor(kFloat64, {1LL << 58}); }, kOutOfMemory, {"float64"}));
  EXPECT_TRUE(throws([] { return Tensor(kFloat64, {1LL << 61}); }, kOutOfMemory, {"float64"}));
}

// The address of every byte of every element.
std::multiset<const std::byte*> bytes_of(const TensorView& view) {
  std::multiset<const std::byte*> bytes;
  for (std::int64_t i = 0; i < view.size(); ++i) {
    const std::byte* element = static_cast<const std::byte*>(view.data()) + byte_offset(view, i);
    for (int byte = 0; byte < size_of(view.dtype()); ++byte) bytes.insert(element + byte);
  }
  return bytes;
}

TensorView any_view(Random& random) {
  static std::array<std::byte, 1 << 14> memory;
  const DType dtype = random.pick({kUInt8, kFloat16, kFloat32, kFloat64});
  const std::int64_t unit = random.pick({std::int64_t{1}, size_of(dtype)});
  const Dims shape = random.shape(static_cast<int>(random.between(0, 4)), 24);
  Dims strides = shape;
  for (int axis = 0; axis < shape.size(); ++axis) strides[axis] = unit * random.between(-30, 30);
  const std::int64_t origin = std::ssize(memory) / 2 + random.between(-40, 40);
  return TensorView::from_byte_strides(&memory[origin], dtype, shape, strides);
}

std::string describe(const TensorView& view) {
  return (testing::Message() << name_of(view.dtype()) << to_string(view.shape()) << " at "
                             << view.data() << " with strides " << to_string(view.byte_strides()))
      .GetString();
}

TEST(Overlap, OfTwoViewsAgreesWithAListOfTheirBytes) {
  EXPECT_TRUE(holds_for_seeds(20000, [](Random& random) {
    const TensorView a = any_view(random);
    const TensorView b = any_view(random);
    const auto in_a = bytes_of(a);
    const bool shared =
        std::ranges::any_of(bytes_of(b), [&](auto at) { return in_a.contains(at); });
    return testing::AssertionResult(core::overlap(a, b) == shared)
           << describe(a) << " and " << describe(b);
  }));
}

TEST(Overlap, WithinAViewAgreesWithAListOfItsBytes) {
  EXPECT_TRUE(holds_for_seeds(20000, [](Random& random) {
    const TensorView view = any_view(random);
    const auto bytes = bytes_of(view);
    const bool repeats = std::ranges::adjacent_find(bytes) != bytes.end();
    return testing::AssertionResult(core::overlaps_itself(view) == repeats) << describe(view);
  }));
}

// The search gives up after a while and answers yes, which must not happen to ordinary slices.
TEST(Overlap, IsExactForSlicesOfAHugeArray) {
  constexpr std::int64_t kRows = 1 << 24;
  const GuardedPages pages(kRows * 60);
  const auto slice = [&](int first, const Dims& shape, const Dims& strides) {
    return TensorView(pages.bytes().data() + first * sizeof(float), kFloat32, shape, strides);
  };
  EXPECT_FALSE(core::overlap(slice(0, {kRows}, {15}), slice(1, {kRows}, {15})));
  EXPECT_FALSE(core::overlap(slice(0, {kRows, 7}, {15, 1}), slice(7, {kRows, 8}, {15, 1})));
  EXPECT_TRUE(core::overlap(slice(0, {kRows, 8}, {15, 1}), slice(7, {kRows, 8}, {15, 1})));
  EXPECT_FALSE(core::overlap(slice(0, {kRows, 7}, {15, 1}), slice(7, {kRows / 2, 8}, {30, 1})));
  EXPECT_FALSE(core::overlap(slice(0, {kRows}, {4}), slice(1, {kRows}, {6})));
  EXPECT_FALSE(core::overlaps_itself(slice(0, {15, kRows}, {1, 15})));
  EXPECT_FALSE(core::overlaps_itself(slice(0, {kRows, 15}, {1, kRows})));
  EXPECT_FALSE(core::overlaps_itself(slice(0, {3, kRows, 5}, {5, 15, 1})));
  EXPECT_TRUE(core::overlaps_itself(slice(0, {15, kRows}, {1, 14})));
}

TEST(TensorView, KnowsItsDeviceAndShowsNoValuesOfAGpu) {
  const std::vector<float> values{1, 2};
  const TensorView on_gpu = TensorView(values).on(Device::cuda(1));
  EXPECT_EQ(to_string(TensorView(values).device()), "cpu");
  EXPECT_EQ(to_string(on_gpu.device()), "cuda:1");
  EXPECT_TRUE(throws([&] { on_gpu.values<float>(); }, kInvalidDevice, {"cuda:1"}));
  EXPECT_TRUE(throws([&] { (void)on_gpu.on(Device::cuda(-1)); }, kInvalidDevice, {"cuda:-1"}));
}

}  // namespace
}  // namespace segbin::test
