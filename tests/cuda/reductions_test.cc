// The reducers, their gradients, `Segments` and exact sums on a GPU, against the plain references.
#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "cuda/gpu.h"
#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

ByIds on_the_device(ByIds by) {
  if (by.given == Given::kSegments) by.given = Given::kSegmentsOfAnInput;
  return by;
}

/// A float64 sum of these is exact, so it is the same in the pieces of either back end.
Array summable_values(Random& random, DType dtype, const Dims& shape) {
  return is_float(dtype) ? random.values(kFloat16, shape).converted(dtype)
                         : random.uniform(dtype, shape, std::max<Number>(lowest(dtype), -99), 2);
}

/// Groups on both sides of each limit of a piece, and one of more pieces than a warp has lanes.
Array ids_of_long_groups(Random& random) {
  std::vector<int> ids;
  for (int id = 0; const int count : {255, 256, 257, 0, 511, 1, 512, 513, 2100, 300}) {
    for (int i = 0; i < count; ++i) {
      ids.push_back(id);
      std::swap(ids.back(), ids[random.between(0, std::ssize(ids) - 1)]);
    }
    ++id;
  }
  return to_array(ids);
}

class GpuReducer : public testing::TestWithParam<Reduce> {
 protected:
  static TestCall with_any_options(Random& random, const ByIds& by, DType dtype,
                                   const Dims& shape) {
    const ReducerReference& reference = reference_of(GetParam());
    Reduction reduction{.reduce = GetParam(), .precise = random.one_in(4)};
    const bool is_in_pieces = GetParam() == kMean || (GetParam() == kSum && reduction.precise);
    const Array data = is_in_pieces       ? summable_values(random, dtype, shape)
                       : random.one_in(2) ? random.awkward_values(dtype, shape)
                                          : random.values(dtype, shape);
    const DType result_dtype = random.pick(reference.result_dtypes(dtype));
    if (random.one_in(3)) reduction.dtype = result_dtype;
    reduction.skip_nan =
        std::set{kMax, kMin, kArgMax, kArgMin}.contains(GetParam()) && random.one_in(3);
    if (reference.can_accumulate && random.one_in(4)) {
      reduction.start = summable_values(random, result_dtype, by.result_shape(shape));
    } else if (random.one_in(3)) {
      reduction.fill = random.pick({Scalar(1.0), Scalar(std::int64_t{0})});
    }
    const TestCall call = by.reduce(data, reduction);
    return has_index(GetParam()) && random.one_in(2) ? with_out(by.index_of(call, reduction))
                                                     : call;
  }
};

INSTANTIATE_TEST_SUITE_P(Every, GpuReducer,
                         testing::Values(kSum, kMean, kMax, kMin, kCount, kArgMax, kArgMin),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST_P(GpuReducer, IsRightAlongRandomAxes) {
  EXPECT_TRUE(is_right_for_seeds(60, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 2, 2, 3, 4}), 6000);
    const Axes axis = random.one_in(2) ? Axes(0) : random.axes(shape.size());
    const ByIds by = on_the_device(any_segments(random, shape, axis));
    return with_any_options(random, by, random.pick(kAllNumberTypes), shape);
  }));
}

TEST_P(GpuReducer, IsRightForEveryDTypeInNarrowRowsAndInPacks) {
  Random random;
  for (const DType dtype : kAllNumberTypes) {
    for (const int width : {1, 16}) {
      const ByIds by{random.any_ids(kInt32, {40}, 9), 10};
      ASSERT_TRUE(is_right(with_any_options(random, by, dtype, {40, width})));
    }
  }
}

TEST_P(GpuReducer, IsRightForLongGroups) {
  Random random;
  const Array ids = ids_of_long_groups(random);
  const ByIds ways[] = {
      {ids, 9, true},
      {ids, 10, false, Given::kSegmentsOfAnInput},
      on_the_device(ByIds::of_offsets(ints({300, 557, 557, 600, 4000}), ids.shape()))};
  for (const ByIds& by : ways) {
    for (const auto& [dtype, width] : {std::pair(kBFloat16, 8), {kFloat32, 1}, {kInt16, 3}}) {
      ASSERT_TRUE(is_right(with_any_options(random, by, dtype, {ids.size(), width})));
    }
  }
  const ByIds batched{.ids = random.ids(kInt64, {3, 900}, 2), .count = 2, .axis = 1};
  EXPECT_TRUE(is_right(with_any_options(random, batched, kFloat64, {3, 900})));
}

TEST_P(GpuReducer, TakesEmptyShapesAndNamesABadId) {
  const auto plain = [](const ByIds& by, const Dims& shape) {
    return by.reduce(Array(kFloat32, shape), {GetParam()});
  };
  for (const Given given : {Given::kIdsAndCount, Given::kSegmentsOfAnInput}) {
    EXPECT_TRUE(is_right(plain({ints({}), 3, false, given}, {0, 2})));
    EXPECT_TRUE(is_right(plain({ints({0, 1}), 3, false, given}, {2, 0})));
    EXPECT_TRUE(is_right(plain({ints({0, 1}), 0, true, given}, {2, 3})));
  }
  TestCall call = with_out(plain({ints({0, 1, 1}), 2}, {3, 4}));
  call.inputs.at("segment_ids") = ints({0, 2, -1});
  EXPECT_TRUE(is_refused(call, kIdOutOfRange, {"segment_ids[1]"}));
}

TEST(GpuReductions, OfGroupsThatAreNotLongHaveTheCpusMeansOfAnyValues) {
  Random random;
  const ByIds by{random.ids(kInt32, {2000}, 12), 12};
  for (const DType dtype : {kFloat64, kInt64, kUInt64}) {
    EXPECT_TRUE(is_right(by.reduce(random.values(dtype, {2000, 2}), {kMean})));
  }
}

TEST(GpuReductions, SkipTheNansOfAnExtremeInShortAndLongGroups) {
  for (const int rows : {3, 1000}) {
    const ByIds by{Array(kInt32, {rows}), 1};
    const Array data = Array(kFloat32, {rows, 4}, kNaN).with(5, -kInf).with(4 * rows - 2, 7);
    const Reduction how{.reduce = kMax, .fill = 1.0, .skip_nan = true};
    const TestCall call = by.reduce(data, how);
    EXPECT_TRUE(is_right(call));
    EXPECT_TRUE(is_right(with_out(by.index_of(call, how))));
  }
}

// One block sorts up to 4096 ids, and a key of 8 bits takes one pass of the radix sort.
TEST(GpuReductions, GroupIdsOnEitherSideOfEachLimit) {
  Random random;
  for (const auto& [rows, count] : {std::pair(4096, 1 << 14), {4097, 256}, {50, (1 << 14) + 1}}) {
    for (const bool drop : {false, true}) {
      const Array ids = random.ids(kInt64, {rows}, count).with(7, count - 1);
      const ByIds by{drop ? random.with_bad_ids(ids, count) : ids, count, drop};
      EXPECT_TRUE(is_right(by.reduce(random.values(kFloat32, {rows}), {kSum})));
    }
  }
}

TEST(GpuReductions, SayWhichPartHasNoKernel) {
  const ByIds by{ints({0}), 1};
  const Array one = floats({1});
  const auto lacks = [&](const Array& data, const Reduction& reduction, const char* word) {
    return is_refused(by.reduce(data, reduction), kInvalidDevice, {word, "no CUDA kernel"});
  };
  EXPECT_TRUE(lacks(one, {kVar}, "var"));
  EXPECT_TRUE(lacks(one, {.reduce = kSum, .skip_nan = true}, "skip_nan"));
  EXPECT_TRUE(lacks(one, {.reduce = kMean, .exact = true}, "exact mean"));
  EXPECT_TRUE(lacks(one, {.reduce = kSum, .fill = 1.0, .exact = true}, "fill"));
  EXPECT_TRUE(lacks(one.converted(kFloat64), {.reduce = kSum, .exact = true}, "float64"));
  EXPECT_TRUE(
      lacks(one, {.reduce = kSum, .start = Array(kFloat64, {1}), .exact = true}, "accumulates"));
}

TEST(GpuGradients, AreRightAlongRandomAxes) {
  EXPECT_TRUE(is_right_for_seeds(120, [](Random& random) {
    const bool has_packs = random.one_in(3);
    const Dims shape =
        has_packs ? Dims{random.size(300), 16} : random.shape(random.pick({1, 2, 3, 4}), 4000);
    const ByIds by =
        on_the_device(any_segments(random, shape, has_packs ? 0 : random.axes(shape.size())));
    const DType dtype = random.pick(kFloatTypes);
    const Array grad = random.awkward_values(dtype, by.result_shape(shape));
    const Array data = random.values(dtype, shape);
    return by.reduce_backward(grad, data, random.pick({kSum, kMean, kMax, kMin}));
  }));
}

TEST(GpuGradients, NameABadId) {
  for (const Reduce reduce : {kSum, kMean, kMax}) {
    TestCall call =
        with_out(ByIds{ints({0, 1}), 2}.reduce_backward(floats({1, 2}), floats({1, 2}), reduce));
    call.inputs.at("segment_ids").set(1, 2);
    EXPECT_TRUE(is_refused(call, kIdOutOfRange, {"segment_ids[1]"}));
  }
}

/// Named arrays on the current device.
struct Placed {
  explicit Placed(const std::map<std::string, Array>& arrays)
      : placed(TestCall("", Family::kReduce, arrays), std::nullopt, Edge::kStart),
        copies(placed.views(), stream) {}

  TensorView operator[](const std::string& name) const { return *copies.views()[name]; }
  MutableTensorView writable(const std::string& name) const {
    const TensorView view = (*this)[name];
    return MutableTensorView(const_cast<void*>(view.data()), view.dtype(), view.shape())
        .on(view.device());
  }

  Stream stream;
  Context context{.stream = stream.get()};
  PlacedCall placed;
  DeviceViews copies;
};

TEST(GpuSegments, AreMadeInTheCallersMemoryAndUsedWithoutAWait) {
  const Placed on({{"given", longs({2, 7, 0, 2})},
                   {"offsets", Array(kInt32, {4})},
                   {"ids", Array(kInt32, {4})},
                   {"order", Array(kInt32, {4})},
                   {"data", floats({1, 2, 4, 8})},
                   {"means", Array(kFloat32, {3})}});
  on.stream.capture([&] {
    const Segments segments = Segments::from_ids_into(
        on["given"], {on.writable("offsets"), on.writable("ids"), on.writable("order")},
        OutOfRange::kDrop, on.context);
    segment_mean(on["data"], segments, {.out = on.writable("means")}, on.context);
  })();
  EXPECT_EQ(download(on["offsets"], on.stream), ints({0, 1, 1, 3}));
  EXPECT_EQ(download(on["ids"], on.stream), ints({2, -1, 0, 2}));
  EXPECT_EQ(download(on["order"], on.stream), ints({2, 0, 3, 1}));
  EXPECT_EQ(download(on["means"], on.stream), floats({4, 0, 4.5}));

  const Segments view = Segments::view_of({on["offsets"], on["ids"], on["order"]}, on.context);
  EXPECT_EQ(download(segment_sum(on["data"], view, {}, on.context), on.stream), floats({4, 0, 9}));
  EXPECT_TRUE(throws([&] { view.counts(); }, kInvalidDevice, {"counts", "cuda:0"}));
  EXPECT_TRUE(throws([&] { segment_sum(std::vector{1, 2, 4, 8}, view); }, kInvalidDevice));
}

TEST(GpuSegments, RefuseBadIdsAndOffsets) {
  const auto from_offsets = [](const Array& offsets) {
    return [=] {
      const Placed on({{"offsets", offsets}, {"data", floats({1, 2})}});
      segment_sum(on["data"], Segments::from_offsets(on["offsets"], on.context), {}, on.context);
    };
  };
  EXPECT_TRUE(throws(from_offsets(ints({0, 2, 1})), kInvalidValue, {"offsets[2]"}));
  EXPECT_TRUE(throws(from_offsets(ints({-1, 2})), kIdOutOfRange, {"offsets[0]"}));
  EXPECT_TRUE(throws(from_offsets(longs({0, 0x1p32 + 1})), kIdOutOfRange, {"offsets[1]"}));
  EXPECT_TRUE(throws(from_offsets(ints({})), kInvalidShape, {"offsets"}));
  EXPECT_TRUE(throws(from_offsets(ints({0, 3})), kInvalidShape, {"3", "rows"}));
  const Placed on({{"ids", ints({0, 2})}});
  EXPECT_TRUE(throws([&] { Segments(on["ids"], 2, OutOfRange::kRaise, on.context).num_rows(); },
                     kIdOutOfRange, {"Segments", "segment_ids[1]"}));
}

TEST(GpuSegments, RefuseAViewThatLeadsOutsideAnArray) {
  const auto viewing = [](const Array& offsets, const Array& order) {
    return [=] {
      const Placed on({{"offsets", offsets}, {"ids", ints({1, 0})}, {"order", order}});
      Segments::view_of({on["offsets"], on["ids"], on["order"]}, on.context);
    };
  };
  EXPECT_NO_THROW(viewing(ints({0, 1, 2}), ints({1, 0}))());
  EXPECT_TRUE(throws(viewing(ints({0, 1, 2}), ints({1, 2})), kIdOutOfRange, {"order[1]"}));
  EXPECT_TRUE(throws(viewing(ints({0, 2, 1}), ints({1, 0})), kInvalidValue, {"offsets[2]"}));
  EXPECT_TRUE(throws(viewing(ints({1, 1, 2}), ints({1, 0})), kInvalidValue, {"offsets"}));
  EXPECT_TRUE(throws(viewing(ints({0, 1, 3}), ints({1, 0, 0})), kInvalidValue, {"offsets"}));
}

/// Over the whole range of exponents, or some of it, and often cancelling in pairs.
Array values_of_any_size(Random& random, DType dtype, const Dims& shape) {
  const int period = random.pick({1, 20, 1 << 30});
  const bool cancels = random.one_in(2);
  Array values = random.uniform(dtype, shape, -1, 1);
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const auto exponent = dtype == kFloat16 ? random.between(-24, 15) : random.between(-149, 127);
    if (random.one_in(period)) values.set(i, std::ldexp(values[i], static_cast<int>(exponent)));
    if (cancels && i % 2 == 1 && !random.one_in(20)) values.set(i, -values[i - 1]);
  }
  return random.seldom_special(values);
}

TEST(GpuExactSum, IsRightForRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(120, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 1, 2, 3}), 4000);
    const Axes axis = random.one_in(2) ? Axes(0) : random.axes(shape.size());
    const ByIds by = on_the_device(any_segments(random, shape, axis));
    const DType dtype = random.pick({kFloat16, kBFloat16, kFloat32, kFloat32});
    const DType result_dtype = random.pick(reference_of(kSum).result_dtypes(dtype));
    Reduction reduction{.reduce = kSum, .dtype = result_dtype, .exact = true};
    if (result_dtype != kFloat64 && random.one_in(3)) {
      reduction.start = values_of_any_size(random, result_dtype, by.result_shape(shape));
    }
    return by.reduce(values_of_any_size(random, dtype, shape), reduction);
  }));
}

TEST(GpuExactSum, RoundsOnceAndOverflowsOnlyAtTheEnd) {
  const auto comes_to = [](const std::vector<Number>& values, DType dtype, Number sum) {
    const ByIds by{Array(kInt32, {std::ssize(values)}), 1};
    return gives(by.reduce(floats(values), {.reduce = kSum, .dtype = dtype, .exact = true}),
                 Array::of(dtype, {sum}));
  };
  for (const auto& [dtype, half] : {std::pair(kFloat32, 0x1p-24L), {kFloat64, 0x1p-53L}}) {
    for (const Number one : {0x1p100L, -1.0L}) {
      const Number least = std::copysign(0x1p-149L, one);
      EXPECT_TRUE(comes_to({one, one * half}, dtype, one));
      EXPECT_TRUE(comes_to({one, one * half, least}, dtype, one + 2 * one * half));
      EXPECT_TRUE(comes_to({one, 3 * one * half, -least}, dtype, one + 2 * one * half));
      EXPECT_TRUE(comes_to({one, 3 * least, -one}, dtype, 3 * least));
    }
  }
  EXPECT_TRUE(comes_to({3e38, 3e38, -3e38}, kFloat32, 3e38));
  EXPECT_TRUE(comes_to({3e38, 3e38}, kFloat32, kInf));
  EXPECT_TRUE(comes_to({-kInf, 1, kInf}, kFloat32, kNaN));
}

// A digit of 16 places has room for fewer than 2^24 of the largest terms.
TEST(GpuExactSumFull, TakesNarrowerDigitsForMoreRows) {
  const Placed on({{"data", floats({0x1.fffffep1})}, {"ids", ints({0})}});
  for (const std::int64_t rows : {(1 << 24) - 1, (1 << 24) + 2}) {
    const auto repeated = [&](const TensorView& one) {
      return TensorView::from_byte_strides(one.data(), one.dtype(), {rows}, {0}).on(one.device());
    };
    const Tensor sum = segment_sum(repeated(on["data"]), repeated(on["ids"]), 1,
                                   {.dtype = kFloat64, .exact = true}, on.context);
    EXPECT_EQ(download(sum, on.stream)[0], rows * 0x1.fffffep1L);
  }
}

TEST(GpuExactSum, TakesWeightsWithAMask) {
  const Placed on({{"x", ints({0, 0, 0, 9})},
                   {"weights", floats({1, 0x1p-24, 0x1p-90, 5})},
                   {"wide", Array(kFloat64, {4})},
                   {"mask", Array::of(kBool, {1, 1, 1, 0})}});
  const auto count = [&](const char* weights) {
    return bincount(on["x"], {.weights = on[weights], .mask = on["mask"], .exact = true},
                    on.context);
  };
  EXPECT_EQ(download(count("weights"), on.stream), floats({1 + 0x1p-23}));
  EXPECT_TRUE(throws([&] { count("wide"); }, kInvalidDevice, {"float64", "no CUDA kernel"}));
}

}  // namespace
}  // namespace segbin::test
