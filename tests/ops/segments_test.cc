#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

testing::AssertionResult shows(const Segments& segments, const Array& counts, const Array& offsets,
                               const Array& order) {
  if (auto same = matches(to_array(segments.counts()), Expected(counts)); !same) {
    return same << " in counts";
  }
  if (auto same = matches(to_array(segments.offsets()), Expected(offsets)); !same) {
    return same << " in offsets";
  }
  return matches(to_array(segments.order()), Expected(order)) << " in order";
}

TEST(Segments, GiveRandomSumsTheSameBits) {
  EXPECT_TRUE(is_right_for_seeds(60, [](Random& random) {
    const Dims shape = random.shape(random.between(1, 3), 30'000);
    const Array data = random.values(random.pick({kFloat16, kFloat32, kInt64}), shape);
    const Axes axis = random.one_in(2) ? Axes(0) : random.axes(shape.size());
    ByIds by = any_segments(random, shape, axis);
    while (by.given != Given::kSegments) by = any_segments(random, shape, axis);
    return by.by_name(data, {.reduce = kSum, .precise = random.one_in(3)});
  }));
}

TEST(Segments, ShowTheGroupsOfRandomIds) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    const std::int64_t count = random.size(3000);
    const DType dtype = random.pick(kIdTypes);
    const Dims shape = random.shape(random.between(1, 3), 10'000);
    const Array ids = random.with_bad_ids(random.any_ids(dtype, shape, count), count);
    std::vector<std::vector<Number>> groups(count);
    for (const Member& member : Membership(shape, ids, count, Axes::all()).members) {
      groups[member.cell].push_back(member.position);
    }
    std::vector<Number> counts;
    std::vector<Number> offsets{0};
    std::vector<Number> order;
    for (const std::vector<Number>& group : groups) {
      order.insert(order.end(), group.begin(), group.end());
      counts.push_back(group.size());
      offsets.push_back(order.size());
    }
    const PlacedArray placed(ids, random.layout(), Edge::kEnd);
    const Tensor starts(kInt32, {count + 1});
    const Tensor copy(kInt32, shape);
    const Tensor rows(kInt32, {ids.size()});
    const auto check = [&](const Config& config) {
      const Segments segments(placed.view(), count, OutOfRange::kDrop, {config.threads});
      if (segments.segment_ids().shape() != shape) return testing::AssertionFailure() << "reshaped";
      const Segments::Storage room{starts, copy, rows};
      const Segments in_room =
          Segments::from_ids_into(placed.view(), room, OutOfRange::kDrop, {config.threads});
      for (const Segments& each : {segments, in_room, Segments::view_of(segments.arrays())}) {
        if (auto same = shows(each, longs(counts), longs(offsets), longs(order)); !same)
          return same;
      }
      return testing::AssertionSuccess();
    };
    return on_every_config(Family::kGraph, check, Configs::kSample, ids.size());
  }));
}

TEST(Segments, KeepACopyOfTheIds) {
  std::vector<std::int64_t> ids{1, 1LL << 32, 1};
  const Segments segments(ids, 2, OutOfRange::kDrop);
  ids[0] = 0;
  EXPECT_EQ(segments.num_segments(), 2);
  EXPECT_TRUE(to_array(segments.segment_ids()) == ints({1, -1, 1}));
  EXPECT_EQ(segment_sum(std::vector{1, 2, 4}, segments).to_vector<int>(), std::vector({0, 5}));
}

TEST(Segments, RefuseBadIds) {
  const auto making = [](const Array& ids, std::int64_t count) {
    return [=] { Segments(view_of(ids), count).num_segments(); };
  };
  EXPECT_TRUE(throws(making(ints({0, 2}), 2), kIdOutOfRange, {"Segments", "segment_ids[1]"}));
  EXPECT_TRUE(throws(making(floats({0}), 2), kInvalidDType, {"segment_ids", "float32"}));
  EXPECT_TRUE(throws(making(ints({}), -1), kInvalidValue, {"num_segments", "-1"}));
}

TEST(Segments, RefuseDataOfAnotherShape) {
  const ByIds by{
      .ids = Array(kInt32, {2, 3}), .count = 1, .given = Given::kSegments, .axis = {0, 1}};
  EXPECT_TRUE(is_refused(by.reduce(Array(kFloat32, {3, 2, 4}), {kMax}), kInvalidShape, {"(2, 3)"}));
  const ByIds by_offsets = ByIds::of_offsets(ints({0, 4}), {3});
  const Array short_of_one(kFloat32, {3});
  for (const TestCall& call :
       {by_offsets.by_name(short_of_one, {kSum}), by_offsets.reduce(short_of_one, {kMax}),
        by_offsets.softmax(short_of_one)}) {
    EXPECT_TRUE(is_refused(call, kInvalidShape, {"3", "4"}));
  }
}

TEST(Segments, FromOffsetsDropTheRowsBeforeAndAfterThem) {
  const ByIds by = ByIds::of_offsets(longs({1, 3, 3, 4}), {5});
  const Array data = floats({kNaN, 2, 2, 8, kNaN});
  EXPECT_TRUE(gives(by.by_name(data, {kSum}), floats({4, 0, 8})));
  EXPECT_TRUE(gives(by.reduce(data, {kArgMax}), longs({1, -1, 3})));
  EXPECT_TRUE(gives(by.softmax(data), floats({0, 0.5, 0.5, 1, 0})));
  EXPECT_TRUE(gives(by.reduce_backward(floats({6, 7, 8}), data, kMean), floats({0, 3, 3, 8, 0})));
}

TEST(Segments, FromOffsetsOfAnyTypeAndLayoutKeepNoRowNumbers) {
  for (const DType dtype : {kUInt8, kInt16, kInt32, kUInt64}) {
    for (const Layout& layout : kUnusualLayouts) {
      const PlacedArray offsets(Array::of(dtype, {1, 3, 3, 4}), layout, Edge::kEnd);
      const Segments segments = Segments::from_offsets(offsets.view());
      EXPECT_TRUE(shows(segments, longs({2, 0, 1}), longs({0, 2, 2, 3}), longs({1, 2, 3})));
      EXPECT_FALSE(segments.arrays().order || segments.arrays().segment_ids);
      EXPECT_EQ(segments.segment_ids().size(), 0);
    }
  }
}

TEST(Segments, FromOneOffsetAreNone) {
  EXPECT_TRUE(shows(Segments::from_offsets(std::vector{2}), longs({}), longs({0}), longs({})));
  const ByIds by = ByIds::of_offsets(ints({2}), {3});
  EXPECT_TRUE(gives(by.reduce(floats({1, 2, 4}), {kMean}), floats({})));
  EXPECT_TRUE(gives(by.softmax(floats({1, 2, 4})), floats({0, 0, 0})));
}

TEST(Segments, RefuseBadOffsets) {
  const auto making = [](const Array& offsets) {
    return [=] { Segments::from_offsets(view_of(offsets)); };
  };
  EXPECT_TRUE(throws(making(ints({0, 3, 2})), kInvalidValue, {"offsets[2]"}));
  EXPECT_TRUE(throws(making(ints({-1, 3})), kIdOutOfRange, {"offsets[0]"}));
  EXPECT_TRUE(throws(making(longs({0, 0x1p31})), kIdOutOfRange, {"offsets[1]"}));
  EXPECT_TRUE(throws(making(longs({0, 0x1p32 + 1})), kIdOutOfRange, {"offsets[1]"}));
  EXPECT_TRUE(throws(making(ints({})), kInvalidShape, {"offsets"}));
  EXPECT_TRUE(throws(making(Array(kInt32, {2, 2})), kInvalidShape, {"offsets", "(2, 2)"}));
  EXPECT_TRUE(throws(making(floats({0, 1})), kInvalidDType, {"offsets", "float32"}));
}

/// The arrays of the ids `{2, -1, 0, 2}` in three segments.
struct Copies {
  Segments view() const {
    return Segments::view_of({view_of(offsets), view_of(ids), view_of(order)});
  }

  Array offsets = ints({0, 1, 1, 3});
  Array ids = ints({2, -1, 0, 2});
  Array order = ints({2, 0, 3});
};

TEST(Segments, ArePlainArraysThatAViewCanReferTo) {
  Copies copies;
  const Segments made(view_of(copies.ids), 3, OutOfRange::kDrop);
  EXPECT_TRUE(to_array(made.arrays().offsets) == copies.offsets);
  EXPECT_TRUE(to_array(*made.arrays().segment_ids) == copies.ids);
  copies.order = to_array(*made.arrays().order);

  const Segments view = copies.view();
  EXPECT_EQ(view.arrays().offsets.data(), copies.offsets.address(0));
  EXPECT_TRUE(shows(view, longs({1, 0, 2}), longs({0, 1, 1, 3}), longs({2, 0, 3})));
  const std::vector<int> data{1, 2, 4, 8};
  EXPECT_EQ(segment_sum(data, view).to_vector<int>(), std::vector({4, 0, 9}));
  EXPECT_EQ(segment_sum(data, Segments::view_of({view_of(copies.offsets)})).to_vector<int>(),
            std::vector({1, 0, 6}));
}

TEST(Segments, CanBeMadeInTheCallersMemory) {
  std::vector<int> offsets(4);
  std::vector<int> ids(4);
  std::vector<int> order(4);
  const std::vector<std::int64_t> given{2, 7, 0, 2};
  const Segments made = Segments::from_ids_into(given, {offsets, ids, order}, OutOfRange::kDrop);
  EXPECT_EQ(made.arrays().offsets.data(), offsets.data());
  EXPECT_EQ(made.num_rows(), 4);
  EXPECT_EQ(ids, std::vector({2, -1, 0, 2}));
  EXPECT_TRUE(shows(made, longs({1, 0, 2}), longs({0, 1, 1, 3}), longs({2, 0, 3})));

  const std::vector<std::int64_t> ends{1, 3, 3, 5};
  EXPECT_EQ(Segments::from_offsets_into(ends, offsets).num_rows(), 5);
  EXPECT_EQ(offsets, std::vector({1, 3, 3, 5}));
}

TEST(Segments, RefuseMemoryThatDoesNotFit) {
  std::vector<int> a(2);
  std::vector<int> b(2);
  std::vector<int> c(2);
  std::vector<int> three(3);
  std::vector<std::int64_t> wide(2);
  const auto making = [](const TensorView& ids, const Segments::Storage& out) {
    return [=] { Segments::from_ids_into(ids, out); };
  };
  EXPECT_TRUE(throws(making(wide, {a, b, three}), kInvalidShape, {"out.order", "(2,)"}));
  EXPECT_TRUE(throws(making(a, {wide, b, c}), kInvalidDType, {"out.offsets", "int32"}));
  EXPECT_TRUE(throws(making(a, {c, a, b}), kInvalidValue, {"out.segment_ids", "overlap"}));
  EXPECT_TRUE(throws(making(wide, {a, b, a}), kInvalidValue, {"out.order", "out.offsets"}));
  EXPECT_TRUE(throws([&] { Segments::from_offsets_into(a, three); }, kInvalidShape, {"out"}));
}

TEST(Segments, RefuseAViewThatLeadsOutsideAnArray) {
  const auto viewing = [](Array Copies::*array, const Array& bad) {
    Copies copies;
    copies.*array = bad;
    return [=] { copies.view(); };
  };
  const Copies good;
  for (const auto& [array, too_large] : {std::pair(&Copies::offsets, 5), {&Copies::order, 4}}) {
    for (std::int64_t at = 0; at < (good.*array).size(); ++at) {
      for (const Number value : {-2, too_large, int{kInt32Max}}) {
        EXPECT_THROW(viewing(array, (good.*array).with(at, value))(), Error)
            << value << " at " << at << " of the array that refuses " << too_large;
      }
    }
    EXPECT_TRUE(throws(viewing(array, (good.*array).converted(kInt64)), kInvalidDType));
  }
  EXPECT_TRUE(throws(viewing(&Copies::ids, good.ids.converted(kInt64)), kInvalidDType));
  EXPECT_THROW(viewing(&Copies::offsets, ints({0, 3, 1, 3}))(), Error);
  EXPECT_THROW(viewing(&Copies::offsets, ints({}))(), Error);
  EXPECT_THROW(viewing(&Copies::order, ints({2, 0}))(), Error);
  EXPECT_THROW(Segments::view_of({view_of(good.offsets), view_of(good.ids)}), Error);
  const PlacedArray strided(good.offsets, {.element_gap = 4}, Edge::kEnd);
  EXPECT_THROW(Segments::view_of({strided.view()}), Error);
}

TEST(Segments, StayInsideEveryArrayThoughRandomViewsDisagreeWithThemselves) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    const std::int64_t rows = 1 + random.size(300);
    const std::int64_t count = 1 + random.size(50);
    const auto placed = [&](const Array& array) {
      return PlacedArray(array, {}, random.pick({Edge::kStart, Edge::kEnd}));
    };
    const PlacedArray offsets = placed(random.offsets(count, rows).converted(kInt32).with(0, 0));
    const PlacedArray ids = placed(random.with_bad_ids(random.ids(kInt32, {rows}, count), count));
    const PlacedArray order = placed(random.any_ids(kInt32, {rows}, rows));
    const Segments view = Segments::view_of({offsets.view(), ids.view(), order.view()});
    const Array x = random.values(kFloat32, {rows, random.pick({1, 3, 40})});
    const PlacedArray data = placed(x);
    const PlacedArray out = placed(x);
    const PlacedArray grad = placed(Array(kFloat32, with_first(x.shape(), count), 1));
    const auto check = [&](const Config& config) {
      const Context context{.threads = config.threads};
      for (const Reduce reduce : all_reductions()) {
        segment_reduce(data.view(), view, options_of({reduce}), context);
      }
      // A row in two groups would be written by two threads.
      const Context alone{.threads = 1};
      segment_softmax(data.view(), view, {.out = out.view()}, alone);
      segment_softmax_backward(data.view(), data.view(), view, {.out = out.view()}, alone);
      segment_reduce_backward(grad.view(), view, {.reduce = kMean, .out = out.view()}, alone);
      return testing::AssertionResult(out.gaps_are_intact()) << "wrote beside out";
    };
    return on_every_config(Family::kReduce, check, Configs::kSample, rows);
  }));
}

TEST(Segments, AreNotBroadcast) {
  const std::vector<float> data(6);
  const Segments one(std::vector{1}, 2);
  const Segments column({std::vector{0, 1, 0}, {3, 1}}, 2);
  EXPECT_TRUE(throws([&] { segment_sum(data, one); }, kInvalidShape, {"(6,)", "(1,)"}));
  EXPECT_TRUE(throws(
      [&] {
        segment_max({data, {3, 2}}, column);
      },
      kInvalidShape, {"(3,)", "(3, 1)"}));
}

}  // namespace
}  // namespace segbin::test
